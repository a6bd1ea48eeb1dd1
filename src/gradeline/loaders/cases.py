"""All of a suite's cases, each with an id of its own."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from gradeline.common.errors import Faults, GradelineError
from gradeline.common.hashes import digest
from gradeline.common.wording import named
from gradeline.core.case import Case, Trial
from gradeline.loaders.context import Context, Usage
from gradeline.loaders.entries import Entry, Sharing, read_case
from gradeline.loaders.fields import FieldMap
from gradeline.loaders.references import References
from gradeline.loaders.sources import Source, written_files
from gradeline.parsing.templates import placeholders_in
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
    notices: list[str]  # what was not read
    references: References


@dataclass(slots=True)
class _Row:
    place: str
    case: Case
    causes: list[str]
    levels: dict[str, str]
    written_output: str | None  # kept only where an id must be derived from it
    has_own_id: bool
    is_promptfoo: bool

    @property
    def trial(self) -> str:
        return self.case.trials[0].name if self.case.trials else ""


class _File(NamedTuple):
    path: Path
    rows: list[_Row]
    faults: Faults


def load_cases(root: Path, data: Data, faults: Faults, usage: Usage | None = None) -> LoadedCases:
    """Reads the sound cases, in the order of their files. The faults of the others are added to `faults`."""
    try:
        field_map = FieldMap(data.fields) if data.fields else None
    except ValueError as error:
        raise GradelineError(f"{layout.PARAMS}: data.fields: {error}") from None
    check_vars = {name.removeprefix("vars.").partition(".")[0].lower() for name in placeholders_in(data.checks)}
    context = Context(usage or Usage(), References(root), field_map, data.graders, check_vars, bool(data.checks))
    shared = Sharing(data.checks, check_vars - {name.lower() for name in context.usage.prompt_vars})
    rows = _read_files(root / data.cases, context, shared, faults)
    if field_map and (unmatched := field_map.unmatched()):
        # Every row would repeat the same fault.
        raise GradelineError("\n".join(f"{layout.PARAMS}: data.fields: {cause}" for cause in unmatched))
    _derive_ids([row for row in rows if not row.has_own_id])
    cases, labels = _join_trials(_without_repeated_tests(rows, context), faults)
    notices = list(context.notices)
    if field_map and field_map.dropped:
        notices.append(f"Dropped what data.fields does not name: {named(list(field_map.dropped), 40)}.")
    return LoadedCases(cases, labels, notices, context.references)


def _read_files(top: Path, context: Context, shared: Sharing, faults: Faults) -> list[_Row]:
    """Reads the rows of every file, less the files that a case names. Which those are shows once all are read."""
    files: list[_File] = []
    count = 0
    for path in written_files(top):
        file = _File(path, rows=[], faults=Faults())
        files.append(file)
        for entry in Source(path, top, context, file.faults).entries():
            count += 1
            if count > MAX_CASES:
                raise GradelineError(f"{entry.place}: more than the limit of {MAX_CASES:,} cases; split the suite")
            file.rows.append(_read_row(entry, shared, context.usage))
    named_files = context.references.files
    kept = []
    for file in files:
        if not (named_files and file.path.resolve() in named_files):
            kept += file.rows
            faults.found |= file.faults.found
    has_content = any(file.rows or file.faults.found for file in files)
    if has_content and not (kept or faults.found):
        faults.add(str(top), "every file here is named by a `file://`, so none is read for cases")
    return kept


def _read_row(entry: Entry, shared: Sharing, usage: Usage) -> _Row:
    written = entry.written
    case, causes = read_case(written, shared, is_promptfoo=entry.is_promptfoo)
    if entry.levels and not case.trials and not causes:
        causes.append("has a label but no stored output for it to belong to")
    case.is_ungraded = entry.is_promptfoo and not (case.checks or case.rubric or usage.has_default_rubric)
    written_output = as_json_text(written["output"]) if case.trials and not case.id else None
    return _Row(entry.place, case, causes, entry.levels, written_output, bool(case.id), entry.is_promptfoo)


def _without_repeated_tests(rows: list[_Row], context: Context) -> list[_Row]:
    """promptfoo lets tests repeat, or differ in nothing but their provider. They would share every call here."""
    seen: set[str] = set()
    kept = []
    for row in rows:
        if row.is_promptfoo and not row.has_own_id and row.case.id in seen and not row.causes:
            context.notices["Tests that are the same but for their provider or prompt count as one case."] = None
        else:
            kept.append(row)
            seen.add(row.case.id)
    return kept


def _question(row: _Row) -> str:
    case = row.case
    question = digest(case.input or row.written_output, case.vars, case.name)
    return digest(question, case.user, case.state) if case.user or case.state is not None else question


def _derive_ids(rows: list[_Row]) -> None:
    """Derives ids from what is asked, so that an edit to a check keeps the id. Twins are told apart by the rest."""
    questions = [_question(row) for row in rows]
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
    first_fields = structs.asdict(first.case)
    for name, value in structs.asdict(row.case).items():
        if name != "trials" and value != first_fields[name]:
            return f"its '{name}' differs from that of its trial at {first.place}; only the output may differ"
    return None
