"""A table's rows as cases: a column is a field, a check or a var."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from gradeline.common.errors import CAUSES, Faults, nearest
from gradeline.loaders import promptfoo
from gradeline.loaders.entries import FIELDS, Entry
from gradeline.loaders.fields import FieldMap
from gradeline.loaders.tables import Known, Table, column_name, read_tables
from gradeline.parsing.documents import parse_json
from gradeline.scoring.checks import CHECKS

NEAR_MISS = 0.82
YES, NO = ("true", "yes", "y", "x", "1"), ("false", "no", "n", "none", "0")
_ALWAYS_FIELDS = tuple(name for name in FIELDS if name != "trial")
_VERBATIM = ("input", "output")


def _check_header(table: Table, known: Known, faults: Faults) -> None:
    seen = set()
    place = f"{table.source}:{table.header_line}"
    for header in filter(None, table.header):
        name = column_name(header)
        if name in seen and name not in CHECKS:
            faults.add(place, f"the column '{header}' is given twice")
        seen.add(name)
        if not known(name) and (meant := nearest(name, [*_ALWAYS_FIELDS, *CHECKS], NEAR_MISS)) and "." not in name:
            faults.add(place, f"unknown column '{header}': did you mean '{meant}'? For a var, write 'vars.{header}'")


def _case(header: list[str], names: list[str], cells: list[str]) -> dict[str, Any]:
    case: dict[str, Any] = {"checks": [], "vars": {}}
    fields = FIELDS if "output" in names else _ALWAYS_FIELDS  # with no stored outputs, `trial` is just a var
    for written, name, cell in zip(header, names, cells, strict=True):
        text = cell.strip()
        if name not in fields and name not in CHECKS:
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
    elif name in CHECKS:
        case["checks"].append({"type": name, "path" if name == "json_path" else "value": text})
    elif name == "checks":
        checks = parse_json(text, Path(name))
        case["checks"] += checks if isinstance(checks, list) else [checks]
    elif name == "vars":
        if not isinstance(given := parse_json(text, Path(name)), dict):
            raise ValueError("the vars column takes a JSON object")
        case["vars"] |= given
    elif (name == "input" and text.startswith('[{"role"')) or (name == "rubric" and text.startswith('["')):
        case[name] = parse_json(text, Path(name))
    else:
        case[name] = text


def _is_mapped(table: Table, field_map: FieldMap | None) -> bool:
    return field_map is not None and field_map.applies_to(field_map.row_of_cells(table.header, table.header))


def table_entries(
    path: Path, field_map: FieldMap | None, prompt_vars: Iterable[str], faults: Faults
) -> Iterator[Entry]:
    """Reads a table whose columns are gradeline's own, promptfoo's, or those that `data.fields` names."""
    expected = {*FIELDS, *CHECKS, *map(column_name, prompt_vars), *(field_map.columns if field_map else ())}

    def known(name: str) -> bool:
        return name in expected or name.startswith("__expected")

    advice = "Name the column of questions 'input', and that of reference answers 'expected', or set data.fields"
    for table in read_tables(path, known, advice, faults):
        names = [column_name(header) for header in table.header]
        is_mapped = _is_mapped(table, field_map)
        is_promptfoo = any(name.startswith("__expected") for name in names)
        if is_mapped or not is_promptfoo:
            _check_header(table, (lambda _: True) if is_mapped else known, faults)
        for line, cells in table.rows:
            place = f"{table.source}:{line}"
            try:
                if field_map and is_mapped:
                    yield field_map.entry(place, field_map.row_of_cells(table.header, cells), is_table=True)
                elif is_promptfoo:
                    yield Entry(place, promptfoo.from_row(table.header, cells))
                else:
                    yield Entry(place, _case(table.header, names, cells))
            except CAUSES as cause:
                faults.add(place, cause)
