"""`data.fields`: reading rows that name things in their own way."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from gradeline.common.errors import GradelineError, unknown
from gradeline.loaders.entries import FIELDS, Entry, OutputParts
from gradeline.loaders.tables import column_name
from gradeline.parsing.documents import parse_json
from gradeline.parsing.values import as_text

GROUPS = ("output", "labels", "vars")  # these take a name after a dot
_LISTS = ("checks", "input", "rubric", "output.messages", "output.actions", "output.context")
_MISSING = object()


def _parse_cell(value: Any) -> Any:
    """A table's cell can hold JSON. Text that merely starts like JSON stays text."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        try:
            return parse_json(value, Path())
        except GradelineError:
            return value
    return value


def _find(value: Any, path: str) -> Any:
    """Follows a dotted path. A key that itself holds dots wins over the path."""
    first, _, rest = path.partition(".")
    if isinstance(value, list) and first.isdecimal() and int(first) < len(value):
        inner = value[int(first)]
    elif isinstance(value, dict) and path in value:
        return value[path]
    elif isinstance(value, dict) and first in value:
        inner = value[first]
    else:
        return _MISSING
    return _find(_parse_cell(inner), rest) if rest else inner


def _paths_in(row: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in row.items():
        yield prefix + key
        if isinstance(value, dict) and prefix.count(".") < 4:
            yield from _paths_in(value, f"{prefix}{key}.")


class FieldMap:
    """Our field names, each with their column or dotted path. It keeps track of what it used and dropped."""

    def __init__(self, fields: dict[str, str]) -> None:
        for ours in fields:
            group, dot, name = ours.partition(".")
            if not (name and group in GROUPS if dot else ours in FIELDS):
                raise ValueError(unknown("field", ours, [*FIELDS, *(f"{group}.NAME" for group in GROUPS)]))
            if dot and group in fields:
                raise ValueError(f"give '{group}' whole or by its parts, not both")
        self.fields = fields
        self.dropped: dict[str, None] = {}
        self._unused = dict(fields)
        self._first_row: dict[str, Any] | None = None
        # A row that has none of these is one of gradeline's own, standing in the same folder.
        self._their_own = [theirs for ours, theirs in fields.items() if ours != theirs] or list(fields.values())

    @property
    def columns(self) -> set[str]:
        """The columns of a table that it may read, as `column_name` gives them."""
        return {column_name(name) for path in self.fields.values() for name in (path, path.partition(".")[0])}

    def applies_to(self, row: dict[str, Any]) -> bool:
        if self._first_row is None:
            self._first_row = row
        return any(path in row or path.partition(".")[0] in row for path in self._their_own)

    def row_of_cells(self, header: list[str], cells: list[str]) -> dict[str, Any]:
        """A table's row, with its columns spelled as the map spells them."""
        spellings = {
            column_name(name): name for path in self.fields.values() for name in (path.partition(".")[0], path)
        }
        return {spellings.get(column_name(name), name): cell for name, cell in zip(header, cells, strict=True) if name}

    def entry(self, place: str, row: dict[str, Any], *, is_table: bool = False) -> Entry:
        entry = Entry(place, {})
        for ours, theirs in self.fields.items():
            value = _find(row, theirs)
            if value is _MISSING:
                continue
            self._unused.pop(ours, None)
            if is_table and isinstance(value, str):
                value = _cell_value(ours, value)
            if value is not None:
                _put(entry, ours, value)
        self._note_dropped(row, self.fields.values(), "")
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
        """Says which of their names stood in no row at all, since that is most likely a typing error."""
        if self._first_row is None:
            return []
        known = list(_paths_in(self._first_row))
        return [
            f"{ours}: no row has it: {unknown('column or path', theirs, known)}"
            for ours, theirs in self._unused.items()
            if theirs not in known  # as in a table with a header and no rows
        ]


def _cell_value(ours: str, cell: str) -> Any:
    is_verbatim = ours in ("input", "output", "output.text")
    if not cell.strip() and not (is_verbatim or ours.startswith("vars.")):
        return None
    if ours == "vars" or ours in _LISTS:
        parsed = _parse_cell(cell)
        is_plain_input = ours == "input" and not (isinstance(parsed, list) and '"role"' in cell)
        if not (isinstance(parsed, str) or is_plain_input):
            return parsed
    return cell if is_verbatim else cell.strip()


def _put(entry: Entry, ours: str, value: Any) -> None:
    group, _, name = ours.partition(".")
    if not name:
        entry.written[ours] = value
    elif group == "labels":
        try:
            entry.levels[name] = as_text(value)
        except ValueError as error:
            raise ValueError(f"{ours}: {error}") from None
    else:
        entry.written.setdefault(group, OutputParts() if group == "output" else {})[name] = value
