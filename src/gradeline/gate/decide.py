"""The verdict on a run."""

from typing import Any

from gradeline.core.rows import Recheck
from gradeline.gate.comparison import Comparison
from gradeline.gate.judge_effect import judge_effect
from gradeline.gate.reasons import Reason
from gradeline.gate.rules import standing_reasons, too_many_errors
from gradeline.gate.target_effect import target_effect
from gradeline.project.runs import Baseline, Run, Verdict
from gradeline.suite import Suite

FEWEST_PAIRED = 0.8


def weigh(suite: Suite, run: Run, baseline: Baseline | None) -> tuple[dict[str, Any], list[Recheck]]:
    """The content of `metrics/detail/gate.json`, and the samples that it took."""
    standing = list(standing_reasons(suite.params.gate, run, baseline.metrics if baseline else None))
    detail: dict[str, Any] = {"change": None, "broke": [], "fixed": [], "flaky": [], "unconfirmed": []}
    verdict: Verdict = "TRIPPED" if standing else "NO_BASELINE"
    if baseline is None:
        return {"verdict": verdict, "reasons": standing} | detail, []
    suite.caller.may_batch = False  # a batch for each round of re-samples would take days
    comparison = Comparison(suite, run, baseline)
    detail, reasons = target_effect(comparison, too_many_errors(suite.params.gate, run))
    detail["judge"], by_judge = judge_effect(comparison)
    paired, added, removed, edited = comparison.pairing
    if len(paired) < FEWEST_PAIRED * len(baseline.cases):
        text = f"Only {len(paired):,} of the baseline's {len(baseline.cases):,} cases still pair."
        reasons.append(Reason(kind="cases", text=text))
    reasons += by_judge + standing
    verdict = "TRIPPED" if reasons else "PASS"
    detail |= {"paired": len(paired), "tested": len(comparison.moved), "added": added, "removed": removed}
    detail |= {"edited": edited, "stored": comparison.stored, "rechecks": len(comparison.rechecks)}
    return {"verdict": verdict, "reasons": reasons} | detail, comparison.rechecks
