"""Assertions under a threshold, of a test or of an `assert-set`."""

from gradeline.calls.drivers import Driver
from gradeline.core.case import CheckSpec
from gradeline.core.grade import CheckResult
from gradeline.scoring.checks.base import Finding, Subject, check
from gradeline.scoring.checks.compound import Compound, reasons_of


def _score(result: CheckResult, spec: CheckSpec) -> float:
    if result.score is None:
        return float(result.status == "pass")
    inner = spec["value"][0] if spec["type"] == "promptfoo:transform" else spec
    return 1 - result.score if inner["type"] == "similar" and inner.get("not") else result.score


@check("promptfoo:set")
class Weighted(Compound):
    """With a threshold, the weighted mean of the scores decides, and with none every check must pass."""

    weights: list[float]
    threshold: float | None = None

    def find(self, subject: Subject) -> Driver[Finding]:
        results = yield from self.run_parts(subject, decisive=None)
        scores = map(_score, results, self.value)
        mean = sum(score * weight for score, weight in zip(scores, self.weights, strict=True)) / sum(self.weights)
        failures = reasons_of(results, "fail")
        if self.threshold is None:
            return Finding(not failures, failures, mean)
        return Finding(
            mean >= self.threshold, f"scores {mean:.2f} ({self.threshold:g} needed). {failures}".strip(), mean
        )
