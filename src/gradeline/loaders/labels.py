"""Labels. Those that no longer apply are kept, marked with the reason."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from gradeline.calls.replies import split_thinking
from gradeline.common.errors import Faults, GradelineError, nearest
from gradeline.core.rows import Case, Label
from gradeline.core.rubric import Criterion
from gradeline.loaders import tables
from gradeline.loaders.rubrics import Rubrics
from gradeline.loaders.sources import written_files

COLUMNS = ("id", "criterion", "level", "output", "rater", "draw", "note", "input", "scale", "quoted")
REQUIRED = COLUMNS[:3]
_WORDS = {**dict.fromkeys(("pass", "yes", "true"), True), **dict.fromkeys(("fail", "no", "false"), False)}
Cells = dict[str, str]


def _level(text: str, criterion: Criterion) -> int:
    scale = sorted(criterion.levels)
    if len(scale) == 2 and text.lower() in _WORDS:
        return scale[_WORDS[text.lower()]]
    if (whole := re.fullmatch(r"(\d{1,9})(?:[.,]0{1,2})?", text)) and int(whole[1]) in scale:
        return int(whole[1])
    raise ValueError(f"the level '{text}' is off the scale of '{criterion.name}' ({', '.join(map(str, scale))})")


def _unquoted(cells: Cells) -> Cells:
    """The `quoted` column names the cells that are JSON strings, since a spreadsheet or CSV would alter their text."""
    for column in cells.get("quoted", "").split():
        try:
            cells[column] = "".join([json.loads(cells[column])])
        except (ValueError, KeyError, TypeError):
            raise ValueError(f"the cell '{column}' is named under 'quoted', but is no JSON string") from None
    return cells


def label_rows(path: Path, faults: Faults) -> Iterator[tuple[str, Cells]]:
    if path.suffix.lower() not in tables.SUFFIXES:
        raise GradelineError(f"{path}: not a format for labels; use csv, tsv or xlsx")
    for table in tables.read_tables(path, COLUMNS.__contains__, "Name the columns id, criterion and level", faults):
        names = [tables.column_name(header) for header in table.header]
        causes = [f"has no column '{name}'" for name in REQUIRED if name not in names]
        causes += [f"the column '{name}' is given twice" for name in COLUMNS if names.count(name) > 1]
        absent = [name for name in COLUMNS if name not in names]
        near = {name: nearest(name, absent, 0.8) for name in names if name not in COLUMNS}
        causes += [f"unknown column '{name}': did you mean '{meant}'?" for name, meant in near.items() if meant]
        for cause in causes:
            faults.add(f"{table.source}:{table.header_line}", cause)
        for line, row in () if causes else table.rows:
            with faults.at(f"{table.source}:{line}"):
                cells = {
                    n: cell if n in ("output", "input") else cell.strip() for n, cell in zip(names, row, strict=True)
                }
                yield f"{table.source}:{line}", _unquoted(cells)


def _label(cells: Cells, rater: str, case: Case | None, rubrics: Rubrics) -> Label:
    if not (cells["id"] and cells["criterion"]):
        raise ValueError("needs an id and a criterion")
    label = Label(cells["id"], cells["criterion"], None, cells.get("output", ""), cells.get("rater") or rater)
    label.draw, label.note = cells.get("draw", ""), cells.get("note", "")
    rubric = rubrics.of(case) if case else None
    criterion = next(
        (c for c in (rubric.criteria if rubric else ()) if c.name.lower() == label.criterion.lower()), None
    )
    if case is None:
        label.skipped = "no such case"
    elif cells.get("input") and cells["input"].split() != case.input_text.split():
        label.skipped = "the case's input changed"
    elif criterion is None:
        label.skipped = f"no criterion '{label.criterion}' in the case's rubric"
    elif cells.get("scale") and cells["scale"] != criterion.scale:
        label.skipped = f"the scale of '{criterion.name}' changed"
    elif not cells["level"]:
        label.skipped = "no level yet"
    else:
        label.criterion, label.level = criterion.name, _level(cells["level"], criterion)
        if not label.output and not cells.get("scale"):
            if case.output is None:
                raise ValueError("needs the labelled text under 'output' (for an empty text, write a space)")
            label.output = split_thinking(case.output)[0]
    return label


def load_labels(root: Path, cases: Mapping[str, Case], rubrics: Rubrics, faults: Faults) -> list[Label]:
    labels = []
    given: dict[tuple[str, ...], tuple[int | None, str]] = {}
    for path in written_files(root):
        with faults.at():
            for place, cells in label_rows(path, faults):
                with faults.at(f"{place}: case '{cells['id']}'"):
                    label = _label(cells, path.stem, cases.get(cells["id"]), rubrics)
                    same = (label.id, label.criterion, label.output, label.rater, label.draw)
                    level, first = given.setdefault(same, (label.level, place)) if not label.skipped else (None, "")
                    if level != label.level:
                        raise ValueError(
                            f"'{label.criterion}' is {label.level} here and {level} at {first}; "
                            "keep one, or name the two people under 'rater'"
                        )
                    labels.append(label)
    return labels
