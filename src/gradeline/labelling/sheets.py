"""A rater's CSV file of labels."""

import csv
import io
import json
import re
from collections.abc import Iterable
from pathlib import Path

from gradeline.common.files import MAX_FILE_BYTES, looks_like_formula, replacing
from gradeline.core.label import rater_key
from gradeline.loaders.labels import PAGE_COLUMNS, sheet_order

_UNSAFE = re.compile(r"[\x00-\x09\x0b-\x1f\x7f]|^\s|\s\Z")
_WHAT_IS_LABELLED = ("id", "criterion", "output", "output_parts", "draw")
HEADER = ",".join(PAGE_COLUMNS) + "\n"
Cells = dict[str, str]


def _as_written(cells: Cells) -> Cells:
    """Text that a spreadsheet would run, or CSV would alter, goes in as JSON."""
    quoted = [name for name, text in cells.items() if looks_like_formula(text) or _UNSAFE.search(text)]
    return cells | {name: json.dumps(cells[name], ensure_ascii=False) for name in quoted} | {"quoted": " ".join(quoted)}


def _is_same_label(row: list[str], cells: Cells) -> bool:
    other = dict(zip(PAGE_COLUMNS, row, strict=False))
    is_same_rater = rater_key(other.get("rater", "")) == rater_key(cells["rater"])
    return is_same_rater and all(other.get(name) == cells[name] for name in _WHAT_IS_LABELLED)


def _as_csv(rows: Iterable[list[str]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue().encode(errors="surrogateescape")


def _without_label(content: bytes, cells: Cells) -> bytes:
    # Most labels are new, and parsing a large file for each would keep the rater waiting.
    start_of_row = b"\n" + _as_csv([[cells["id"], cells["criterion"], ""]]).removesuffix(b"\n")
    if cells["level"] and start_of_row not in content and content.endswith(b"\n"):
        return content
    csv.field_size_limit(MAX_FILE_BYTES)
    rows = csv.reader(io.StringIO(content.decode(errors="surrogateescape"), newline=""))
    return _as_csv(row for row in rows if not _is_same_label(row, cells))


class LabelSheet:
    """Changes one label at a time, and keeps every other row."""

    def __init__(self, folder: Path, rater: str) -> None:
        self.folder, self.rater = folder, rater
        stem = re.sub(r"\W+", "-", rater_key(rater)).strip("-")[:60]
        stem = "rater" if stem in ("", "readme") else stem
        # So that the rater `team 2` is not taken for a later file of the rater `team`.
        self._stem = re.sub(r"-(\d+)$", r"_\1", stem)

    @property
    def path(self) -> Path:
        """A file with other columns was saved by a spreadsheet or an earlier release, and is left as it is."""
        first = self.folder / f"{self._stem}.csv"
        own = [path for path in self.folder.glob("*.csv") if sheet_order(path)[0] == sheet_order(first)[0]]
        if not own:
            return first
        last = max(own, key=sheet_order)
        with last.open("rb") as file:
            is_ours = file.readline() == HEADER.encode()
        return last if is_ours else self.folder / f"{self._stem}-{sheet_order(last)[1] + 1}.csv"

    def save(self, label: Cells) -> None:
        """Puts a label last, in place of the rater's earlier one. With no level, it only takes that one out."""
        path, cells = self.path, _as_written(label | {"rater": self.rater})
        content = _without_label(path.read_bytes(), cells) if path.exists() else HEADER.encode()
        if cells["level"]:
            content += _as_csv([[cells[name] for name in PAGE_COLUMNS]])
        with replacing(path) as file:
            file.write(content)
