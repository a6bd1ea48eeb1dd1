"""Takes the samples that the gate asks for, and records each so that a teammate need not pay for it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec import structs

from gradeline.core.case import Case
from gradeline.core.gate import Recheck
from gradeline.core.sample import OutputRow
from gradeline.gate.evidence import Fact, Outcome, facts_in
from gradeline.project.runs import Baseline, Run
from gradeline.suite import Suite
from gradeline.trust.calibration import question_about


class Regrade(NamedTuple):
    """One of a case's outputs in the baseline, to be graded under its own sample number or a new one."""

    case_id: str
    position: int
    sample: int | None = None


def outputs_to_regrade(suite: Suite, baseline: Baseline, wanted: Iterable[Regrade]) -> Iterator[tuple[Case, OutputRow]]:
    for case_id, position, sample in wanted:
        output = baseline.outputs[case_id][position]
        yield suite.cases[case_id], output if sample is None else structs.replace(output, sample=sample)


class Sampler:
    def __init__(self, suite: Suite, run: Run, baseline: Baseline, record: Callable[[Recheck], None]) -> None:
        self.suite, self.run, self.baseline = suite, run, baseline
        self._record = record
        self.taken = 0
        suite.caller.may_batch = False  # a batch for each round of samples would take days

    def sample_target(self, wanted: Sequence[tuple[str, int]]) -> list[Outcome]:
        """Gets and grades a new output for each case and sample number."""
        cases = [self.suite.cases[case_id] for case_id, _ in wanted]
        outputs = list(self.suite.generate(zip(cases, (sample for _, sample in wanted), strict=True)))
        grades = list(self.suite.grade(zip(cases, outputs, strict=True)))
        for output, grade in zip(outputs, grades, strict=True):
            replies = [*output.whole_replies(), *grade.replies]
            self._keep(Recheck(grade.id, grade.sample, "target", grade.status, grade.levels, replies))
        return [Outcome.of(grade) for grade in grades]

    def regrade(self, wanted: Sequence[Regrade]) -> list[Outcome]:
        """Grades outputs of the baseline as today's are graded."""
        outcomes = []
        for grade in self.suite.grade(outputs_to_regrade(self.suite, self.baseline, wanted), len(wanted)):
            self._keep(Recheck(grade.id, grade.sample, "judge", grade.status, grade.levels, grade.replies))
            outcomes.append(Outcome.of(grade))
        return outcomes

    def rejudge(self, wanted: Sequence[tuple[int, int]]) -> list[frozenset[Fact] | None]:
        """Asks the judge again about each row of the run's calibration, under a new sample number."""
        rows = [(self.run.calibration[position], sample) for position, sample in wanted]
        questions = [question_about(self.suite, row.id, row.answer, sample) for row, sample in rows]
        judgements = list(self.suite.judge(questions))
        for (row, sample), judgement in zip(rows, judgements, strict=True):
            self._keep(Recheck(row.id, sample, "label", None, judgement.levels, judgement.replies))
        return [facts_in(judgement) for judgement in judgements]

    def _keep(self, recheck: Recheck) -> None:
        self.taken += 1
        self._record(recheck)
