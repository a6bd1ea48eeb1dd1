"""xlsx sheets as rows of the text that a person sees in them."""

import datetime
import re
import warnings
import zipfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import openpyxl
from openpyxl.utils import column_index_from_string
from openpyxl.utils.escape import unescape

from gradeline.common.errors import GradelineError
from gradeline.common.files import require_size
from gradeline.loaders.tables import Line

_MERGED_CELL = re.compile(rb"""mergeCell ref=["']([A-Z]{1,3})(\d+):[A-Z]{1,3}(\d+)""")
_DAMAGED = (zipfile.BadZipFile, KeyError, OSError, ParseError, ValueError)


def _clock(seconds: float, pattern: str) -> str:
    minutes, second = divmod(round(seconds), 60)
    if "h" not in pattern:
        return f"{minutes:02}:{second:02}"
    text = f"{minutes // 60:0{2 if 'hh' in pattern else 1}}:{minutes % 60:02}"
    return f"{text}:{second:02}" if second or "ss" in pattern else text


def _number(value: float, pattern: str) -> str:
    shape = re.fullmatch(r"(0+)(?:\.(0+))?(%?)", pattern)
    if not shape:
        return str(value) if isinstance(value, int) else f"{value:.15g}"
    whole_digits, decimals, percent = len(shape[1]), len(shape[2] or ""), shape[3]
    if percent:
        value *= 100
    # A format that hides digits must not lose them.
    if abs(round(value, decimals) - value) < 1e-9:
        width = whole_digits + len(".") + decimals if decimals else whole_digits
        return f"{value:0{width}.{decimals}f}{percent}"
    return f"{value:.15g}{percent}"


def _shown(cell: Any) -> str:
    match cell.value:
        case None:
            return ""
        case str(text):
            return str(unescape(text)).replace("\r\n", "\n")
        case bool(truth):
            return str(truth).lower()
        case datetime.datetime() as moment:
            return moment.isoformat(" ").removesuffix(" 00:00:00")
        case datetime.time() as time:
            return _clock(time.hour * 3600 + time.minute * 60 + time.second, cell.number_format.lower())
        case datetime.timedelta() as span:
            return _clock(span.total_seconds(), cell.number_format.lower())
        case int() | float():
            return _number(cell.value, cell.number_format)
    return str(cell.value)


def _open(path: Path, *, computed: bool) -> Any:
    try:
        with zipfile.ZipFile(path) as archive:
            require_size(path, sum(member.file_size for member in archive.infolist()))
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which hold no cases
            return openpyxl.load_workbook(path, read_only=True, data_only=computed)
    except _DAMAGED as error:
        raise GradelineError(f"{path}: not a readable xlsx workbook ({error})") from None


def _rows(sheet: Any) -> Iterator[Any]:
    sheet.reset_dimensions()  # some programs write wrong ones
    yield from sheet.iter_rows()


def _merged_down(sheet: Any) -> dict[int, list[tuple[int, int]]]:
    """For each row, the column and last row of each merged cell that starts there. A streamed sheet lists none."""
    with sheet._get_source() as source:
        ranges = _MERGED_CELL.findall(source.read())
    merged: dict[int, list[tuple[int, int]]] = {}
    for column, first, last in ranges:
        merged.setdefault(int(first), []).append((column_index_from_string(column.decode()) - 1, int(last)))
    return merged


def _with_merged_cells(lines: Iterator[Line], merged: dict[int, list[tuple[int, int]]]) -> Iterator[Line]:
    """Only the top row holds a merged cell's value, and a person reads it as that of all its rows."""
    carried: dict[int, tuple[int, str]] = {}
    for line, cells in lines:
        if carried := {column: held for column, held in carried.items() if held[0] >= line}:
            is_blank = not "".join(cells).strip()  # a row that was only made taller
            for column, (_, value) in () if is_blank else carried.items():
                cells += [""] * (column + 1 - len(cells))
                cells[column] = value
        for column, last in merged.get(line, ()):
            carried[column] = last, cells[column] if column < len(cells) else ""
        yield line, cells


def _lines(path: Path, source: str, sheet: Any) -> Iterator[tuple[int, list[str]]]:
    @cache
    def computed() -> list[Any]:
        return list(_rows(_open(path, computed=True)[sheet.title]))

    def text(line: int, column: int, cell: Any) -> str:
        if cell.data_type == "f":
            cell = computed()[line - 1][column]
            if cell.value is None and cell.data_type != "str":
                raise GradelineError(f"{source}:{line}: a formula has no saved value; open the file and save it")
        if cell.data_type == "e":
            raise GradelineError(f"{source}:{line}: a cell holds the error {cell.value}")
        return _shown(cell)

    try:
        rows = (
            [text(line, column, cell) for column, cell in enumerate(row)] for line, row in enumerate(_rows(sheet), 1)
        )
        yield from _with_merged_cells(enumerate(rows, 1), _merged_down(sheet))
    except _DAMAGED as error:
        raise GradelineError(f"{source}: not a readable sheet ({error})") from None


def read_sheets(path: Path) -> list[tuple[str, Iterator[tuple[int, list[str]]]]]:
    sheets = [sheet for sheet in _open(path, computed=False).worksheets if sheet.sheet_state == "visible"]
    sources = [f"{path}[{sheet.title}]" if len(sheets) > 1 else str(path) for sheet in sheets]
    return [(source, _lines(path, source, sheet)) for source, sheet in zip(sources, sheets, strict=True)]
