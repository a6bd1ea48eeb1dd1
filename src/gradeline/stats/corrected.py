"""Prediction-powered inference with power tuning, for a pass rate."""

from collections.abc import Sequence
from typing import NamedTuple

from gradeline.stats.intervals import wilson


class Corrected(NamedTuple):
    pass_rate: float
    low: float
    high: float
    effective_labels: float


def corrected_rate(drawn: Sequence[tuple[bool, bool]], judge_passes: int, total: int) -> Corrected:
    """`drawn` holds (person passes, judge passes) for a random pick of the `total` outputs that the judge graded."""
    n = len(drawn)
    judge_rate = judge_passes / total
    weight, _ = _regress({cell: drawn.count(cell) for cell in _CELLS})
    rate = weight * judge_rate + sum(person - weight * judge for person, judge in drawn) / n
    rate = min(1.0, max(0.0, rate))
    # Half a label in each cell, or a few labels that all agree would claim a perfect judge.
    slope, unexplained = _regress({cell: drawn.count(cell) + 0.5 for cell in _CELLS})
    effective = 1 / (unexplained / n + (1 - unexplained) / total) if weight and slope else float(n)
    return Corrected(rate, *wilson(rate, effective), effective)


class Unknown(NamedTuple):
    """A drawn output that a person skipped."""

    judge_passes: bool
    could_pass: bool


def corrected_rate_with_unknowns(
    drawn: Sequence[tuple[bool, bool]], unknown: Sequence[Unknown], judge_passes: int, total: int
) -> Corrected:
    """People skip the hard texts, so leaving those out would bias the rate. The interval covers any labels on them."""
    estimate = corrected_rate(drawn, judge_passes, total)
    worst = corrected_rate([*drawn, *((False, each.judge_passes) for each in unknown)], judge_passes, total)
    best = corrected_rate([*drawn, *((each.could_pass, each.judge_passes) for each in unknown)], judge_passes, total)
    return estimate._replace(low=min(estimate.low, worst.low), high=max(estimate.high, best.high))


_CELLS = [(person, judge) for person in (False, True) for judge in (False, True)]


def _regress(counts: dict[tuple[bool, bool], float]) -> tuple[float, float]:
    """The best weight for the judge's verdict, and the share of the people's variance that it leaves."""
    n = sum(counts.values())
    person, judge = (sum(count for cell, count in counts.items() if cell[side]) / n for side in (0, 1))
    covariance = counts[True, True] / n - person * judge
    if covariance <= 1e-12:
        return 0.0, 1.0
    weight = covariance / (judge * (1 - judge))
    return weight, 1 - weight * covariance / (person * (1 - person))
