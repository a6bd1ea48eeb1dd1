"""Gives the gate the samples that `rechecks.jsonl` records, so that a verdict can be reached again with no call."""

from collections.abc import Sequence

from gradeline.common.errors import GradelineError
from gradeline.core.gate import Recheck, RecheckKind
from gradeline.core.outcome import Fact, Outcome
from gradeline.gate.reading import ChangedReads
from gradeline.gate.sampler import Draw, Regrade, Skipped
from gradeline.project import layout
from gradeline.project.runs import Baseline, Run


class RecordedSampler:
    """The gate asks for samples in the order in which it first did, so the rows are read in turn."""

    def __init__(self, run: Run, baseline: Baseline) -> None:
        self.run, self.baseline = run, baseline
        # Variables and packages differ in a clone, so what depends on them is taken from the record.
        self.changed_reads = ChangedReads.recorded(run.gate, baseline)
        self.taken = 0
        self._rows = run.files.rows(layout.RECHECKS, Recheck)
        self._upcoming = next(self._rows, None)

    def why_no_old_side(self) -> str | None:
        return self.run.gate.no_old_side

    def sample(self, old: Sequence[Draw], new: Sequence[Draw]) -> tuple[list[Outcome] | Skipped, list[Outcome]]:
        skipped = self._skipped() if old else None
        return skipped or self._outcomes("old", old), self._outcomes("target", new)

    def try_alone(self, draw: Draw) -> Outcome:
        return self._outcomes("try", [draw])[0]

    def regrade(self, wanted: Sequence[Regrade]) -> list[Outcome]:
        return self._outcomes("judge", wanted)

    def grade_as_formerly(self, wanted: Sequence[Draw]) -> list[Outcome] | Skipped:
        return self._skipped() or self._outcomes("former", wanted)

    def rejudge(self, wanted: Sequence[tuple[int, int]]) -> list[frozenset[Fact] | None]:
        rows = [self._take("label", self.run.calibration[position].id) for position, _ in wanted]
        return [None if row.facts is None else frozenset(row.facts) for row in rows]

    def _skipped(self) -> Skipped | None:
        row = self._upcoming
        if row is None or row.kind != "skipped":
            return None
        self._upcoming = next(self._rows, None)
        return Skipped(row.cause)

    def _outcomes(self, kind: RecheckKind, wanted: Sequence[Draw | Regrade]) -> list[Outcome]:
        return [self._take(kind, each.case_id).outcome or Outcome("error") for each in wanted]

    def _take(self, kind: RecheckKind, case_id: str) -> Recheck:
        row, self._upcoming = self._upcoming, next(self._rows, None)
        if row is None or (row.kind, row.id) != (kind, case_id):
            raise GradelineError(
                f"{layout.RECHECKS} lacks a sample of '{case_id}' that the verdict needs. Run `dvc repro --force`."
            )
        self.taken += 1
        return row
