"""Evidence that a case got worse, from pairs of fresh samples: one of the old target and one of the new.

If the case is no worse, a pair that differs favours the old side at most half of the time. So a bet on that cannot
expect to gain, and by Ville's inequality its stake ever grows 1/alpha times with a chance of at most alpha. That holds
whenever sampling stops, and for whatever reason.
"""

from collections.abc import Sequence
from math import exp, lgamma, log
from statistics import fmean

# The stake is split between three bets, each of which risks this share of its money on every pair.
RISKS = (0.4, 0.7, 0.96)
LARGEST_LOG = 100.0  # far beyond any threshold, and short of an overflow


def gain(worse: int, better: int) -> float:
    """What a stake of 1 has become, after so many pairs in which the new side did worse and better."""
    return fmean((1 + risk) ** worse * (1 - risk) ** better for risk in RISKS)


def pooled_gain(gains: Sequence[float], independent_gains: Sequence[float]) -> float:
    """Half of the stake is spread over the cases. The other half bets that several of them got worse together."""
    together = sum(log((1 + each) / 2) for each in independent_gains)
    return (fmean(gains) + exp(min(together, LARGEST_LOG))) / 2


def gain_to_name(cases: int, alpha: float) -> float:
    """The gain at which one of so many cases brings the pooled gain to 1/alpha by itself."""
    return 2 * cases / alpha


# What follows only decides where samples are spent. It is no evidence, and cannot cause a false alarm.
RATES_BEFORE_A_FALL, RATES_AFTER_A_FALL = (0.99, 0.99, 0.9), (0.02, 0.2, 0.5)
UNCHANGED_PRIOR = 0.7  # both parameters of a beta distribution


def _log_beta(a: float, b: float) -> float:
    return lgamma(a) + lgamma(b) - lgamma(a + b)


def _chance(rates: Sequence[float], passes: int, fails: int) -> float:
    return fmean(rate**passes * (1 - rate) ** fails for rate in rates)


def odds_of_fall(old_passes: int, old_fails: int, new_passes: int, new_fails: int) -> float:
    """How many times likelier these samples are if a good case fell, than if it has one pass rate on both sides."""
    fell = _chance(RATES_BEFORE_A_FALL, old_passes, old_fails) * _chance(RATES_AFTER_A_FALL, new_passes, new_fails)
    passes, fails = UNCHANGED_PRIOR + old_passes + new_passes, UNCHANGED_PRIOR + old_fails + new_fails
    return fell / exp(_log_beta(passes, fails) - _log_beta(UNCHANGED_PRIOR, UNCHANGED_PRIOR))
