"""Numbers in words, each with its uncertainty."""

from collections.abc import Mapping, Sequence
from typing import Any

from gradeline.project.runs import Metrics

NONE = "n/a"
Figures = Mapping[str, Any]


def percent(share: float | None) -> str:
    return NONE if share is None else f"{share:.1%}"


def spanned(value: float | None, interval: Sequence[float | None] | None, form: str = ".2f") -> str:
    if value is None:
        return NONE
    low, high = interval or (None, None)
    return f"{value:{form}}" if low is None else f"{value:{form}} ({low:{form}} to {high:{form}})"


def pass_rate(tally: Figures | None) -> str:
    if not tally:
        return NONE
    graded = tally["passed"] + tally["failed"]
    errors = f"; {graded:,} of {graded + tally['errors']:,} graded" if tally["errors"] else ""
    if not graded:
        return NONE + errors
    return (
        f"{tally['pass_rate']:.1%} ({tally['passed']:,}/{graded:,}; {tally['low']:.0%} to {tally['high']:.0%}{errors})"
    )


def points(effect: Figures) -> str:
    if effect["change"] is None:
        return NONE
    interval = "" if effect["low"] is None else f" ({100 * effect['low']:+.1f} to {100 * effect['high']:+.1f})"
    return f"{100 * effect['change']:+.1f} points{interval}"


def dollars(usd: float | None) -> str:
    return "unknown" if usd is None else f"${usd:,.2f}" if usd >= 0.1 or not usd else f"${usd:.4f}"


def latency(generate: Figures) -> str:
    return (
        NONE
        if generate["latency_ms"] is None
        else f"{generate['latency_ms']:,} ms (p95 {generate['latency_p95_ms']:,})"
    )


def statistic(figures: Figures, name: str) -> str:
    return spanned(figures[name], figures["intervals"].get(name))


def headline_figures(metrics: Metrics) -> dict[str, str]:
    grade, generate, agree, probe = (metrics[stage] for stage in ("grade", "generate", "agree", "probe"))
    return {
        "Pass rate": pass_rate(grade),
        "Rubric score": spanned(grade["score"], grade["score_interval"], ".1f"),
        "Errors": f"{grade['errors']:,}",
        "Cost, target + judge": f"{dollars(generate['cost_usd'])} + {dollars(grade['judge_cost_usd'])}",
        "Median latency": latency(generate),
        "Judge's agreement": statistic(agree, "agreement"),
        "Judge's kappa": statistic(agree, "kappa"),
        "Quotes found": spanned(agree["quotes_found"], agree["quotes"]["interval"]),
        "Probes' flip rate": spanned(probe["flip_rate"], probe["interval"]),
    }


def changed_inputs(before: Metrics, after: Metrics) -> list[tuple[str, object, object]]:
    """Each input that differs, with its old and new value, or with None for both where only a hash is kept."""
    old, new = (metrics["generate"]["inputs"] | metrics["grade"]["inputs"] for metrics in (before, after))
    changed = [(name, old.get(name), value) for name, value in new.items() if old.get(name) != value]
    return [(n, None, None) if "#" in (str(a)[:1], str(b)[:1]) else (n, a, b) for n, a, b in changed]


def probe_finding(name: str, probe: Figures) -> str:
    if not probe["n"]:
        return "no text could be probed"
    if probe["expect"] == "lower":
        return f"{'biased: ' if probe['biased'] else ''}scored lower on {probe['lowered']} of {probe['n']}"
    flips = f"{probe['flips']} of {probe['n']} flipped"
    if name == "repeat":
        return f"the noise floor: {flips}"
    if probe["biased"]:
        return f"biased: {flips}"
    seen = probe["detectable_shift"]
    return f"{flips}; " + (
        f"no bias found, though a shift of {seen:.1f} would show" if seen else "too few texts to tell"
    )


def corrected(agree: Figures) -> str:
    if not (found := agree["corrected"]):
        return f"No corrected pass rate: {agree['why_not_corrected']}."
    rate = spanned(found["pass_rate"], (found["low"], found["high"]), ".1%")
    return f"Pass rate corrected by {found['labels']:,} labelled texts: {rate}."
