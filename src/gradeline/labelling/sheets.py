"""A rater's CSV file of labels."""

import csv
import io
import json
import re
from itertools import count
from pathlib import Path

from gradeline.common.files import looks_like_formula, replacing
from gradeline.loaders.labels import PAGE_COLUMNS

_UNSAFE = re.compile(r"[\x00-\x09\x0b-\x1f\x7f]|^\s|\s\Z")


def _line(cells: list[str]) -> bytes:
    line = io.StringIO()
    csv.writer(line, lineterminator="\n").writerow(cells)
    return line.getvalue().encode()


HEADER = _line(list(PAGE_COLUMNS))


class LabelSheet:
    """Only ever adds a row or takes one of its own back, so whatever else the file holds stays as it is."""

    def __init__(self, folder: Path, rater: str) -> None:
        self.rater = rater
        stem = re.sub(r"\W+", "-", rater.lower()).strip("-")[:60]
        stem = "rater" if stem in ("", "readme") else stem
        paths = (folder / (f"{stem}.csv" if number == 1 else f"{stem}-{number}.csv") for number in count(1))
        # A file with other columns was written by hand or by an earlier release, and is left as it is.
        self.path = next(path for path in paths if not path.exists() or path.read_bytes().startswith(HEADER))

    def _save(self, content: bytes) -> None:
        with replacing(self.path) as file:
            file.write(content)

    def add(self, cells: dict[str, str]) -> bytes:
        """Returns the row as written. Text that a spreadsheet would run, or CSV would alter, goes in as JSON."""
        cells = cells | {"rater": self.rater}
        quoted = [name for name, text in cells.items() if looks_like_formula(text) or _UNSAFE.search(text)]
        cells |= {name: json.dumps(cells[name], ensure_ascii=False) for name in quoted} | {"quoted": " ".join(quoted)}
        row = _line([cells[name] for name in PAGE_COLUMNS])
        content = self.path.read_bytes() if self.path.exists() else HEADER
        self._save(content.removesuffix(b"\n") + b"\n" + row)
        return row

    def remove(self, row: bytes) -> bool:
        before, found, after = self.path.read_bytes().rpartition(row)
        self._save(before + after)
        return bool(found)
