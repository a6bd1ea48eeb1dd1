"""Agreement between a judge and labels.

Every statistic is a ratio of sums over a confusion matrix. That makes a bootstrap cheap, and lets criteria be
combined by adding their sums, so that chance is reckoned within each: pooled levels would credit a judge that
only knows which criteria usually pass.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from gradeline.stats.intervals import wilson
from gradeline.stats.ratings import Estimate, Ratings

RESAMPLES = 1000
SHARES = ("agreement", "within_one", "tpr", "tnr")
Floats = NDArray[np.float64]
Sums = dict[str, Floats]  # for each statistic, numerators stacked on denominators


def _sums(tables: Floats, levels: Floats, ratings: Ratings) -> Sums:
    """`tables` is a stack of confusion matrices, labels by row."""
    n, by_label, by_judge = tables.sum((1, 2)), tables.sum(2), tables.sum(1)
    chance = by_label[:, :, None] * by_judge[:, None, :] / np.maximum(n, 1)[:, None, None]
    gap = levels[None, :] - levels[:, None]
    passing = levels >= ratings.pass_level
    direction = np.sign(gap)

    def total(counts: Floats, weights: NDArray[np.generic]) -> Floats:
        return np.asarray(np.einsum("bij,ij->b", counts, weights.astype(float)))

    def beyond_chance(cost: NDArray[np.generic]) -> tuple[Floats, ...]:
        return total(chance - tables, cost), total(chance, cost)

    sums = {
        "agreement": (total(tables, gap == 0), n),
        "within_one": (total(tables, abs(gap) <= 1), n),
        "kappa": beyond_chance(gap != 0),
        "weighted_kappa": beyond_chance((gap / ratings.span) ** 2),
        "tau_b": (
            (tables * (direction @ tables @ direction.T)).sum((1, 2)),
            n**2 - (by_label**2).sum(1),
            n**2 - (by_judge**2).sum(1),
        ),
        "lean": (total(tables, gap), n),
        "tpr": (total(tables, np.outer(passing, passing)), by_label[:, passing].sum(1)),
        "tnr": (total(tables, np.outer(~passing, ~passing)), by_label[:, ~passing].sum(1)),
    }
    return {name: np.stack(terms) for name, terms in sums.items()}


def _resampled_sums(ratings: Ratings, cases: int, resamples: int) -> Sums:
    """Entry 0 is the data itself. One seed for all criteria resamples the same cases in each."""
    levels, codes = np.unique(np.array([ratings.labels, ratings.judged], float), return_inverse=True)
    size = len(levels)
    cells, owners = codes[0] * size + codes[1], np.array(ratings.cases)
    random = np.random.RandomState(0)  # its stream, unlike a Generator's, is the same in every numpy
    tables = np.empty((resamples + 1, size * size))
    tables[0] = np.bincount(cells, minlength=size * size)
    for table in tables[1:]:
        picks = np.bincount(random.randint(cases, size=cases), minlength=cases)
        table[:] = np.bincount(cells, picks[owners], size * size)
    return _sums(tables.reshape(-1, size, size), levels, ratings)


def _estimate(name: str, terms: Floats) -> Estimate:
    denominators = np.sqrt(terms[1] * terms[-1])
    defined = denominators > 1e-9
    if not defined[0]:
        return Estimate(None)
    value, *resampled = (terms[0][defined] / denominators[defined]).tolist()
    low, high = np.quantile(resampled or [value], [0.025, 0.975]).tolist()
    if name in SHARES:
        # Near 0 and 1 a bootstrap is too sure of itself.
        floor, ceiling = wilson(value, float(denominators[0]))
        return Estimate(value, min(low, floor), max(high, ceiling))
    return Estimate(value, low, high) if high - low > 1e-9 else Estimate(value)


def agreement(criteria: Sequence[Ratings], resamples: int = RESAMPLES) -> list[dict[str, Estimate]]:
    """The statistics of each criterion, and last those of all together."""
    cases = 1 + max(max(ratings.cases) for ratings in criteria)
    each = [_resampled_sums(ratings, cases, resamples) for ratings in criteria]
    overall = {name: np.sum([sums[name] for sums in each], axis=0) for name in each[0]}
    return [{name: _estimate(name, terms) for name, terms in sums.items()} for sums in (*each, overall)]
