"""Labels. Those that no longer apply are kept, marked with the reason."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from gradeline.common.errors import Faults, GradelineError, nearest, unknown
from gradeline.core.case import Case, Trial
from gradeline.core.label import SKIP, SKIPPED_BY_RATER, Label, rater_key
from gradeline.core.output import Output, Parts
from gradeline.core.rubric import Criterion
from gradeline.loaders import tables
from gradeline.loaders.cases import RowLabel
from gradeline.loaders.rubrics import Rubrics
from gradeline.loaders.sources import written_files
from gradeline.parsing.documents import parse_json
from gradeline.parsing.outputs import read_parts
from gradeline.parsing.values import plain

PAGE_COLUMNS = (
    "id",
    "criterion",
    "level",
    "output",
    "rater",
    "draw",
    "note",
    "input",
    "scale",
    "quoted",
    "output_parts",
)
COLUMNS = (*PAGE_COLUMNS, "trial")
REQUIRED = ("id", "criterion", "level")
_VERBATIM = ("output", "input")
_PASSING_WORDS, _FAILING_WORDS = ("pass", "yes", "true"), ("fail", "no", "false")
Cells = dict[str, str]


def _level(text: str, criterion: Criterion) -> int:
    scale = sorted(criterion.levels)
    if len(scale) == 2 and text.lower() in _PASSING_WORDS:
        return scale[1]
    if len(scale) == 2 and text.lower() in _FAILING_WORDS:
        return scale[0]
    whole_number = re.fullmatch(r"(\d{1,9})(?:[.,]0{1,2})?", text)
    if whole_number and int(whole_number[1]) in scale:
        return int(whole_number[1])
    raise ValueError(f"the level '{text}' is off the scale of '{criterion.name}' ({', '.join(map(str, scale))})")


def _unquoted(cells: Cells) -> Cells:
    """The `quoted` column names the cells that are JSON strings, since a spreadsheet or CSV would alter their text."""
    for column in cells.get("quoted", "").split():
        if column in ("note", "input") and not cells.get(column):
            continue  # someone has cleared it
        try:
            text = json.loads(cells[column])
        except (ValueError, KeyError):
            text = None
        if not isinstance(text, str):
            raise ValueError(f"the cell '{column}' is named under 'quoted', but is no JSON string")
        cells[column] = text
    return cells


def _header_faults(names: list[str]) -> Iterator[str]:
    yield from (f"has no column '{name}'" for name in REQUIRED if name not in names)
    yield from (f"the column '{name}' is given twice" for name in COLUMNS if names.count(name) > 1)
    absent = [name for name in COLUMNS if name not in names]
    for name in names:
        if name not in COLUMNS and (meant := nearest(name, absent, 0.8)):
            yield f"unknown column '{name}': did you mean '{meant}'?"


def label_rows(path: Path, faults: Faults) -> Iterator[tuple[str, Cells]]:
    """Reads a file of labels, as each row's place and its cells by column."""
    if path.suffix.lower() not in tables.SUFFIXES:
        raise GradelineError(f"{path}: not a format for labels; use csv, tsv or xlsx")
    for table in tables.read_tables(path, COLUMNS.__contains__, "Name the columns id, criterion and level", faults):
        names = [tables.column_name(header) for header in table.header]
        if causes := list(_header_faults(names)):
            for cause in causes:
                faults.add(f"{table.source}:{table.header_line}", cause)
            continue
        for line, row in table.rows:
            place = f"{table.source}:{line}"
            cells = {name: cell if name in _VERBATIM else cell.strip() for name, cell in zip(names, row, strict=True)}
            with faults.at(place):
                yield place, _unquoted(cells)


def _parts(cell: str) -> Parts:
    try:
        given = plain(parse_json(cell, Path("output_parts")))
    except GradelineError as error:
        raise ValueError(str(error)) from None
    if not (isinstance(given, dict) and given.keys() <= set(Parts.__struct_fields__)):
        raise ValueError("output_parts takes a JSON object with any of messages, actions and context")
    try:
        return read_parts(given).parts
    except ValueError as error:
        raise ValueError(f"output_parts: {error}") from None


def _labelled_trial(case: Case, name: str) -> Trial:
    """The stored output that a label with no text of its own belongs to."""
    if not case.trials:
        raise ValueError("needs the labelled text under 'output' (for an empty text, write a space)")
    trials = {trial.name: trial for trial in case.trials}
    if len(trials) == 1 and not (name and case.trials[0].name):
        return case.trials[0]
    if not name:
        raise ValueError("has several trials; say which one is labelled, under 'trial' or 'output'")
    if name not in trials:
        raise ValueError(unknown("trial", name, trials))
    return trials[name]


def _is_from_page(cells: Cells) -> bool:
    return bool(cells.get("scale"))


def _stored_output(label: Label, case: Case, cells: Cells) -> Output | None:
    """The stored output that a label points to instead of writing it out."""
    if label.parts or _is_from_page(cells):  # the page writes the text out, even an empty one
        return None
    if not label.output:
        return _labelled_trial(case, cells.get("trial", "")).output
    named = (trial.output for trial in case.trials if trial.name == cells.get("trial"))
    return next((output for output in named if output.text == label.output), None)


def _why_skipped(cells: Cells, case: Case | None, criterion: Criterion | None) -> str:
    if case is None:
        return "no such case"
    if cells.get("input") and cells["input"].split() != case.input_text.split():
        return "the case's input changed"
    if criterion is None:
        return f"no criterion '{cells['criterion']}' in the case's rubric"
    if cells.get("scale") and cells["scale"] != criterion.scale:
        return f"the scale of '{criterion.name}' changed"
    if cells["level"].lower() == SKIP:
        return SKIPPED_BY_RATER
    return "" if cells["level"] else "no level yet"


class _LabelReader:
    def __init__(self, cases: Mapping[str, Case], rubrics: Rubrics, faults: Faults) -> None:
        self.cases, self.rubrics, self.faults = cases, rubrics, faults
        self.written: list[Label] = []
        self.from_page: list[Label] = []
        self._first_given: dict[object, tuple[int | None, str]] = {}
        self._spellings: dict[str, str] = {}

    def add(self, place: str, cells: Cells, default_rater: str) -> None:
        with self.faults.at(f"{place}: case '{cells['id']}'"):
            label = self._read(cells, default_rater)
            if _is_from_page(cells):  # these are in the order in which they were given, so the last one stands
                self.from_page.append(label)
            else:
                if not label.skipped:
                    self._refuse_contradiction(label, place)
                self.written.append(label)
            label.rater = self._spellings.setdefault(rater_key(label.rater), label.rater)

    def _criterion(self, case: Case | None, name: str) -> Criterion | None:
        rubric = self.rubrics.of(case) if case else None
        return next((c for c in rubric.criteria if c.name.lower() == name.lower()), None) if rubric else None

    def _read(self, cells: Cells, default_rater: str) -> Label:
        if not (cells["id"] and cells["criterion"]):
            raise ValueError("needs an id and a criterion")
        case = self.cases.get(cells["id"])
        criterion = self._criterion(case, cells["criterion"])
        label = Label(
            id=cells["id"],
            criterion=criterion.name if criterion else cells["criterion"],
            level=None,
            output=cells.get("output", ""),
            rater=cells.get("rater") or default_rater,
            parts=_parts(cells["output_parts"]) if cells.get("output_parts") else None,
            draw=cells.get("draw", ""),
            note=cells.get("note", ""),
            skipped=_why_skipped(cells, case, criterion),
        )
        if label.skipped or case is None or criterion is None:
            return label
        if stored := _stored_output(label, case, cells):
            label.output, label.parts = stored.text, stored.parts
            if stored.error:
                label.skipped = "the stored output is an error"
                return label
        label.level = _level(cells["level"], criterion)
        return label

    def _refuse_contradiction(self, label: Label, place: str) -> None:
        same = (label.key, label.criterion, label.rater, label.draw)
        level, first_place = self._first_given.setdefault(same, (label.level, place))
        if level != label.level:
            raise ValueError(
                f"'{label.criterion}' is {label.level} here and {level} at {first_place}; "
                "keep one, or name the two people under 'rater'"
            )


def sheet_order(path: Path) -> tuple[str, int]:
    """The page's `anna-2.csv` is later than its `anna.csv`."""
    numbered = re.fullmatch(r"(.*)-(\d{1,3})", name := path.with_suffix("").as_posix())
    return (numbered[1], int(numbered[2])) if numbered else (name, 1)


def load_labels(
    root: Path, row_labels: Iterable[RowLabel], cases: Mapping[str, Case], rubrics: Rubrics, faults: Faults
) -> list[Label]:
    """Gives the labels in cases' own rows, then those written in files, and last those given in the page."""
    reader = _LabelReader(cases, rubrics, faults)
    for row in row_labels:
        cells = {"id": row.case.id, "criterion": row.criterion, "level": row.level, "trial": row.trial.name}
        reader.add(row.place, cells, Path(row.place.rpartition(":")[0]).stem)
    for path in sorted(written_files(root), key=sheet_order):
        with faults.at():
            for place, cells in label_rows(path, faults):
                reader.add(place, cells, path.stem)
    return reader.written + reader.from_page
