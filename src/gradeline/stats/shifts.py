"""The size of a paired shift."""

from collections.abc import Sequence
from math import sqrt
from statistics import NormalDist, fmean, stdev

from gradeline.stats.intervals import wilson
from gradeline.stats.power import POWER


def mean_shift(changes: Sequence[float], step: float) -> tuple[float, float, float]:
    """The mean, with its 95% t interval. Where all changes are alike, as many as could be unseen move by `step`."""
    if len(set(changes)) == 1:
        half = step * wilson(0, len(changes))[1]
        return changes[0], changes[0] - half, changes[0] + half
    from scipy.special import stdtrit

    mean = fmean(changes)
    half = float(stdtrit(len(changes) - 1, 0.975)) * stdev(changes) / sqrt(len(changes))
    return mean, mean - half, mean + half


def detectable_shift(noise: Sequence[float], step: float, alpha: float) -> float | None:
    """The smallest mean shift, made of moves of `step`, that a probe shows 80% of the time at two-sided alpha.

    `noise` holds each text's change when it was judged again unaltered. A normal approximation.
    """
    z_alpha, z_power = NormalDist().inv_cdf(1 - alpha / 2), NormalDist().inv_cdf(POWER)
    # Of an altered score less the mean of two unaltered ones, summed over the texts.
    variance = 0.75 * sum(change**2 for change in noise)
    for moved in range(1, len(noise) + 1):
        critical = z_alpha * sqrt(variance + moved * step**2 / 2)
        if moved * step - critical >= z_power * sqrt(variance):
            return moved * step / len(noise)
    return None
