"""A table's rows as cases: a column is a field, a check or a var."""

from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

from gradeline.common.errors import CAUSES, Faults, nearest
from gradeline.core.message import conversation_in
from gradeline.loaders import foreign, promptfoo
from gradeline.loaders.context import Context
from gradeline.loaders.entries import FIELDS, Entry
from gradeline.loaders.fields import FieldMap, parse_cell
from gradeline.loaders.tables import Known, Table, column_name, read_tables
from gradeline.parsing.documents import parse_json
from gradeline.scoring.checks import OWN_CHECKS

NEAR_MISS = 0.82
YES, NO = ("true", "yes", "y", "x", "1"), ("false", "no", "n", "none", "0")
_FIELDS_IF_JSON = ("user", "state")  # with plain text they are vars, such as a name and a province
_ALWAYS_FIELDS = tuple(name for name in FIELDS if name not in ("trial", *_FIELDS_IF_JSON))
# The others are words that a table of 0.1 may have used for vars.
_CHECK_COLUMNS = OWN_CHECKS.keys() - {"actions", "state"}
_VERBATIM = ("input", "output")


def _check_header(table: Table, known: Known, faults: Faults) -> None:
    seen = set()
    place = f"{table.source}:{table.header_line}"
    for header in filter(None, table.header):
        name = column_name(header)
        if name in seen and name not in OWN_CHECKS:
            faults.add(place, f"the column '{header}' is given twice")
        seen.add(name)
        if known(name) or "." in name:
            continue
        if meant := nearest(name, [*_ALWAYS_FIELDS, *_CHECK_COLUMNS], NEAR_MISS):
            faults.add(place, f"unknown column '{header}': did you mean '{meant}'? For a var, write 'vars.{header}'")


def _case(header: list[str], names: list[str], cells: list[str], in_prompts: Collection[str]) -> dict[str, Any]:
    case: dict[str, Any] = {"checks": [], "vars": {}}
    fields = FIELDS if "output" in names else _ALWAYS_FIELDS  # with no stored outputs, `trial` is just a var
    for written, name, cell in zip(header, names, cells, strict=True):
        text = cell.strip()
        if name in _FIELDS_IF_JSON:
            if text.startswith(("{", "[")) and name not in in_prompts:
                case[name] = parse_json(text, Path(name))
            else:
                case["vars"][written.lower()] = text
        elif name not in fields and name not in _CHECK_COLUMNS:
            if name:
                case["vars"][written.lower().removeprefix("vars.")] = text
        elif text or name == "output":
            _put(case, name, cell if name in _VERBATIM else text)
    if "input" in names and not (case.get("input") or case.get("output")):
        raise ValueError(
            f"the row '{next(filter(str.strip, cells))[:40]}' has no input; remove a row of totals or notes"
        )
    return case


def _put(case: dict[str, Any], name: str, text: str) -> None:
    if name == "json":
        if text.lower() not in YES + NO:
            raise ValueError(f"the json column takes yes or no, not '{text[:40]}'")
        if text.lower() in YES:
            case["checks"].append({"type": "json"})
    elif name in OWN_CHECKS:
        case["checks"].append({"type": name, "path" if name == "json_path" else "value": text})
    elif name == "checks":
        checks = parse_json(text, Path(name))
        case["checks"] += checks if isinstance(checks, list) else [checks]
    elif name == "vars":
        if not isinstance(given := parse_json(text, Path(name)), dict):
            raise ValueError("the vars column takes a JSON object")
        case["vars"] |= given
    elif name == "input" and (messages := conversation_in(text)):
        case[name] = messages
    elif (name == "input" and text.startswith('[{"role"')) or (name == "rubric" and text.startswith('["')):
        case[name] = parse_json(text, Path(name))
    else:
        case[name] = text


def _is_mapped(table: Table, field_map: FieldMap) -> bool:
    return field_map.applies_to(field_map.row_of_cells(table.header, table.header))


def table_entries(path: Path, context: Context, faults: Faults, config: promptfoo.Config | None) -> Iterator[Entry]:
    """Reads a table whose columns are gradeline's own, promptfoo's, or those that `data.fields` names."""
    field_map = context.field_map
    in_use = (*context.usage.prompt_vars, *context.check_vars)
    expected = {
        *_ALWAYS_FIELDS,
        "trial",
        *_CHECK_COLUMNS,
        *map(column_name, in_use),
        *(field_map.columns if field_map else ()),
    }

    def known(name: str) -> bool:
        return name in expected or name.startswith("__expected") or foreign.is_foreign_name(name)

    advice = "Name the column of questions 'input', and that of reference answers 'expected', or set data.fields"
    for table in read_tables(path, bool if config else known, advice, faults):
        read = _row_reader(table, path.parent, context, config, known, faults)
        for line, cells in table.rows:
            place = f"{table.source}:{line}"
            try:
                yield from read(place, cells)
            except foreign.ForeignError:
                raise
            except CAUSES as cause:
                faults.add(place, cause)


def _row_reader(
    table: Table, folder: Path, context: Context, config: promptfoo.Config | None, known: Known, faults: Faults
) -> Callable[[str, list[str]], Iterable[Entry]]:
    header, field_map = table.header, context.field_map
    names = [column_name(name) for name in header]
    if field_map and _is_mapped(table, field_map):
        _check_header(table, lambda _: True, faults)
        return lambda place, cells: [field_map.entry(place, field_map.row_of_cells(header, cells), is_table=True)]
    if config or any(name.startswith("__expected") for name in names):
        tests = config or promptfoo.Config({}, folder, context)
        return lambda place, cells: tests.entries(place, promptfoo.test_of_row(header, cells))

    is_foreign = foreign.is_foreign_table(names, context)
    conversations = foreign.conversation_columns(names, context)
    if not is_foreign:
        _check_header(table, known, faults)

    def read_own(place: str, cells: list[str]) -> list[Entry]:
        if is_foreign or any(foreign.ends_with_answer(parse_cell(cells[position])) for position in conversations):
            row = dict(zip(header, cells, strict=True))
            raise foreign.how_to_load(f"{table.source}:{table.header_line}", row, context)
        written = _case(header, names, cells, context.usage.prompt_vars)
        return [Entry(place, context.references.read_into(written, folder))]

    return read_own
