"""Measures of a ranking, as trec_eval defines them. `gains` holds what each rank earns, which is 0 for a miss."""

from collections.abc import Callable, Sequence
from math import log2


def recall(gains: Sequence[float], relevant: Sequence[float], top: int | None) -> float:
    return sum(gain > 0 for gain in gains[:top]) / len(relevant)


def precision(gains: Sequence[float], relevant: Sequence[float], top: int | None) -> float:
    """Ranks that were not filled count as misses."""
    return sum(gain > 0 for gain in gains[:top]) / max(top or len(gains), 1)


def reciprocal_rank(gains: Sequence[float], relevant: Sequence[float], top: int | None) -> float:
    return next((1 / rank for rank, gain in enumerate(gains[:top], 1) if gain > 0), 0.0)


def _discounted(gains: Sequence[float]) -> float:
    return sum(gain / log2(rank + 1) for rank, gain in enumerate(gains, 1))


def ndcg(gains: Sequence[float], relevant: Sequence[float], top: int | None) -> float:
    return _discounted(gains[:top]) / _discounted(sorted(relevant, reverse=True)[:top])


MEASURES: dict[str, Callable[[Sequence[float], Sequence[float], int | None], float]] = {
    "recall": recall,
    "precision": precision,
    "mrr": reciprocal_rank,
    "ndcg": ndcg,
}
