"""How far one variant is behind another, among several."""

from collections.abc import Sequence
from math import ceil
from statistics import NormalDist
from typing import NamedTuple

from gradeline.core.gate import Change
from gradeline.gate.pairing import PairedPasses, paired_change
from gradeline.stats.intervals import Z
from gradeline.stats.permutation import cluster_totals, permutation_test
from gradeline.stats.power import POWER

ALPHA = 0.05


class Gap(NamedTuple):
    change: Change
    is_worse: bool
    more_cases: int | None  # that would show a gap of this size 80% of the time, if it is not shown yet


def gap_to_best(cases: Sequence[PairedPasses], variants: int) -> Gap:
    """`before` is the best variant. Any could have come out best, so alpha is shared among all ordered pairs."""
    alpha = ALPHA / (variants * (variants - 1))
    change = paired_change(cases)
    assert change.change is not None and change.low is not None and change.high is not None
    p = permutation_test(cluster_totals((case.cluster, case.before, case.after) for case in cases)).lower
    is_worse = p <= alpha and change.high < 0
    if is_worse or not change.change:
        return Gap(change, is_worse, None)
    standard_error = (change.high - change.low) / (2 * Z)
    z = NormalDist().inv_cdf(1 - alpha) + NormalDist().inv_cdf(POWER)
    needed = len(cases) * (z * standard_error / change.change) ** 2
    return Gap(change, False, max(1, ceil(needed) - len(cases)))
