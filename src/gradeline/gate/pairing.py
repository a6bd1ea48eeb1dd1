"""Which cases of two runs can be compared, and how their results differ."""

from collections.abc import Iterable, Mapping, Sequence
from math import sqrt
from statistics import fmean
from typing import NamedTuple

from gradeline.core.rows import Case, Grade
from gradeline.stats.intervals import Z

Grades = Mapping[str, Sequence[Grade]]


class Pairing(NamedTuple):
    paired: list[str]
    added: list[str]
    removed: list[str]
    edited: list[str]


def pair(before: Mapping[str, Case], after: Mapping[str, Case]) -> Pairing:
    """By id, while input and vars are unchanged."""
    pairing = Pairing([], [], [name for name in before if name not in after], [])
    for name, case in after.items():
        if (old := before.get(name)) is None:
            pairing.added.append(name)
        else:
            (pairing.paired if (old.input, old.vars) == (case.input, case.vars) else pairing.edited).append(name)
    return pairing


def passed(grade: Grade) -> int | None:
    """1 for a pass and 0 for a fail. An error is neither."""
    return None if grade.status == "error" else int(grade.status == "pass")


def passes(grades: Iterable[Grade]) -> list[int]:
    return [value for value in map(passed, grades) if value is not None]


def always(status: str, grades: Iterable[Grade]) -> bool:
    return all(grade.status == status for grade in grades)


def paired_change(before: Grades, after: Grades, changed: Iterable[str]) -> dict[str, float | None]:
    """The mean change in a case's pass rate, with a 95% interval. Cases outside `changed` count as no change."""
    changed = set(changed)
    rates = ((name, passes(grades), passes(after[name])) for name, grades in before.items())
    changes = [fmean(new) - fmean(old) if name in changed else 0.0 for name, old, new in rates if old and new]
    if not changes:
        return {"change": None, "low": None, "high": None}
    mean, n = fmean(changes), len(changes)
    if not changed:
        return {"change": mean, "low": None, "high": None}
    # Half a case each way (Agresti and Min), so that a few changes, or none, still leave an honest interval.
    centre = n * mean / (n + 2)
    half = Z * sqrt(sum(change**2 for change in changes) + 1 - (n + 2) * centre**2) / (n + 2)
    return {"change": mean, "low": max(-1.0, centre - half), "high": min(1.0, centre + half)}
