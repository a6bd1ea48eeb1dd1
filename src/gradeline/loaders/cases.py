"""All of a suite's cases, each with an id of its own."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import structs

from gradeline.common.errors import Faults, GradelineError
from gradeline.common.hashes import digest
from gradeline.core.case import Case, Trial
from gradeline.loaders.entries import Entry, as_list, read_case
from gradeline.loaders.fields import FieldMap
from gradeline.loaders.sources import Sources
from gradeline.parsing.templates import fill_tree
from gradeline.parsing.values import as_json_text
from gradeline.project import layout
from gradeline.project.params import Data

MAX_CASES = 1_000_000
MAX_TRIALS = 100


class Placed(NamedTuple):
    place: str
    case: Case

    def __str__(self) -> str:
        return f"{self.place}: case '{self.case.id}'"


class RowLabel(NamedTuple):
    """A label that stands in a case's own row, for that row's stored output."""

    place: str
    case: Case
    trial: Trial
    criterion: str
    level: str


class LoadedCases(NamedTuple):
    cases: list[Placed]
    labels: list[RowLabel]
    dropped: list[str]  # the columns that `data.fields` did not name


@dataclass(slots=True)
class _Row:
    place: str
    case: Case
    causes: list[str]
    levels: dict[str, str]
    written_output: str | None  # kept only where an id must be derived from it
    has_own_id: bool

    @property
    def trial(self) -> str:
        return self.case.trials[0].name if self.case.trials else ""


def load_cases(root: Path, data: Data, faults: Faults, prompt_vars: Collection[str] = ()) -> LoadedCases:
    """Reads the sound cases, in the order of their files. The faults of the others are added to `faults`."""
    try:
        field_map = FieldMap(data.fields) if data.fields else None
    except ValueError as error:
        raise GradelineError(f"{layout.PARAMS}: data.fields: {error}") from None
    rows: list[_Row] = []
    for entry in Sources(root / data.cases, field_map, prompt_vars, faults).entries():
        if len(rows) == MAX_CASES:
            raise GradelineError(f"{entry.place}: more than the limit of {MAX_CASES:,} cases; split the suite")
        rows.append(_read_row(entry, data.checks))
    if field_map and (unmatched := field_map.unmatched()):
        # Every row would repeat the same fault.
        raise GradelineError("\n".join(f"{layout.PARAMS}: data.fields: {cause}" for cause in unmatched))
    _derive_ids([row for row in rows if not row.has_own_id])
    cases, labels = _join_trials(rows, faults)
    return LoadedCases(cases, labels, list(field_map.dropped) if field_map else [])


def _read_row(entry: Entry, shared_checks: Sequence[Any]) -> _Row:
    written, causes = entry.written, []
    if shared_checks:
        try:
            written = written | {"checks": as_list(written.get("checks")) + _filled(shared_checks, written)}
        except ValueError as error:
            causes.append(f"data.checks: {error}")
    case, own_causes = read_case(written)
    causes += own_causes
    if entry.levels and not case.trials and not causes:
        causes.append("has a label but no stored output for it to belong to")
    written_output = as_json_text(written["output"]) if case.trials and not case.id else None
    return _Row(entry.place, case, causes, entry.levels, written_output, has_own_id=bool(case.id))


def _filled(checks: Sequence[Any], written: dict[str, Any]) -> list[Any]:
    """Fills `data.checks` from a row as it was written, so that each value keeps its type."""
    variables = written["vars"] if isinstance(written.get("vars"), dict) else {}
    values = {"vars": variables} | variables
    if written.get("expected") is not None:
        values["expected"] = written["expected"]
    return [fill_tree(check, values) for check in checks]


def _derive_ids(rows: list[_Row]) -> None:
    """Derives ids from what is asked, so that an edit to a check keeps the id. Twins are told apart by the rest."""
    questions = [digest(row.case.input or row.written_output, row.case.vars, row.case.name) for row in rows]
    uses = Counter(questions)
    for row, question in zip(rows, questions, strict=True):
        case = row.case
        if uses[question] > 1 and not row.trial:
            rest = (case.expected, case.checks, case.rubric, case.rubric_file, case.tags)
            question = digest((question, row.written_output, *rest))
        case.id = f"case-{question[:12]}"


def _join_trials(rows: list[_Row], faults: Faults) -> tuple[list[Placed], list[RowLabel]]:
    """Makes one case of the rows that share an id and differ in `trial`."""
    firsts: dict[str, _Row] = {}
    labels = []
    for row in rows:
        first = firsts.setdefault(row.case.id, row)
        if first is not row and not (first.causes or row.causes) and (cause := _why_no_trial_of(first, row)):
            row.causes.append(cause)
        for cause in row.causes:
            faults.add(str(Placed(row.place, row.case)), cause)
        if row.causes:
            continue
        if first is not row:
            first.case.trials += row.case.trials
        labels += [RowLabel(row.place, first.case, row.case.trials[0], *label) for label in row.levels.items()]
    for row in firsts.values():
        row.case.trials.sort(key=_trial_order)
    return [Placed(row.place, row.case) for row in firsts.values() if not row.causes], labels


def _trial_order(trial: Trial) -> tuple[int, str]:
    """By name, with 2 before 10, so that the order of the rows changes no result."""
    return len(trial.name), trial.name


def _why_no_trial_of(first: _Row, row: _Row) -> str | None:
    if not (first.trial and row.trial):
        return f"duplicate {'id' if row.has_own_id else 'case'}, first at {first.place}"
    if any(trial.name == row.trial for trial in first.case.trials):
        return f"the trial '{row.trial}' is given twice; the case starts at {first.place}"
    if len(first.case.trials) == MAX_TRIALS:
        return f"has more than the limit of {MAX_TRIALS} trials"
    theirs = structs.asdict(first.case)
    for name, value in structs.asdict(row.case).items():
        if name != "trials" and value != theirs[name]:
            return f"its '{name}' differs from that of its trial at {first.place}; only the output may differ"
    return None
