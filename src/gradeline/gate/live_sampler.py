"""Takes the samples that the gate asks for, and records each so that a teammate need not pay for it."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, cycle, islice
from typing import Self

from msgspec import structs

from gradeline.calls.drivers import Driver, without_calls
from gradeline.calls.health import RESUME
from gradeline.common.errors import CAUSES, UnfinishedError
from gradeline.common.hashes import digest
from gradeline.core.case import Case
from gradeline.core.gate import Recheck, RecheckKind
from gradeline.core.outcome import Fact, Outcome, facts_in
from gradeline.core.reply import Reply
from gradeline.core.sample import FIRST_TRY_SAMPLE, OutputRow
from gradeline.gate.old_side import OldSide
from gradeline.gate.reading import changed_reads
from gradeline.gate.sampler import Draw, Regrade, Skipped
from gradeline.project.runs import Baseline, GradedSample, Run
from gradeline.suite import Suite
from gradeline.trust.calibration import question_about

MOST_CONTROLS = 8


def outputs_to_regrade(suite: Suite, baseline: Baseline, wanted: Iterable[Regrade]) -> Iterator[tuple[Case, OutputRow]]:
    for case_id, position, sample in wanted:
        output = baseline.outputs[case_id][position]
        yield suite.cases[case_id], output if sample is None else structs.replace(output, sample=sample)


class LiveSampler:
    """Use it in a `with` block, which ends the old target's processes and removes its copy."""

    def __init__(self, suite: Suite, run: Run, baseline: Baseline, record: Callable[[Recheck], None]) -> None:
        self.suite, self.run, self.baseline = suite, run, baseline
        self.changed_reads = changed_reads(suite, baseline)
        self.old_side = OldSide(suite, baseline, self.changed_reads)
        self.taken = 0
        self._record = record
        suite.caller.may_batch = False  # a batch for each round of samples would take days

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.old_side.close()

    def why_no_old_side(self) -> str | None:
        return self.old_side.why_not()

    def sample(self, old: Sequence[Draw], new: Sequence[Draw]) -> tuple[list[Outcome] | Skipped, list[Outcome]]:
        """The old target has answered before the new one starts, since the two may share files, ports or a GPU."""
        made = self._old_outputs(old)
        old_outputs = [] if isinstance(made, Skipped) else made
        sampling = chain(map(without_calls, old_outputs), (self._new_output(draw) for draw in new))
        samples = self.suite.caller.run(map(self._graded, sampling), "Confirming", len(old_outputs) + len(new))
        outcomes, failures = list[Outcome](), list[Reply]()
        for position, (output, grade) in enumerate(samples):
            is_new = position >= len(old_outputs)
            replies = [*output.whole_replies(), *grade.replies]
            outcomes.append(self._keep("target" if is_new else "old", GradedSample(output, grade), replies))
            failures += [reply for reply in replies if is_new and reply.will_be_retried]
        self._stop_on_outage(failures)
        old_outcomes, new_outcomes = outcomes[: len(old_outputs)], outcomes[len(old_outputs) :]
        if isinstance(made, Skipped):
            return made, new_outcomes
        return old_outcomes, new_outcomes

    def try_alone(self, draw: Draw) -> Outcome:
        (output,) = self.suite.caller.run([self._new_output(draw)])
        self._stop_on_outage([reply for reply in output.replies if reply.will_be_retried])
        outcome = Outcome.of_ungraded(output)
        self._add(Recheck(*draw, "try", None, {}, output.whole_replies(), outcome))
        return outcome

    def regrade(self, wanted: Sequence[Regrade]) -> list[Outcome]:
        outputs = (without_calls(output) for _, output in outputs_to_regrade(self.suite, self.baseline, wanted))
        samples = self.suite.caller.run(map(self._graded, outputs), "Grading", len(wanted))
        return [self._keep("judge", sample, sample.grade.replies) for sample in samples]

    def grade_as_formerly(self, wanted: Sequence[Draw]) -> list[Outcome] | Skipped:
        try:
            grader = self.old_side.former_grader(dict.fromkeys(draw.case_id for draw in wanted))
        except CAUSES as cause:
            return self._skip(cause)

        def graded(draw: Draw) -> Driver[GradedSample]:
            output = self.run.outputs[draw.case_id][draw.sample]
            return GradedSample(output, (yield from grader.grade(self.baseline.cases[draw.case_id], output)))

        samples = self.suite.caller.run(map(graded, wanted), "Grading", len(wanted))
        return [self._keep("former", sample, sample.grade.replies) for sample in samples]

    def rejudge(self, wanted: Sequence[tuple[int, int]]) -> list[frozenset[Fact] | None]:
        rows = [(self.run.calibration[position], sample) for position, sample in wanted]
        questions = [question_about(self.suite, row.id, row.answer, sample) for row, sample in rows]
        said = []
        for (row, sample), judgement in zip(rows, self.suite.judge(questions), strict=True):
            facts = facts_in(judgement)
            said.append(facts)
            in_order = None if facts is None else sorted(facts)
            self._add(Recheck(row.id, sample, "label", None, judgement.levels, judgement.replies, facts=in_order))
        return said

    def _series(self, case_id: str) -> str:
        """Names what is compared. Samples that were taken for another comparison are not fresh for this one."""
        outputs = [*self.baseline.outputs.get(case_id, ()), *self.run.outputs[case_id]]
        return digest([(reply.key, reply.checksum) for output in outputs for reply in output.replies])

    def _new_output(self, draw: Draw) -> Driver[OutputRow]:
        return self.suite.target.sample(self.suite.cases[draw.case_id], draw.sample, self._series(draw.case_id))

    def _old_outputs(self, draws: Sequence[Draw]) -> list[OutputRow] | Skipped:
        wanted = [(self.suite.cases[case_id], sample, f"old {self._series(case_id)}") for case_id, sample in draws]
        try:
            return self.old_side.generate(wanted) if wanted else []
        except UnfinishedError:
            raise
        except CAUSES as cause:
            return self._skip(cause)

    def _graded(self, sampling: Driver[OutputRow]) -> Driver[GradedSample]:
        output = yield from sampling
        return GradedSample(output, (yield from self.suite.grader.grade(self.suite.cases[output.id], output)))

    def _stop_on_outage(self, failures: list[Reply]) -> None:
        """Stops the run if cases that worked in it now fail too, since the errors then say nothing of their cases."""
        if not failures:
            return
        worked = (case_id for case_id, grades in self.run.grades.items() if grades[0].status != "error")
        controls, keys = list(islice(worked, MOST_CONTROLS)), [reply.key for reply in failures]
        for case_id in islice(cycle(controls), MOST_CONTROLS):
            # Random, so that neither the output nor its judgement is replayed.
            sample = FIRST_TRY_SAMPLE + int.from_bytes(os.urandom(4))
            ((output, grade),) = self.suite.caller.run([self._graded(self._new_output(Draw(case_id, sample)))])
            if not any(reply.will_be_retried for reply in (*output.replies, *grade.replies)):
                return
            keys += [reply.key for reply in output.replies]
            if Outcome.of(output, grade).timed_out and case_id != controls[0]:
                break
        if controls:
            self.suite.caller.cache.forget_failures(keys)
            cause = failures[0].error
            raise UnfinishedError(f"Cases that worked in this run now fail ({cause}), so none is confirmed. {RESUME}")

    def _keep(self, kind: RecheckKind, sample: GradedSample, replies: list[Reply]) -> Outcome:
        grade, outcome = sample.grade, Outcome.of(*sample)
        recheck = Recheck(grade.id, grade.sample, kind, grade.status, grade.levels, replies, outcome)
        if kind in ("target", "old"):
            recheck.answer, recheck.reasons = sample.output.answer, grade.reasons()
        self._add(recheck)
        return outcome

    def _add(self, recheck: Recheck) -> None:
        self.taken += 1
        self._record(recheck)

    def _skip(self, error: Exception) -> Skipped:
        cause = self.old_side.describe(error)
        self._record(Recheck("", 0, "skipped", None, {}, [], cause=cause))
        return Skipped(cause)
