"""The pass rate, corrected by labels on a random draw from the run."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from gradeline.common.hashes import digest
from gradeline.core.rows import Grade, Label, reference_level
from gradeline.project.runs import Run
from gradeline.stats.corrected import corrected_rate
from gradeline.suite import Suite
from gradeline.trust.calibration import Text, labelled_texts

FEWEST_DRAWN = 10
_OUR_NAME = re.compile(r"random-([0-9a-f]{6})-[0-9a-f]{6}")


def _population(case_ids: Iterable[str]) -> str:
    return digest(sorted(case_ids))[:6]


def draw_name(texts: Sequence[Text], case_ids: Iterable[str]) -> str:
    """It records the cases that were drawn from, since a draw is no longer random once cases are added."""
    return f"random-{_population(case_ids)}-{digest(sorted(texts))[:6]}"


def _why_not_current(name: str, labels: list[Label], grades: dict[Text, Grade], suite: Suite) -> str | None:
    texts = labelled_texts(labels)
    if (ours := _OUR_NAME.fullmatch(name)) and ours[1] != _population(suite.cases):
        return "cases were added or removed since it was drawn"
    if skipped := sum(bool(label.skipped) for label in labels):
        return f"{skipped} of its labels no longer apply"
    if gone := sum(text not in grades for text in texts):
        return f"{gone} of its {len(texts)} texts are no longer the run's outputs"
    if partial := sum(not grades[text].criteria.keys() <= levels.keys() for text, levels in texts.items()):
        return f"{partial} of its texts are not labelled on every criterion"
    return None


def _person_passes(suite: Suite, grade: Grade, levels: dict[str, dict[str, int]]) -> bool:
    rubric = suite.rubrics.of(suite.cases[grade.id])
    criteria = [c for c in (rubric.criteria if rubric else ()) if c.name in levels]
    labelled = all(reference_level(levels[c.name]) >= c.pass_level for c in criteria)
    return labelled and all(check.status == "pass" for check in grade.checks)


def corrected_pass_rate(suite: Suite, run: Run, labels: Sequence[Label]) -> tuple[dict[str, Any] | None, str | None]:
    """The estimate, or why there is none."""
    draws: dict[str, list[Label]] = {}
    for label in labels:
        if label.draw:
            draws.setdefault(label.draw, []).append(label)
    if not draws:
        return None, "no labels belong to a random draw, which the labelling page makes"
    samples = [pair for id_ in run.cases for pair in zip(run.outputs[id_], run.grades[id_], strict=True)]
    grades = {(output.id, output.text): grade for output, grade in reversed(samples)}
    faults = {name: _why_not_current(name, drawn, grades, suite) for name, drawn in draws.items()}
    current = [name for name, fault in faults.items() if not fault]
    if not current:
        return None, "no draw is current: in the last one, " + str(list(faults.values())[-1])
    texts = labelled_texts(label for name in current for label in draws[name])
    drawn = [
        (_person_passes(suite, grade, levels), grade.status == "pass")
        for text, levels in texts.items()
        if (grade := grades[text]).status != "error"
    ]
    if len(drawn) < FEWEST_DRAWN:
        return None, f"the draw has {len(drawn)} graded texts, and needs {FEWEST_DRAWN}"
    graded = [grade for _, grade in samples if grade.status != "error"]
    judged = [grade for grade in graded if grade.request]
    estimate = corrected_rate(drawn, sum(grade.status == "pass" for grade in judged), len(judged))
    # Where checks alone decide, a person would agree.
    certain = sum(grade.status == "pass" for grade in graded if not grade.request)
    rates = {
        key: (getattr(estimate, key) * len(judged) + certain) / len(graded) for key in ("pass_rate", "low", "high")
    }
    return rates | {"labels": len(drawn), "effective_labels": estimate.effective_labels, "draws": current}, None
