"""How the gate's tests share `gate.alpha`."""

from dataclasses import dataclass

from gradeline.gate.evidence import CaseEvidence, Comparison

PARTS = {"overall": 4, "cases": 4, "tags": 1, "score": 1, "judge": 1, "judge_cases": 1, "labelled": 1}


@dataclass(frozen=True)
class Alphas:
    """The chance of a false alarm that each test may take."""

    overall: float
    cases: float
    tags: float
    score: float
    judge: float
    judge_cases: float
    labelled: float


def testable_tags(comparison: Comparison) -> dict[str, list[CaseEvidence]]:
    """The changed cases of each tag, unless that is just one of them or all of them."""
    members: dict[str, list[CaseEvidence]] = {}
    for case in comparison.changed:
        for tag in case.tags:
            members.setdefault(tag, []).append(case)
    return {tag: cases for tag, cases in members.items() if 1 < len(cases) < len(comparison.changed)}


def share_alpha(alpha: float, comparison: Comparison) -> Alphas:
    """A test that does not apply leaves its part to the others.

    What applies is decided by the inputs alone, never by the results, or the shares would not bound false alarms.
    """
    judge_changed = any(case.grading_changed and case.is_judged for case in comparison.cases)
    applies = {
        "overall": True,
        "cases": not comparison.stored,
        "tags": bool(testable_tags(comparison)),
        "score": any(case.is_judged for case in comparison.changed),
        "judge": judge_changed,
        "judge_cases": judge_changed,
        "labelled": bool(comparison.labelled),
    }
    parts_in_use = sum(PARTS[test] for test, does in applies.items() if does)
    return Alphas(**{test: alpha * part / parts_in_use if applies[test] else 0.0 for test, part in PARTS.items()})
