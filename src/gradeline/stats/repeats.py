"""pass^k and pass@k, estimated without bias from more samples than k."""

from collections.abc import Callable, Mapping
from math import comb
from typing import NamedTuple


class Counts(NamedTuple):
    """The samples of one case."""

    passed: int
    graded: int


def chance_all_pass(counts: Counts, k: int) -> float:
    return comb(counts.passed, k) / comb(counts.graded, k)


def chance_any_passes(counts: Counts, k: int) -> float:
    return 1 - comb(counts.graded - counts.passed, k) / comb(counts.graded, k)


def mean_over_cases(chance: Callable[[Counts, int], float], cases: Mapping[Counts, int], k: int) -> tuple[float, int]:
    """The mean chance over the cases that have at least k graded samples, and their number."""
    usable = {counts: n for counts, n in cases.items() if counts.graded >= k}
    total = sum(usable.values())
    return sum(n * chance(counts, k) for counts, n in usable.items()) / total, total
