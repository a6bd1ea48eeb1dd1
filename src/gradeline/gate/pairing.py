"""Which cases of two runs can be compared, and how their pass rates differ."""

from collections.abc import Iterable, Mapping, Sequence
from math import sqrt
from statistics import fmean
from typing import NamedTuple

from gradeline.core.case import Case
from gradeline.core.gate import Change
from gradeline.stats.intervals import Z


class Pairing(NamedTuple):
    paired: list[str]
    added: list[str]
    removed: list[str]
    edited: list[str]


def pair(before: Mapping[str, Case], after: Mapping[str, Case]) -> Pairing:
    """Pairs cases by id, as long as their input, vars, user and state are unchanged."""
    pairing = Pairing(paired=[], added=[], removed=[case_id for case_id in before if case_id not in after], edited=[])
    for case_id, case in after.items():
        old = before.get(case_id)
        if old is None:
            pairing.added.append(case_id)
        elif old.question == case.question:
            pairing.paired.append(case_id)
        else:
            pairing.edited.append(case_id)
    return pairing


class PairedPasses(NamedTuple):
    """One case on both sides, with 1 for each pass and 0 for each fail."""

    cluster: int
    before: Sequence[int]
    after: Sequence[int]
    may_differ: bool = True  # False where both sides had the same inputs, so that any difference is chance


def paired_change(cases: Iterable[PairedPasses]) -> Change:
    """The mean change in a case's pass rate, with a 95% interval in which each cluster counts once."""
    graded = [case for case in cases if case.before and case.after]
    if not graded:
        return Change()
    changes: dict[int, list[float]] = {}
    for case in graded:
        changes.setdefault(case.cluster, []).append(fmean(case.after) - fmean(case.before) if case.may_differ else 0.0)
    mean, n = fmean(change for cluster in changes.values() for change in cluster), len(changes)
    mean = round(mean, 12)  # so that changes which cancel out give 0
    if not any(case.may_differ for case in graded):
        return Change(change=mean)
    # Half a cluster each way (Agresti and Min), so that a few changes, or none, still leave an honest interval.
    centre, mean_size = n * mean / (n + 2), len(graded) / n
    squares = sum(((sum(cluster) - len(cluster) * centre) / mean_size) ** 2 for cluster in changes.values())
    half = Z * sqrt(squares + 1 + 2 * centre**2) / (n + 2)
    return Change(change=mean, low=max(-1.0, centre - half), high=min(1.0, centre + half))
