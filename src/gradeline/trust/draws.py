"""The pass rate, corrected by labels on a random draw from the run."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from gradeline.common.hashes import digest
from gradeline.core.grade import Grade, checks_status
from gradeline.core.label import AnswerKey, Label, reference_level
from gradeline.core.metrics import CorrectedRate
from gradeline.project.runs import Run
from gradeline.stats.corrected import corrected_rate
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


def _why_not_current(name: str, labels: list[Label], run: Run) -> str | None:
    ours = _OUR_NAME.fullmatch(name)
    if ours and ours[1] != _population(run.cases):
        return "cases were added or removed since it was drawn"
    if skipped := sum(1 for label in labels if label.skipped):
        return f"{skipped} of its labels no longer apply"
    answers = labelled_answers(labels)
    grades = {key: grade for key in answers if (grade := _grade_of(key, run))}
    if gone := len(answers) - len(grades):
        return f"{gone} of its {len(answers)} texts are no longer the run's outputs"
    if partial := sum(1 for key, grade in grades.items() if grade.criteria.keys() - answers[key].levels.keys()):
        return f"{partial} of its texts are not labelled on every criterion"
    return None


def _current_draws(labels: Sequence[Label], run: Run) -> dict[str, list[Label]]:
    draws: dict[str, list[Label]] = {}
    for label in labels:
        if label.draw:
            draws.setdefault(label.draw, []).append(label)
    if not draws:
        raise NoEstimateError("no labels belong to a random draw, which the labelling page makes")
    faults = {name: _why_not_current(name, drawn, run) for name, drawn in draws.items()}
    if all(faults.values()):
        raise NoEstimateError(f"no draw is current: in the last one, {list(faults.values())[-1]}")
    return {name: drawn for name, drawn in draws.items() if not faults[name]}


def _people_pass(suite: Suite, grade: Grade, labelled: LabelledAnswer) -> bool:
    rubric = suite.rubrics.of(suite.cases[grade.id])
    criteria = [c for c in rubric.criteria if c.name in labelled.levels] if rubric else []
    labels_pass = all(reference_level(labelled.levels[c.name]) >= c.pass_level for c in criteria)
    return labels_pass and checks_status(grade.checks) == "pass"


def corrected_pass_rate(suite: Suite, run: Run, labels: Sequence[Label]) -> CorrectedRate:
    """Estimates the pass rate that people would give. Raises NoEstimateError where the estimate would be invalid."""
    draws = _current_draws(labels, run)
    pairs = []
    for key, labelled in labelled_answers(label for drawn in draws.values() for label in drawn).items():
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
    estimate = corrected_rate(pairs, judged["pass"], judged.total())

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
    )
