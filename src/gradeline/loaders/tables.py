"""CSV, TSV and xlsx files as people save them, read as rows of text under a header."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from gradeline.common.errors import Faults, GradelineError
from gradeline.common.files import MAX_FILE_BYTES, read_text

SUFFIXES = (".csv", ".tsv", ".xlsx")
HEADER_WITHIN = 30
Line = tuple[int, list[str]]
Known = Callable[[str], bool]


class Table(NamedTuple):
    source: str  # the file, and the sheet if there are several
    header_line: int
    header: list[str]
    rows: Iterator[Line]


def column_name(header: str) -> str:
    """`Max Words ` and `max_words` are one column."""
    return re.sub(r"[\s-]+", "_", header.strip().lower())


def _find_header(lines: list[Line], known: Known) -> tuple[int, int] | None:
    """The index of the header, and how many of its columns are known."""
    counts = [sum(known(column_name(cell)) for cell in cells) for _, cells in lines]
    widths = [sum(bool(cell.strip()) for cell in cells) for _, cells in lines]
    candidates = [index for index, count in enumerate(counts) if count]
    if not candidates:
        return None
    header = candidates[0]
    if len(candidates) > 1:
        # A title such as "Labels" or "Rater,A" may hold a known word too, but is narrower than the header under it.
        below = candidates[1]
        if counts[header] == 1 and counts[below] > 1 and widths[below] >= widths[header]:
            header = below
    # One known word under a row just as wide is more likely data than a header.
    widest_above = max(widths[:header], default=0)
    if counts[header] == 1 and widest_above >= max(widths[header], 2):
        return None
    return header, counts[header]


def _csv_lines(path: Path, text: str, delimiter: str, *, padded: bool = False, strict: bool = True) -> Iterator[Line]:
    csv.field_size_limit(MAX_FILE_BYTES)
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=padded, strict=strict)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise GradelineError(
            f"{path}:{line}: a quote is not closed, or stands inside a quoted cell without being doubled ({error})"
        ) from None


class _Fit(NamedTuple):
    """What a file's header looks like under one delimiter."""

    delimiter: str
    known_columns: int
    columns: int
    is_padded: bool  # a space follows each delimiter


def _fit(path: Path, start: str, delimiter: str, known: Known) -> _Fit:
    lines = list(islice(_csv_lines(path, start, delimiter, strict=False), HEADER_WITHIN))
    index, known_columns = _find_header(lines, known) or (0, 0)
    header = lines[index][1] if lines else []
    is_padded = len(header) > 1 and all(cell.startswith(" ") for cell in header[1:])
    return _Fit(delimiter, known_columns, len(header), is_padded)


def _delimited(path: Path, known: Known) -> Iterator[Line]:
    """Reads a file with the delimiter that gives the best header."""
    text = read_text(path)
    start = text[:100_000]
    delimiters = "\t,;|" if path.suffix.lower() == ".tsv" else ",;\t|"
    fits = [_fit(path, start, delimiter, known) for delimiter in delimiters]
    best = max(fits, key=lambda fit: (fit.known_columns, fit.columns))
    return _csv_lines(path, text, best.delimiter, padded=best.is_padded)


def _rows_under(header: list[str], lines: Iterator[Line], source: str, faults: Faults) -> Iterator[Line]:
    unnamed = [index for index, name in enumerate(header) if not name]
    for line, cells in lines:
        # A table that was copied out of a chat ends with a code fence.
        if "".join(cells).strip() in ("", "```") or [cell.strip() for cell in cells] == header:
            continue
        cells += [""] * (len(header) - len(cells))
        strays = [cell for cell in (*(cells[index] for index in unnamed), *cells[len(header) :]) if cell.strip()]
        # A first column of row numbers with no name is what pandas writes.
        if strays and not (unnamed[:1] == [0] and strays == [cells[0]] and cells[0].isdigit()):
            cause = f"the cell '{strays[-1][:40]}' is under no header; name its column, or quote text with a separator"
            faults.add(f"{source}:{line}", cause)
        else:
            yield line, cells[: len(header)]


def read_tables(path: Path, known: Known, advice: str, faults: Faults) -> Iterator[Table]:
    """One table for a file, or for each visible sheet that has a header."""
    if path.suffix.lower() == ".xlsx":
        from gradeline.loaders.workbooks import read_sheets

        sheets = read_sheets(path)
    else:
        sheets = [(str(path), _delimited(path, known))]
    found = False
    headless = []
    for source, lines in sheets:
        top = list(islice(lines, HEADER_WITHIN))
        if not (place := _find_header(top, known)):
            filled = [(f"{source}:{line}", [cell for cell in cells if cell.strip()]) for line, cells in top]
            headless += [row for row in filled if row[1]]
            continue
        found = True
        line, cells = top[place[0]]
        header = [cell.strip() for cell in cells]
        rest = (row for part in (top[place[0] + 1 :], lines) for row in part)
        yield Table(source, line, header, _rows_under(header, rest, source, faults))
    if headless and not found:
        where, cells = max(headless, key=lambda row: len(row[1]))
        raise GradelineError(f"{where}: found no header that gradeline knows in '{', '.join(cells)[:80]}'. {advice}")
