"""Rubric files, and which rubric a case has."""

import math
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from gradeline.common.errors import Faults, GradelineError, unknown
from gradeline.common.files import read_text
from gradeline.core.case import Case
from gradeline.core.rubric import CLAIMS_LEVELS, MAX_CRITERIA, MAX_LEVELS, PASS_FAIL, Criterion, Rubric
from gradeline.loaders.ready_criteria import READY
from gradeline.parsing.documents import item_lines, read_document
from gradeline.parsing.values import as_json_text, as_text, convert
from gradeline.parsing.yaml_files import line_of

KEYS = ("criteria", "name", "description")


class _Written(msgspec.Struct):
    name: str
    description: str = ""
    weight: float = 1
    levels: dict[str, Any] | None = None
    pass_level: int | None = msgspec.field(default=None, name="pass")
    kind: Literal["levels", "claims"] = "levels"
    min: Annotated[float, msgspec.Meta(gt=0, le=1)] | None = None
    needs: Literal["expected", "context"] | None = None


def _levels(written: dict[str, Any]) -> dict[int, str]:
    levels = {}
    for level, description in written.items():
        if not (level.strip().isdecimal() and len(level) < 7):
            raise ValueError(f"the level '{level}' is not a whole number from 0 up (quote text that holds a comma)")
        if description is None:
            raise ValueError(f"the level {level} has no description")
        levels[int(level)] = as_text(description).strip()
    if not 2 <= len(levels) == len(written) <= MAX_LEVELS:
        raise ValueError(f"needs from 2 to {MAX_LEVELS} different levels")
    return dict(sorted(levels.items()))


def _with_ready_wording(data: Any) -> Any:
    if isinstance(data, str):
        if data not in READY:
            raise ValueError(f"{unknown('ready criterion', data, READY)}; give your own a name and a description")
        data = {"name": data}
    has_no_wording = isinstance(data, dict) and not data.keys() & {"description", "levels", "kind"}
    return READY.get(as_json_text(data.get("name")), {}) | data if has_no_wording else data


def _of_claims(written: _Written) -> Criterion:
    if written.levels is not None or written.pass_level is not None:
        raise ValueError("is of the kind claims, which takes `min` and no levels")
    name, description = written.name.strip(), written.description.strip()
    return Criterion(name, description, CLAIMS_LEVELS, 1, written.weight, written.min or 1.0, needs="context")


def _criterion(data: object) -> Criterion:
    written = convert(_with_ready_wording(data), _Written)
    if not written.name.strip():
        raise ValueError("has no name")
    if not 0 < written.weight < math.inf:
        raise ValueError(f"the weight {written.weight:g} must be above 0")
    if written.kind == "claims":
        return _of_claims(written)
    if written.min is not None:
        raise ValueError("has `min`, which goes with `kind: claims`; for levels, write `pass`")
    if written.levels is None and not written.description.strip():
        raise ValueError("needs a description, or levels")
    levels = PASS_FAIL if written.levels is None else _levels(written.levels)
    scale, pass_level = list(levels), written.pass_level
    if pass_level is None:
        if len(scale) % 2:
            raise ValueError(f"has {len(scale)} levels, so no upper half; give the lowest passing level as 'pass'")
        pass_level = scale[len(scale) // 2]
    if pass_level not in levels:
        raise ValueError(f"pass is {pass_level}, which is off the scale {', '.join(map(str, scale))}")
    return Criterion(
        written.name.strip(),
        written.description.strip(),
        levels,
        pass_level,
        written.weight,
        needs=written.needs or msgspec.UNSET,
    )


def read_rubric(source: Path) -> Rubric:
    document = read_document(source)
    faults, place = Faults(), f"{source}:{line_of(document)}"
    listed = document.get("criteria") if isinstance(document, dict) else None
    for key in document if isinstance(document, dict) else ():
        if key not in KEYS:
            faults.add(place, unknown("key", key, KEYS))
    if not (isinstance(listed, list) and 0 < len(listed) <= MAX_CRITERIA):
        faults.add(place, f"needs a list of 1 to {MAX_CRITERIA} 'criteria'")
        listed = []
    lines = item_lines(read_text(source), "criteria") if listed and source.suffix.lower() == ".json" else []
    weighted = any(isinstance(data, dict) and "weight" in data for data in listed)
    criteria: dict[str, Criterion] = {}
    for number, data in enumerate(listed, 1):
        name = as_json_text(data.get("name", number)) if isinstance(data, dict) else number
        with faults.at(f"{source}:{lines[number - 1] if lines else line_of(data)}: criterion '{name}'"):
            criterion = _criterion(data)
            if weighted and not (isinstance(data, dict) and "weight" in data):
                raise ValueError("has no weight, though others have one")
            if criteria.setdefault(criterion.name.lower(), criterion) is not criterion:
                raise ValueError("duplicate name")
    faults.raise_any()
    return Rubric(list(criteria.values()))


class Rubrics:
    """Finds each case's rubric, and reads each file once."""

    def __init__(self, root: Path, default: str) -> None:
        self.root = root
        self.default = None if default.lower() in ("none", "false", "") else default
        self._read: dict[str, Rubric | GradelineError] = {}

    def file_of(self, case: Case) -> str | None:
        return None if case.rubric is not None else case.rubric_file or self.default

    def has_one(self, case: Case) -> bool:
        return bool(case.rubric or self.file_of(case))

    def read(self, file: str) -> Rubric:
        return read_rubric(self.root / file)

    def load(self, file: str) -> Rubric:
        if file not in self._read:
            try:
                self._read[file] = self.read(file)
            except GradelineError as error:
                self._read[file] = error
        if isinstance(found := self._read[file], GradelineError):
            raise GradelineError(str(found))
        return found

    def of(self, case: Case) -> Rubric | None:
        if case.rubric:
            return Rubric.of_sentences(case.rubric)
        return self.load(file) if (file := self.file_of(case)) else None
