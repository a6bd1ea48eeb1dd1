"""The report's page on the judge: each criterion, and the texts on which the judge and the labels differ."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct

from gradeline.core.label import Calibration, Label
from gradeline.core.metrics import CriterionCard
from gradeline.core.rubric import Criterion
from gradeline.pages.answers import ShownAnswer, ShownQuestion, show_answer, show_question
from gradeline.pages.packing import Cutter, pack_to_fit
from gradeline.project.runs import Baseline, Run
from gradeline.reports.page.rubrics import RunRubrics
from gradeline.reports.page.samples import as_it_stands
from gradeline.trust.calibration import Gap, gaps
from gradeline.trust.labelled import sample_with

MOST_DISAGREEMENTS, MOST_CRITERIA = 150, 100
SHARE_OF_ROOM = 0.06


class CriterionRow(NamedTuple):
    name: str
    description: str
    card: CriterionCard | None  # None if no text is labelled on it


class ShownLevel(Struct):
    """The level that a rater, or the judge, gave."""

    who: str
    level: int
    meaning: str
    note: str


class ShownDisagreement(Struct):
    id: str
    criterion: str
    description: str
    label: int
    raters: list[ShownLevel]
    judge: ShownLevel
    quote: str
    question: ShownQuestion
    answer: ShownAnswer
    sample: int | None  # the run's sample that has this answer, if one does


class Disagreements(NamedTuple):
    total: int
    packed: str


def criterion_rows(run: Run, rubrics: RunRubrics) -> list[CriterionRow]:
    descriptions: dict[str, set[str]] = {}
    for case in run.cases.values():
        for name, criterion in rubrics.criteria_of(case).items():
            descriptions.setdefault(name, set()).add(criterion.description)
    cards = run.metrics.agree.criteria
    labelled = {name.partition(" (levels ")[0] for name in cards}
    unlabelled = [name for name in descriptions | run.metrics.grade.criteria if name not in labelled]
    rows = []
    for name in [*cards, *unlabelled][:MOST_CRITERIA]:
        wordings = descriptions.get(name, set())
        description = "Its wording differs between cases." if len(wordings) > 1 else "".join(wordings)
        rows.append(CriterionRow(name, description, cards.get(name)))
    return rows


def _notes(labels: Sequence[Label], row: Calibration, criterion: str) -> dict[str, str]:
    of_text = (label for label in labels if (label.id, label.output) == (row.id, row.answer.text))
    of_answer = (label for label in of_text if label.parts in (None, row.answer.parts))
    return {label.rater: label.note for label in of_answer if label.criterion == criterion}


def _meaning(criterion: Criterion | None, level: int) -> str:
    return criterion.levels.get(level, "") if criterion else ""


def _show(run: Run, rubrics: RunRubrics, gap: Gap, cutter: Cutter) -> ShownDisagreement:
    row, name = gap.row, gap.criterion
    case, score = run.cases[row.id], row.criteria[name]
    criterion, notes = rubrics.criteria_of(case).get(name), _notes(run.labels, row, name)
    return ShownDisagreement(
        id=row.id,
        criterion=name,
        description=cutter.text(criterion.description) if criterion else "",
        label=row.reference(name),
        raters=[
            ShownLevel(rater, level, cutter.text(_meaning(criterion, level)), cutter.text(notes.get(rater, "")))
            for rater, level in cutter.items(list(row.labels[name].items()))
        ],
        judge=ShownLevel(
            "The judge", score.level, cutter.text(_meaning(criterion, score.level)), cutter.text(score.reason)
        ),
        quote=cutter.text(as_it_stands(score.evidence, row.answer.whole_text()) or score.evidence),
        question=show_question(case, cutter),
        answer=show_answer(row.answer, cutter),
        sample=sample_with(row.key, run.outputs),
    )


def show_disagreements(run: Run, rubrics: RunRubrics) -> Disagreements:
    found = [] if isinstance(run, Baseline) else gaps(run.calibration)  # a baseline keeps no labels of its own
    packed = pack_to_fit(
        found[:MOST_DISAGREEMENTS],
        lambda some, most: [_show(run, rubrics, gap, Cutter(most)) for gap in some],
        SHARE_OF_ROOM,
    )
    return Disagreements(len(found), packed)
