"""How the gate's tests share `gate.alpha`."""

from dataclasses import dataclass

from gradeline.gate.evidence import CaseEvidence, Comparison

# Pairs and streaks make up for a small part with a few more samples of a broken case. A broad drop cannot.
PARTS = {
    "overall": 1,
    "second_look": 6,
    "pairs": 2,
    "streaks": 1,
    "tags": 1,
    "score": 1,
    "crashes": 1,
    "former_rubric": 1,
    "judge": 1,
    "judge_cases": 1,
    "labelled": 1,
}


@dataclass(frozen=True)
class Alphas:
    """The chance of a false alarm that each test may take."""

    overall: float
    second_look: float
    pairs: float
    streaks: float
    tags: float
    score: float
    crashes: float
    former_rubric: float
    judge: float
    judge_cases: float
    labelled: float


def testable_tags(comparison: Comparison) -> dict[str, list[CaseEvidence]]:
    """The tested cases of each tag, unless that is just one of them or all of them."""
    members: dict[str, list[CaseEvidence]] = {}
    for case in comparison.tested:
        for tag in case.tags:
            members.setdefault(tag, []).append(case)
    return {tag: cases for tag, cases in members.items() if 1 < len(cases) < len(comparison.tested)}


def _parts(comparison: Comparison) -> dict[str, int]:
    parts = dict(PARTS)
    if comparison.no_old_side:
        parts["streaks"] += parts["pairs"]
        parts["pairs"] = 0
    if comparison.stored:
        parts["overall"] += parts["second_look"]
        parts.update(second_look=0, pairs=0, streaks=0)
    judge_changed = any(case.grading_changed and case.is_judged for case in comparison.cases)
    applies = {
        "tags": bool(testable_tags(comparison)),
        "score": any(case.is_judged for case in comparison.tested),
        "crashes": comparison.is_own_code and not comparison.stored,
        "former_rubric": any(case.grading_changed and case.is_judged for case in comparison.tested),
        "judge": judge_changed,
        "judge_cases": judge_changed,
        "labelled": bool(comparison.labelled),
    }
    return {test: part if applies.get(test, True) else 0 for test, part in parts.items()}


def share_alpha(alpha: float, comparison: Comparison) -> Alphas:
    """A test that does not apply leaves its part to the others.

    What applies is decided by the inputs alone, never by the results, or the shares would not bound false alarms.
    """
    parts = _parts(comparison)
    return Alphas(**{test: alpha * part / sum(parts.values()) for test, part in parts.items()})
