"""The verdict. Everything that this module reaches is pure: the same evidence always gives the same result."""

from gradeline.core.gate import GateResult, Reason
from gradeline.gate.alpha import share_alpha
from gradeline.gate.evidence import Evidence
from gradeline.gate.judge_effect import judge_effect
from gradeline.gate.pairing import Pairing
from gradeline.gate.rules import standing_reasons
from gradeline.gate.target_effect import target_effect

FEWEST_PAIRED = 0.8


def _too_few_paired(pairing: Pairing) -> list[Reason]:
    paired = len(pairing.paired)
    in_baseline = paired + len(pairing.removed) + len(pairing.edited)
    if paired >= FEWEST_PAIRED * in_baseline:
        return []
    return [Reason("cases", f"Only {paired:,} of the baseline's {in_baseline:,} cases still pair.")]


def decide(evidence: Evidence) -> GateResult:
    standing = list(standing_reasons(evidence))
    comparison = evidence.comparison
    if comparison is None:
        return GateResult(verdict="TRIPPED" if standing else "NO_BASELINE", reasons=standing)
    alphas = share_alpha(evidence.params.alpha, comparison)
    result = target_effect(comparison, alphas)
    result.judge, judge_reasons = judge_effect(comparison, alphas)
    result.reasons += _too_few_paired(comparison.pairing) + judge_reasons + standing
    result.verdict = "TRIPPED" if result.reasons else "PASS"
    paired, result.added, result.removed, result.edited = comparison.pairing
    result.paired = len(paired)
    result.stored = comparison.stored
    result.changed_reads = comparison.changed_reads
    result.rechecks = comparison.rechecks
    return result
