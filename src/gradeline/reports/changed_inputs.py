"""Which inputs differ between two runs, in words."""

from collections.abc import Iterator
from typing import NamedTuple

from gradeline.common.wording import code
from gradeline.core.metrics import Inputs, Metrics
from gradeline.project.runs import Baseline, Run
from gradeline.reports.figures import inputs_in_words

MOST_PARTS = 10


class ChangedInput(NamedTuple):
    name: str
    old: object
    new: object

    def in_words(self, name: str) -> str:
        if any(str(value).startswith("#") for value in (self.old, self.new)):
            return name  # only a hash is kept
        old, new = ("unset" if value is None else code(str(value)) for value in (self.old, self.new))
        return f"{name} ({old} to {new})"


def changed_inputs(before: Metrics, after: Metrics) -> list[ChangedInput]:
    """The inputs that differ, among those that both runs recorded."""
    old, new = (metrics.generate.inputs | metrics.grade.inputs for metrics in (before, after))
    changed = [ChangedInput(name, old[name], value) for name, value in new.items() if old.get(name, value) != value]
    served = {
        "served model": (before.generate.served_by, after.generate.served_by),
        "judge's served model": (before.grade.judge_served_by, after.grade.judge_served_by),
    }
    for name, (then, now) in served.items():
        if then and now and not set(now) <= set(then):
            changed.append(ChangedInput(name, ", ".join(then), ", ".join(now)))
    return changed


def changed_reads(before: Run, after: Run, *, has_gate: bool = True) -> list[str]:
    """What own code read in both runs, with different values."""
    if has_gate and isinstance(before, Baseline) and not isinstance(after, Baseline) and before.files is after.files:
        return after.gate.changed_reads  # the gate also saw those that this run's code no longer reads
    return [name for name, value in before.reads.items() if after.reads.get(name, value) != value]


def _parts_of(metrics: Metrics, name: str) -> Inputs | None:
    """None for a run of 0.1."""
    return (metrics.generate.input_parts | metrics.grade.input_parts).get(name)


def _changed_parts(old: Inputs, new: Inputs) -> Iterator[str]:
    for name in old | new:
        if old.get(name) != new.get(name):
            yield ChangedInput(name, old.get(name), new.get(name)).in_words(code(name))


def _in_words(change: ChangedInput, before: Metrics, after: Metrics) -> str:
    old, new = _parts_of(before, change.name), _parts_of(after, change.name)
    parts = [] if old is None or new is None else list(_changed_parts(old, new))
    if not parts:
        return change.in_words(change.name)
    rest = f" and {len(parts) - MOST_PARTS:,} more" if len(parts) > MOST_PARTS else ""
    return f"{change.name} {', '.join(parts[:MOST_PARTS])}{rest}"


def input_changes(before: Run, after: Run, *, has_gate: bool = True) -> list[str]:
    """Names each file and param that differs, with both of its values where they can be shown."""
    old, new = before.metrics, after.metrics
    changes = [_in_words(change, old, new) for change in changed_inputs(old, new)]
    reads = changed_reads(before, after, has_gate=has_gate)
    return [*changes, inputs_in_words(reads)] if reads else changes
