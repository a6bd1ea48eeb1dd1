"""Has the judge grade the labelled answers."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec import structs

from gradeline.common.hashes import digest
from gradeline.core.label import Calibration, Label
from gradeline.core.output import Answer
from gradeline.project import layout
from gradeline.project.runs import Run
from gradeline.scoring.judge import Question
from gradeline.suite import Suite
from gradeline.trust.labelled import Outputs, labelled_answers, sample_with, with_whole_answers

HOLD_OUT_FROM = 100


def whole_labels(labels: Sequence[Label], outputs: Outputs, last_run: Run) -> list[Label]:
    """Completes the labels that give only a text, from these outputs and from what the last run's draws meant."""
    has_drawn_texts = any(label.draw and label.parts is None for label in labels)
    earlier = last_run.calibration if has_drawn_texts and last_run.files.exists(layout.CALIBRATION) else []
    return with_whole_answers(labels, outputs, earlier)


def is_held_out(case_id: str, text: str) -> bool:
    """True for a fixed half of all answers, picked by their hash."""
    return int(digest((case_id, text))[0], 16) < 8


def question_about(suite: Suite, case_id: str, answer: Answer, sample: int) -> Question:
    case = suite.cases[case_id]
    rubric = suite.rubrics.of(case)
    assert rubric, "prepare skips the labels of a case that has no rubric"
    return Question(case, answer, rubric, sample)


def calibrate(suite: Suite, labels: Iterable[Label], outputs: Outputs) -> list[Calibration]:
    """Judges each labelled answer. One that the run gave is asked under its own sample number, so it costs no call."""
    answers = labelled_answers(labels)
    questions = [
        question_about(suite, key.case_id, labelled.answer, sample_with(key, outputs) or 0)
        for key, labelled in answers.items()
    ]
    has_held_out_half = len(answers) >= HOLD_OUT_FROM
    return [
        Calibration(
            id=labelled.case_id,
            sample=question.sample,
            answer=labelled.answer,
            labels=labelled.levels,
            held_out=has_held_out_half and is_held_out(labelled.case_id, labelled.answer.text),
            draws=labelled.draws,
            **structs.asdict(judgement),
        )
        for labelled, question, judgement in zip(answers.values(), questions, suite.judge(questions), strict=True)
    ]


def judge_again(suite: Suite, rows: Iterable[Calibration], samples: Sequence[int]) -> Iterator[Calibration]:
    """Judges the same labelled answers under further sample numbers."""
    wanted = [(row, sample) for row in rows for sample in samples]
    questions = [question_about(suite, row.id, row.answer, sample) for row, sample in wanted]
    for (row, sample), judgement in zip(wanted, suite.judge(questions), strict=True):
        yield structs.replace(row, sample=sample, **structs.asdict(judgement))


class Disagreement(NamedTuple):
    """A row of `disagreements.csv`."""

    id: str
    text: str
    criterion: str
    label: int
    judge: int
    gap: int
    quote: str
    reason: str


class Gap(NamedTuple):
    """A criterion on which the judge's level for a labelled answer differs from the label."""

    row: Calibration
    criterion: str
    size: int  # the judge's level less the label


def gaps(rows: Iterable[Calibration]) -> list[Gap]:
    """The largest first. Held-out answers stay out: a rubric repaired on them would flatter itself."""
    shown = (row for row in rows if not (row.error or row.held_out))
    found = (Gap(row, name, row.criteria[name].level - row.reference(name)) for row in shown for name in row.labels)
    return sorted((gap for gap in found if gap.size), key=lambda gap: -abs(gap.size))


def disagreements(rows: Iterable[Calibration]) -> Iterator[Disagreement]:
    for row, name, size in gaps(rows):
        score, text = row.criteria[name], row.answer.whole_text()
        yield Disagreement(row.id, text, name, row.reference(name), score.level, size, score.evidence, score.reason)
