"""`data.fields`: reading rows that name things in their own way."""

import ast
import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any
from warnings import catch_warnings

from gradeline.common.errors import GradelineError, unknown
from gradeline.core.message import is_conversation
from gradeline.loaders.entries import FIELDS, Entry, OutputParts
from gradeline.loaders.tables import column_name
from gradeline.parsing.documents import parse_json
from gradeline.parsing.values import as_text

GROUPS = ("output", "labels", "vars")  # these take a name after a dot
_MAY_HOLD_JSON = ("user", "state", "checks", "input", "rubric", "output.messages", "output.actions", "output.context")
_ROLES = {"human": "user", "gpt": "assistant"}
_MISSING = object()


def parse_cell(value: Any) -> Any:
    """Parses a cell that holds JSON, or a list as pandas writes one. Text that merely starts so stays text."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        with suppress(GradelineError):
            return parse_json(value, Path())
        with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError), catch_warnings(action="ignore"):
            if not re.search(r"['\"]\s+['\"]", value):  # NumPy writes no commas, and Python would join its items
                return json.loads(json.dumps(ast.literal_eval(value.strip())))
    return value


def _find(value: Any, path: str) -> Any:
    """Follows a dotted path. A key that itself holds dots wins over the path."""
    if isinstance(value, dict) and path in value:
        return value[path]
    first, _, rest = _dotted(path).partition(".")
    if isinstance(value, list) and first == ":-1":
        inner = value[:-1]
    elif isinstance(value, list) and re.fullmatch(r"-?[0-9]+", first) and -len(value) <= int(first) < len(value):
        inner = value[int(first)]
    elif isinstance(value, dict) and first in value:
        inner = value[first]
    else:
        return _MISSING
    return _find(parse_cell(inner), rest) if rest else inner


@cache
def _dotted(path: str) -> str:
    return re.sub(r"\[(-?\d+|:-1)\]", r".\1", path)


def _column(path: str) -> str:
    return _dotted(path).partition(".")[0]


def _with_roles(value: Any) -> Any:
    """Reads the turns of ShareGPT's logs as messages."""
    if not (isinstance(value, list) and all(map(_is_sharegpt_turn, value))):
        return value
    return [{"role": _ROLES.get(str(turn["from"]), turn["from"]), "content": turn["value"]} for turn in value]


def _is_sharegpt_turn(turn: object) -> bool:
    return isinstance(turn, dict) and {"from", "value"} <= turn.keys()


def _paths_in(row: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in row.items():
        yield prefix + key
        if isinstance(value, dict) and prefix.count(".") < 4:
            yield from _paths_in(value, f"{prefix}{key}.")


class FieldMap:
    """Maps a case's fields to a row's columns or dotted paths. It keeps track of what it used and dropped."""

    def __init__(self, fields: dict[str, str]) -> None:
        for field in fields:
            group, dot, name = field.partition(".")
            is_known = bool(name and group in GROUPS) if dot else field in FIELDS
            if not is_known:
                raise ValueError(unknown("field", field, [*FIELDS, *(f"{group}.NAME" for group in GROUPS)]))
            if dot and group in fields:
                raise ValueError(f"give '{group}' whole or by its parts, not both")
        self.fields = fields
        self._paths = {name for path in fields.values() for name in (path, _dotted(path))}
        self.dropped: dict[str, None] = {}
        self._unused = dict(fields)
        self._first_row: dict[str, Any] | None = None
        # A row that has none of these is one of gradeline's own, standing in the same folder.
        self._foreign_paths = [path for field, path in fields.items() if field != path] or list(fields.values())

    @property
    def columns(self) -> set[str]:
        """The columns of a table that it may read, as `column_name` gives them."""
        return {column_name(name) for path in self.fields.values() for name in (path, _column(path))}

    def applies_to(self, row: dict[str, Any]) -> bool:
        if self._first_row is None:
            self._first_row = row
        return any(path in row or _column(path) in row for path in self._foreign_paths)

    def row_of_cells(self, header: list[str], cells: list[str]) -> dict[str, Any]:
        """A table's row, with its columns spelled as the map spells them."""
        spellings = {column_name(name): name for path in self.fields.values() for name in (_column(path), path)}
        return {spellings.get(column_name(name), name): cell for name, cell in zip(header, cells, strict=True) if name}

    def entry(self, place: str, row: dict[str, Any], *, is_table: bool = False) -> Entry:
        entry = Entry(place, {})
        for field, path in self.fields.items():
            value = _find(row, path)
            if value is _MISSING:
                continue
            self._unused.pop(field, None)
            if is_table and isinstance(value, str):
                value = _cell_value(field, value)
            if value is not None:
                _put(entry, field, value)
        self._note_dropped(row, self._paths, "")
        return entry

    def _note_dropped(self, row: dict[str, Any], paths: Collection[str], prefix: str) -> None:
        for key, value in row.items():
            if key in paths:
                continue
            inner = [path.removeprefix(f"{key}.") for path in paths if path.startswith(f"{key}.")]
            if not inner:
                self.dropped[prefix + key] = None
            elif isinstance(value, dict):
                self._note_dropped(value, inner, f"{prefix}{key}.")

    def unmatched(self) -> list[str]:
        """Says which columns and paths stood in no row at all, since that is most likely a typing error."""
        if self._first_row is None:
            return []
        known = list(_paths_in(self._first_row))
        return [
            f"{field}: no row has it: {unknown('column or path', path, known)}"
            for field, path in self._unused.items()
            if path not in known  # as in a table with a header and no rows
        ]


def _cell_value(field: str, cell: str) -> Any:
    is_verbatim = field in ("input", "output", "output.text")
    if not cell.strip() and not (is_verbatim or field.startswith("vars.")):
        return None
    if field == "vars" or field in _MAY_HOLD_JSON:
        parsed = parse_cell(cell)
        is_plain_input = field == "input" and not is_conversation(parsed)
        if not (isinstance(parsed, str) or is_plain_input):
            return parsed
    if field == "expected" and cell.lstrip().startswith(("['", '["')):
        return parse_cell(cell)
    return cell if is_verbatim else cell.strip()


def _put(entry: Entry, field: str, value: Any) -> None:
    group, _, name = field.partition(".")
    if field in ("input", "output.messages"):
        value = _with_roles(value)
    if not name:
        entry.written[field] = value
    elif group == "labels":
        try:
            entry.levels[name] = as_text(value)
        except ValueError as error:
            raise ValueError(f"{field}: {error}") from None
    else:
        entry.written.setdefault(group, OutputParts() if group == "output" else {})[name] = value
