"""The report's cases, each with its samples now and in the run that it is compared with."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from gradeline.core.case import Case
from gradeline.core.gate import Recheck
from gradeline.core.grade import Status
from gradeline.experiments.diff import contrasting_places
from gradeline.pages.answers import ShownQuestion, show_question
from gradeline.pages.packing import Cutter
from gradeline.project import layout
from gradeline.project.runs import GradedSample, Run, first_not_passing
from gradeline.reports.page.changes import Changes
from gradeline.reports.page.rubrics import RunRubrics
from gradeline.reports.page.samples import CriterionList, ShownSample, show_rechecks, show_sample
from gradeline.reports.words import Piece, short_diff

# Where texts must be cut, the cases that people read get the most room: the first that changed, then those that fail.
MOST_LEADING, MORE_FOR_LEADING, MORE_FOR_TROUBLE = 100, 200, 4
# With texts cut shorter than this, a case whose status is unchanged gives its old output's room to the new one.
LEAST_FOR_OLD_OUTPUTS = 200


class Side(Struct, omit_defaults=True):
    """A case in one run."""

    statuses: list[Status]
    samples: list[ShownSample]  # the run's own and then the gate's; of an old run, perhaps one alone, or none
    first: int = 0  # the place of the one to open with
    rechecked: list[Status] = []


class ShownCase(Struct, omit_defaults=True, kw_only=True):
    id: str
    status: Status | Literal["removed"]
    question: ShownQuestion
    name: str = ""
    tags: list[str] = []
    flags: list[str] = []
    new: Side | None = None
    old: Side | None = None
    old_question: ShownQuestion | None = None  # of a case that was edited
    has_diff: bool = False
    is_cut: bool = False


def _rechecks(run: Run, changes: Changes) -> dict[tuple[str, str], list[Recheck]]:
    """The gate's further samples of the cases that it flagged, by case and kind."""
    flagged = {case_id for flag in changes.flags.values() for case_id in flag.case_ids}
    found: dict[tuple[str, str], list[Recheck]] = {}
    for row in run.files.rows(layout.RECHECKS, Recheck) if changes.gate and changes.gate.rechecks else ():
        if row.id in flagged:
            row.replies = []
            found.setdefault((row.id, row.kind), []).append(row)
    return found


def _statuses(samples: Sequence[GradedSample]) -> list[Status]:
    return [sample.grade.status for sample in samples]


class _CaseView:
    """Builds one case, with one length for its texts."""

    def __init__(self, criteria: CriterionList, cutter: Cutter) -> None:
        self.criteria, self.cutter = criteria, cutter

    def side(self, case: Case, samples: Sequence[GradedSample], rubrics: RunRubrics, rechecks: list[Recheck]) -> Side:
        rubric = rubrics.criteria_of(case)
        shown = [show_sample(sample, rubric, self.criteria, self.cutter) for sample in samples]
        if len(case.trials) == len(shown):
            for sample, trial in zip(shown, case.trials, strict=True):
                sample.trial = trial.name
        rechecked = [recheck.status for recheck in rechecks if recheck.status]
        return Side(_statuses(samples), shown + show_rechecks(rechecks, self.cutter), rechecked=rechecked)


class CaseViews:
    def __init__(
        self, run: Run, rubrics: RunRubrics, before: Run | None, old_rubrics: RunRubrics, changes: Changes
    ) -> None:
        self.run, self.rubrics = run, rubrics
        self.before, self.old_rubrics = before, old_rubrics
        self.rechecks = _rechecks(run, changes)
        self.flags: dict[str, list[str]] = {}
        for name, flag in changes.flags.items():
            for case_id in flag.case_ids:
                self.flags.setdefault(case_id, []).append(name)
        self.leading = set(list(self.flags)[:MOST_LEADING])
        removed = [case_id for case_id in before.cases if case_id not in run.cases] if before else []
        self.case_ids = [*run.cases, *removed]

    def show(self, case_id: str, most: int, criteria: CriterionList) -> tuple[ShownCase, list[Piece]]:
        """Gives a case, and the differences between the samples that its two sides open with."""
        new = self.run.samples(case_id) if case_id in self.run.cases else []
        status: Status | Literal["removed"] = first_not_passing(new).grade.status if new else "removed"
        if case_id in self.leading:
            most *= MORE_FOR_LEADING
        elif status != "pass":
            most *= MORE_FOR_TROUBLE
        view = _CaseView(criteria, cutter := Cutter(most))
        case = (self.run if new or not self.before else self.before).cases[case_id]
        shown = ShownCase(
            id=case_id,
            status=status,
            question=show_question(case, cutter),
            name=cutter.text(case.name),
            tags=case.tags,
            flags=self.flags.get(case_id, []),
        )
        if new:
            shown.new = view.side(case, new, self.rubrics, self.rechecks.get((case_id, "target"), []))
            shown.new.first = shown.new.statuses.index(first_not_passing(new).grade.status)
        diff: list[Piece] = []
        if self.before and case_id in self.before.cases:
            diff = self._add_old_side(shown, self.before, new, view, most)
        shown.has_diff, shown.is_cut = bool(diff), cutter.has_cut
        return shown, diff

    def _add_old_side(
        self, shown: ShownCase, before: Run, new: list[GradedSample], view: _CaseView, most: int
    ) -> list[Piece]:
        case, old = before.cases[shown.id], before.samples(shown.id)
        first, first_new = contrasting_places(old, new) if new else (0, 0)
        differs = bool(new) and old[first].output.answer != new[first_new].output.answer
        if shown.flags:
            shown.old = view.side(case, old, self.old_rubrics, self.rechecks.get((shown.id, "old"), []))
            shown.old.first = first
        else:
            has_room = most >= LEAST_FOR_OLD_OUTPUTS
            is_telling = (differs and has_room) or old[first].grade.status != shown.status
            shown.old = view.side(case, [old[first]] if is_telling else [], self.old_rubrics, [])
            shown.old.statuses = _statuses(old)
        if "edited" in shown.flags:
            shown.old_question = show_question(case, view.cutter)
        if not differs:
            return []
        return short_diff(old[first].output.whole_text(), new[first_new].output.whole_text(), most)
