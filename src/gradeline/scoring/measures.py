"""A run's own numbers, which the gate and the reports read."""

from collections.abc import Iterable, Mapping, Sequence
from math import ceil, sqrt
from statistics import fmean, stdev
from typing import Any

from gradeline.calls.prices import total
from gradeline.core.rows import Case, Grade, Output
from gradeline.gate.pairing import Grades, passes
from gradeline.stats.intervals import Z, clustered_wilson


def tally(cases: Iterable[Sequence[Grade]]) -> dict[str, Any]:
    """From each case's grades. Repeats of a case are one cluster in the interval."""
    cases = list(cases)
    clusters = [(sum(found), len(found)) for grades in cases if (found := passes(grades))]
    passed, graded = sum(hits for hits, _ in clusters), sum(n for _, n in clusters)
    low, high = clustered_wilson(clusters) if graded else (None, None)
    counts = {"passed": passed, "failed": graded - passed, "errors": sum(map(len, cases)) - graded}
    return {"pass_rate": passed / graded if graded else None, "low": low, "high": high, **counts}


def _score(grades: Grades) -> dict[str, Any]:
    each = [fmean(s) for own in grades.values() if (s := [grade.score for grade in own if grade.score is not None])]
    if len(each) < 2:
        return {"score": each[0] if each else None, "score_interval": None}
    mean, half = fmean(each), Z * stdev(each) / sqrt(len(each))
    return {"score": mean, "score_interval": [max(0.0, mean - half), min(100.0, mean + half)] if half else None}


def measure_grades(cases: Mapping[str, Case], grades: Grades) -> dict[str, Any]:
    by_tag: dict[str, list[Sequence[Grade]]] = {}
    for name, case in cases.items():
        for tag in case.tags:
            by_tag.setdefault(tag, []).append(grades[name])
    tags = {tag: tally(by_tag[tag]) for tag in sorted(by_tag)}
    return tally(grades.values()) | _score(grades) | {"cases": len(cases), "tags": tags}


def measure_outputs(outputs: Sequence[Output]) -> dict[str, Any]:
    """Cost and time are those of the original calls, so a replay gives the same figures."""
    calls = {output.key: output for output in outputs}.values()
    times = sorted(output.ms for output in calls if output.ms is not None)
    return {
        "cost_usd": total(output.cost_usd for output in calls),
        "latency_ms": times[(len(times) - 1) // 2] if times else None,
        "latency_p95_ms": times[ceil(0.95 * len(times)) - 1] if times else None,
        "tokens_in": total(output.tokens_in for output in calls),
        "tokens_out": total(output.tokens_out for output in calls),
        "oldest_output": min((output.at for output in calls if output.at), default=None),
    }
