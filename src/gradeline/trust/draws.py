"""The pass rate, corrected by labels on a random draw from the run."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from gradeline.common.hashes import digest
from gradeline.core.grade import Grade, checks_status
from gradeline.core.label import SKIPPED_BY_RATER, AnswerKey, Label, reference_level
from gradeline.core.metrics import CorrectedRate
from gradeline.project.runs import Run
from gradeline.stats.corrected import Unknown, corrected_rate_with_unknowns
from gradeline.suite import Suite
from gradeline.trust.labelled import LabelledAnswer, labelled_answers, sample_with

FEWEST_DRAWN = 10
_OUR_NAME = re.compile(r"random-([0-9a-f]{6})-[0-9a-f]{6}")


class NoEstimateError(Exception):
    """Says why the labels cannot correct the pass rate."""


def _population(case_ids: Iterable[str]) -> str:
    return digest(sorted(case_ids))[:6]


def draw_name(answers: Sequence[AnswerKey], case_ids: Iterable[str]) -> str:
    """Names a draw. The name records the cases drawn from, since a draw is no longer random once cases are added."""
    return f"random-{_population(case_ids)}-{digest(sorted(answers))[:6]}"


def _grade_of(key: AnswerKey, run: Run) -> Grade | None:
    sample = sample_with(key, run.outputs)
    return None if sample is None else run.grades[key.case_id][sample]


class Draw(NamedTuple):
    finished: list[Label]  # of the texts that are labelled on every criterion
    skipped: set[AnswerKey]


def _read_draw(name: str, labels: list[Label], run: Run) -> Draw:
    """Raises NoEstimateError if it is no longer a random draw from the run."""
    ours = _OUR_NAME.fullmatch(name)
    if ours and ours[1] != _population(run.cases):
        raise NoEstimateError("cases were added or removed since it was drawn")
    if outdated := sum(1 for label in labels if label.skipped not in ("", SKIPPED_BY_RATER)):
        raise NoEstimateError(f"{outdated} of its labels no longer apply")
    drawn = {label.key for label in labels}
    grades = {key: grade for key in drawn if (grade := _grade_of(key, run))}
    if gone := len(drawn) - len(grades):
        raise NoEstimateError(f"{gone} of its {len(drawn)} texts are no longer the run's outputs")
    answers = labelled_answers(labels)
    finished = {key for key, labelled in answers.items() if grades[key].criteria.keys() <= labelled.levels.keys()}
    skipped = {label.key for label in labels if label.skipped} - finished
    # Each rater may have stopped in the middle of one text. Any more were left out by choice, and not at random.
    if (partial := len(drawn - finished - skipped)) > len({label.rater for label in labels}):
        raise NoEstimateError(f"{partial} of its texts are not labelled on every criterion")
    return Draw([label for label in labels if label.key in finished], skipped)


def _current_draws(labels: Sequence[Label], run: Run) -> dict[str, Draw]:
    by_draw: dict[str, list[Label]] = {}
    for label in labels:
        if label.draw:
            by_draw.setdefault(label.draw, []).append(label)
    draws, cause = {}, "no labels belong to a random draw, which the labelling page makes"
    for name, drawn in by_draw.items():
        try:
            draws[name] = _read_draw(name, drawn, run)
        except NoEstimateError as fault:
            cause = f"no draw is current: in the last one, {fault}"
    if not draws:
        raise NoEstimateError(cause)
    return draws


def _people_pass(suite: Suite, grade: Grade, labelled: LabelledAnswer) -> bool:
    rubric = suite.rubrics.of(suite.cases[grade.id])
    criteria = [c for c in rubric.criteria if c.name in labelled.levels] if rubric else []
    labels_pass = all(reference_level(labelled.levels[c.name]) >= c.pass_level for c in criteria)
    return labels_pass and checks_status(grade.checks) == "pass"


def _skipped_text(grade: Grade) -> Unknown:
    return Unknown(judge_passes=grade.status == "pass", could_pass=checks_status(grade.checks) == "pass")


def corrected_pass_rate(suite: Suite, run: Run, labels: Sequence[Label]) -> CorrectedRate:
    """Estimates the pass rate that people would give. Raises NoEstimateError where the estimate would be invalid."""
    draws = _current_draws(labels, run)
    finished = labelled_answers(label for draw in draws.values() for label in draw.finished)
    pairs = []
    for key, labelled in finished.items():
        grade = _grade_of(key, run)
        if grade and grade.status != "error":
            pairs.append((_people_pass(suite, grade, labelled), grade.status == "pass"))
    if len(pairs) < FEWEST_DRAWN:
        raise NoEstimateError(f"the draw has {len(pairs)} graded texts, and needs {FEWEST_DRAWN}")
    judged, only_checked = Counter[str](), Counter[str]()
    for grades in run.grades.values():
        for grade in grades:
            if grade.status != "error":
                (judged if grade.request else only_checked)[grade.status] += 1
    skipped = [_grade_of(key, run) for key in set().union(*(draw.skipped for draw in draws.values())) - finished.keys()]
    unknown = sorted(_skipped_text(grade) for grade in skipped if grade and grade.status != "error")
    estimate = corrected_rate_with_unknowns(pairs, unknown, judged["pass"], judged.total())

    def overall(rate_of_judged: float) -> float:
        """Where checks alone decide, a person would agree."""
        return (rate_of_judged * judged.total() + only_checked["pass"]) / (judged.total() + only_checked.total())

    return CorrectedRate(
        pass_rate=overall(estimate.pass_rate),
        low=overall(estimate.low),
        high=overall(estimate.high),
        labels=len(pairs),
        effective_labels=estimate.effective_labels,
        draws=list(draws),
        skipped=len(unknown),
    )
