"""What the gate asks of whatever takes its samples."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from gradeline.core.outcome import Fact, Outcome
from gradeline.gate.reading import ChangedReads
from gradeline.project.runs import Baseline


class Draw(NamedTuple):
    case_id: str
    sample: int


class Regrade(NamedTuple):
    """One of a case's outputs in the baseline, to be graded under its own sample number or a new one."""

    case_id: str
    position: int
    sample: int | None = None


class Skipped(NamedTuple):
    """Stands in for samples that could not be taken, since they need something of the baseline's."""

    cause: str


class Sampler(Protocol):
    taken: int

    def sample(self, old: Sequence[Draw], new: Sequence[Draw]) -> tuple[list[Outcome] | Skipped, list[Outcome]]:
        """Gets outputs from the baseline's target and from today's, and grades them all as today's are graded."""

    def try_alone(self, draw: Draw) -> Outcome:
        """Gets one output with no other call in flight, and does not grade it."""

    def regrade(self, wanted: Sequence[Regrade]) -> list[Outcome]:
        """Grades outputs of the baseline as today's are graded."""

    def grade_as_formerly(self, wanted: Sequence[Draw]) -> list[Outcome] | Skipped:
        """Grades outputs of the run by the baseline's checks and rubrics."""

    def rejudge(self, wanted: Sequence[tuple[int, int]]) -> list[frozenset[Fact] | None]:
        """Asks the judge again about each row of the run's calibration, under a new sample number."""


class RowSampler(Sampler, Protocol):
    """A sampler for a baseline on disk."""

    baseline: Baseline
    changed_reads: ChangedReads

    def why_no_old_side(self) -> str | None: ...
