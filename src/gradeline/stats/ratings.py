"""Ratings, and how far raters agree among themselves."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple


class Estimate(NamedTuple):
    value: float | None
    low: float | None = None
    high: float | None = None


@dataclass
class Ratings:
    """One criterion: for each rated text, the number of its case, the label and the judge's level."""

    cases: Sequence[int]
    labels: Sequence[float]
    judged: Sequence[float]
    pass_level: float
    span: float  # top level less bottom level


def ordinal_alpha(units: Sequence[Sequence[int]]) -> float | None:
    """Krippendorff's alpha, from the levels that raters gave each text."""
    shared = [unit for unit in units if len(unit) > 1]
    levels = sorted({level for unit in shared for level in unit})
    if len(levels) < 2:
        return None
    import numpy as np
    from krippendorff import alpha

    counts = np.array([[unit.count(level) for level in levels] for unit in shared])
    return float(alpha(value_counts=counts, value_domain=levels, level_of_measurement="ordinal"))
