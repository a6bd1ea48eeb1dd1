"""95% intervals for shares."""

from collections.abc import Sequence
from math import sqrt

Z = 1.959963984540054
Interval = tuple[float, float]


def wilson(share: float, n: float) -> Interval:
    spread = Z * Z / n
    centre = (share + spread / 2) / (1 + spread)
    half = Z * sqrt(share * (1 - share) / n + spread / (4 * n)) / (1 + spread)
    low = 0.0 if share == 0 else centre - half
    high = 1.0 if share == 1 else centre + half
    return low, high


def clustered_wilson(clusters: Sequence[tuple[int, int]]) -> Interval:
    """For (hits, tries) of each cluster. Tries of one cluster count for as much as they really add."""
    tries = sum(n for _, n in clusters)
    share = sum(hits for hits, _ in clusters) / tries
    variance = sum((hits - share * n) ** 2 for hits, n in clusters) / tries**2
    effective = min(tries, share * (1 - share) / variance) if variance else len(clusters)
    return wilson(share, effective)
