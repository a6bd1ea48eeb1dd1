"""The verdict. Everything that this module reaches is pure: the same evidence always gives the same result."""

from gradeline.core.gate import GateResult
from gradeline.gate.alpha import share_alpha
from gradeline.gate.case_edits import case_reasons
from gradeline.gate.crashes import CrashTest
from gradeline.gate.evidence import Evidence
from gradeline.gate.judge_effect import judge_effect
from gradeline.gate.rules import newly_ignored, standing_reasons, unproven_embeddings, unproven_judge, weaker_gate
from gradeline.gate.target_effect import target_effect


def decide(evidence: Evidence) -> GateResult:
    standing = list(standing_reasons(evidence))
    params, comparison = evidence.params, evidence.comparison
    if comparison is None:
        return GateResult(verdict="TRIPPED" if standing else "NO_BASELINE", reasons=standing)
    alphas = share_alpha(params.alpha, comparison)
    result = target_effect(params, comparison, alphas)
    result.judge, judge_reasons = judge_effect(comparison, alphas)
    result.reasons += CrashTest(comparison, alphas).reasons()
    result.reasons += case_reasons(comparison, alphas)
    result.reasons += judge_reasons + standing + weaker_gate(comparison.accepted_gate, params)
    result.reasons += unproven_judge(comparison, evidence.metrics)
    result.reasons += unproven_embeddings(comparison, evidence.metrics)
    result.reasons += newly_ignored(comparison.ignored_changes)
    result.verdict = "TRIPPED" if result.reasons else "PASS"
    paired, result.added, result.removed, result.edited = comparison.pairing
    result.paired = len(paired)
    result.stored = comparison.stored
    result.changed_reads = comparison.changed_reads
    result.ignored_changes = comparison.ignored_changes
    result.no_old_side = comparison.no_old_side
    result.lost_old_side = comparison.lost_old_side
    result.second_look = any(case.second_look for case in comparison.tested)
    result.rechecks = comparison.rechecks
    return result
