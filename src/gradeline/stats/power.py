"""How much evidence the gate needs, and how small a drop it can see."""

from collections.abc import Sequence
from functools import cache
from math import comb, sqrt
from statistics import NormalDist

POWER = 0.8


def chance_of_streak(steady: int, streak: int, stray_passes: int = 0) -> float:
    """The highest chance, at any pass rate, that an unchanged case passes `steady` times, then fails `streak` times.

    `stray_passes` is how many passes fall among those failures.
    """
    passes = steady + stray_passes
    worst = passes / (passes + streak)
    return comb(streak - 1 + stray_passes, stray_passes) * worst**passes * (1 - worst) ** streak


@cache
def streak_needed(cases: int, steady: int, alpha: float, stray_passes: int = 0) -> int:
    """Failures that any of so many unchanged cases reaches with a chance of at most alpha."""
    streak = 1
    while cases * chance_of_streak(steady, streak, stray_passes) > alpha:
        streak += 1
    return streak


def detectable_drop(rates: Sequence[float], noise: float, before: int, after: int, alpha: float) -> float | None:
    """The smallest drop in pass rate, spread over the cases, that the permutation test catches 80% of the time.

    `noise` is the sum of p(1 - p) over the cases; `before` and `after` are samples a case. A normal approximation.
    """
    z_alpha, z_power = NormalDist().inv_cdf(1 - alpha), NormalDist().inv_cdf(POWER)
    passes, pooled, per_sample = sum(rates), before + after, 1 / before + 1 / after
    squares = max(0.0, passes - noise)
    for lost in (thousandths / 1000 for thousandths in range(1, 1001)):
        kept = 1 - lost
        noise_after = kept * passes - kept**2 * squares
        across = passes + kept * passes - 2 * kept * squares
        pairs = before * (before - 1) * noise + after * (after - 1) * noise_after + before * after * across
        critical = z_alpha * sqrt(per_sample * pairs / (pooled * (pooled - 1))) + per_sample / 2
        if lost * passes - critical >= z_power * sqrt(noise / before + noise_after / after):
            return lost * passes / len(rates)
    return None
