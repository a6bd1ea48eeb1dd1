"""Numbers in words, each with its uncertainty."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec import UNSET

from gradeline.common.wording import counted, named
from gradeline.core.gate import Change
from gradeline.core.metrics import (
    Agreement,
    AgreeMetrics,
    GenerateMetrics,
    GradeMetrics,
    Metrics,
    PassRate,
    ProbeResult,
    ScoreRate,
    Tally,
)
from gradeline.core.reads import Input

NONE = "n/a"


def percent(share: float | None) -> str:
    return NONE if share is None else f"{share:.1%}"


def spanned(value: float | None, interval: Sequence[float | None] | None, form: str = ".2f") -> str:
    """A value with its interval in brackets, if it has one."""
    if value is None:
        return NONE
    low, high = interval or (None, None)
    return f"{value:{form}}" if low is None else f"{value:{form}} ({low:{form}} to {high:{form}})"


def pass_rate(rate: PassRate | None) -> str:
    if rate is None:
        return NONE
    errors = rate.errors if isinstance(rate, Tally) else 0
    ungraded = f"; {rate.graded:,} of {rate.graded + errors:,} graded" if errors else ""
    if not rate.graded:
        return NONE + ungraded
    return f"{rate.pass_rate:.1%} ({rate.passed:,}/{rate.graded:,}; {rate.low:.0%} to {rate.high:.0%}{ungraded})"


def points(effect: Change) -> str:
    if effect.change is None:
        return NONE
    if effect.low is None or effect.high is None:
        return f"{100 * effect.change:+.1f} points"
    return f"{100 * effect.change:+.1f} points ({100 * effect.low:+.1f} to {100 * effect.high:+.1f})"


def net_change(effect: Change, p_two_sided: float, alpha: float = 0.05) -> str:
    direction = "better" if (effect.change or 0) > 0 else "worse"
    meaning = f"which is {direction}" if p_two_sided <= alpha else "which chance can explain"
    return f"{points(effect)}, {meaning} (two-sided p = {p_two_sided:.2g})"


def fall_since_best(best: float | None, now: PassRate) -> str | None:
    """Small falls that were each accepted add up, and no single comparison shows that."""
    if best is None or now.pass_rate is None or round(100 * (best - now.pass_rate), 1) <= 0:
        return None
    fall = 100 * (best - now.pass_rate)
    return f"The pass rate is {now.pass_rate:.1%}, {fall:.1f} points below the best baseline so far, at {best:.1%}."


def dollars(usd: float | None) -> str:
    if usd is None:
        return "unknown"
    return f"${usd:.4f}" if 0 < usd < 0.1 else f"${usd:,.2f}"


def latency(generate: GenerateMetrics) -> str:
    if generate.latency_ms is None:
        return NONE
    return f"{generate.latency_ms:,} ms (p95 {generate.latency_p95_ms:,})"


def statistic(figures: Agreement, name: str) -> str:
    return spanned(figures.statistic(name), figures.intervals.get(name))


def repeat_figures(grade: GradeMetrics) -> dict[str, str]:
    """pass^k and pass@k, for as many samples as a case has."""
    if not grade.pass_hat_k:
        return {}
    k = max(grade.pass_hat_k)
    return {
        f"All {k} samples pass (pass^{k})": spanned(grade.pass_hat_k[k], grade.pass_hat_k_intervals[k], ".1%"),
        f"One of {k} passes (pass@{k})": spanned(grade.pass_at_k[k], grade.pass_at_k_intervals[k], ".1%"),
    }


def headline_figures(metrics: Metrics) -> dict[str, str]:
    grade, generate, agree, probe = metrics.grade, metrics.generate, metrics.agree, metrics.probe
    return {
        "Pass rate": pass_rate(grade),
        **repeat_figures(grade),
        "Rubric score": spanned(grade.score, grade.score_interval, ".1f"),
        "Errors": f"{grade.errors:,}",
        "Cost, target + judge": f"{dollars(generate.cost_usd)} + {dollars(grade.judge_cost_usd)}",
        "Cost, simulated user": NONE if generate.user_cost_usd is UNSET else dollars(generate.user_cost_usd),
        "Median latency": latency(generate),
        "Judge's agreement": statistic(agree, "agreement"),
        "Judge's kappa": statistic(agree, "kappa"),
        "Quotes found": spanned(agree.quotes_found, agree.quotes.interval),
        "Probes' flip rate": spanned(probe.flip_rate, probe.interval),
    }


class ScorerRow(NamedTuple):
    kind: str
    name: str
    now: ScoreRate
    before: ScoreRate | None


def scorers_worst_first(grade: GradeMetrics, before: GradeMetrics | None) -> list[ScorerRow]:
    """Every check and criterion. One that could never be decided comes first of all."""
    old_checks, old_criteria = (before.checks, before.criteria) if before else ({}, {})
    rows = [ScorerRow("check", name, rate, old_checks.get(name)) for name, rate in grade.checks.items()]
    rows += [ScorerRow("criterion", name, rate, old_criteria.get(name)) for name, rate in grade.criteria.items()]
    return sorted(rows, key=lambda row: (row.now.pass_rate or 0, -row.now.failed))


def probe_finding(name: str, probe: ProbeResult) -> str:
    if not probe.n:
        return "no text could be probed"
    biased = "biased: " if probe.biased else ""
    if probe.expect == "lower":
        return f"{biased}scored lower on {probe.lowered} of {probe.n}"
    flips = f"{probe.flips} of {probe.n} flipped"
    if name == "repeat":
        return f"the noise floor: {flips}"
    if probe.biased:
        return biased + flips
    if not probe.detectable_shift:
        return f"{flips}; too few texts to tell"
    return f"{flips}; no bias found, though a shift of {probe.detectable_shift:.1f} would show"


def corrected(agree: AgreeMetrics) -> str:
    estimate = agree.corrected
    if estimate is None:
        return f"No corrected pass rate: {agree.why_not_corrected}."
    rate = spanned(estimate.pass_rate, (estimate.low, estimate.high), ".1%")
    skipped = f" The interval allows for {counted(estimate.skipped, 'skipped text')}." if estimate.skipped else ""
    return f"Pass rate corrected by {estimate.labels:,} labelled texts: {rate}.{skipped}"


def inputs_in_words(names: Iterable[str], most: int = 10) -> str:
    """Names what own code read, with files first."""
    inputs = sorted(map(Input.named, names), key=lambda found: found.kind != "file")
    return named(list(dict.fromkeys(found.describe() for found in inputs)), most)


def ungraded_in_words(case_ids: list[str]) -> str:
    tests = counted(len(case_ids), "test")
    return f"Ungraded, for lack of an assertion, and neither run nor counted: {tests} ({named(case_ids)})."
