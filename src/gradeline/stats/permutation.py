"""The exact permutation test within cases.

If nothing changed, a case's new samples are as likely to be any of its samples as the ones that they are. The
statistic is the sum of the new samples. With one sample a side this is the sign test, or McNemar's.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from math import comb, gcd, sqrt
from typing import NamedTuple

Samples = tuple[Sequence[int], Sequence[int]]  # one case: before, after
Values = Sequence[int | None]  # None where a sample has no value
SMALLEST_P = 1e-12  # below this, the transform's rounding would show


class Tails(NamedTuple):
    lower: float
    upper: float

    @property
    def two_sided(self) -> float:
        return min(1.0, 2 * min(self))


def cluster_totals(cases: Iterable[tuple[Hashable, Values, Values]]) -> Iterator[Samples]:
    """Makes one case of each cluster, by adding up its cases sample by sample. Takes (cluster, before, after).

    A case that has no value on one side is left out, and so is a sample in which a case of the cluster has none.
    """
    clusters: dict[Hashable, list[tuple[Values, Values]]] = {}
    for cluster, before, after in cases:
        if before.count(None) < len(before) and after.count(None) < len(after):
            clusters.setdefault(cluster, []).append((before, after))
    for members in clusters.values():
        yield _totals([before for before, _ in members]), _totals([after for _, after in members])


def _totals(cases: Sequence[Values]) -> list[int]:
    if len(cases) == 1:  # as nearly all are
        return [value for value in cases[0] if value is not None]
    return [sum(value or 0 for value in sample) for sample in zip(*cases, strict=False) if None not in sample]


def _subset_sums(values: Sequence[int], size: int) -> dict[int, float]:
    """The distribution of the sum of `size` values picked without replacement."""
    ways: list[Counter[int]] = [Counter({0: 1}), *(Counter() for _ in range(size))]
    for value in values:
        for picked in range(size, 0, -1):
            for total, count in ways[picked - 1].items():
                ways[picked][total + value] += count
    return {total: count / comb(len(values), size) for total, count in ways[size].items()}


def permutation_test(cases: Iterable[Samples]) -> Tails:
    """The chances of new samples at most, and at least, as high as these."""
    shapes: Counter[tuple[tuple[int, ...], int]] = Counter()
    observed = 0
    for before, after in cases:
        pooled = sorted((*before, *after))
        if before and after and pooled[0] != pooled[-1]:
            shapes[tuple(value - pooled[0] for value in pooled), len(after)] += 1
            observed += sum(after) - len(after) * pooled[0]
    if not shapes:
        return Tails(1.0, 1.0)
    step = gcd(*(value for values, _ in shapes for value in values))
    parts = [(_subset_sums([v // step for v in values], size), count) for (values, size), count in shapes.items()]
    return _tails_of_sum(parts, observed // step)


def _tails_of_sum(parts: list[tuple[dict[int, float], int]], observed: int) -> Tails:
    import numpy as np

    mean = sum(count * total * chance for part, count in parts for total, chance in part.items())
    # By Hoeffding's bound, less than 1e-15 of the sum's mass lies outside this window.
    reach = 4.2 * sqrt(sum(count * (max(part) - min(part)) ** 2 for part, count in parts))
    width = 1 << int(2 * reach + 2).bit_length()
    spectrum = np.ones(width // 2 + 1, complex)
    for part, count in parts:
        wrapped = np.bincount(np.array(list(part)) % width, list(part.values()), width)
        spectrum *= np.fft.rfft(wrapped) ** count
    totals = np.arange(width) + round(mean) - width // 2
    chances = np.fft.irfft(spectrum, width)[totals % width]
    lower, upper = (float(chances[side].sum()) for side in (totals <= observed, totals >= observed))
    return Tails(*(min(1.0, max(SMALLEST_P, round(tail, 12))) for tail in (lower, upper)))
