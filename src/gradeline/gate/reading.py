"""The evidence that stands in the rows of a run and a baseline. Reading it makes no call."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec

from gradeline.core.case import Case
from gradeline.core.gate import GateResult
from gradeline.core.grade import Grade, pass_values
from gradeline.core.label import AnswerKey, Calibration
from gradeline.core.metrics import Inputs
from gradeline.core.outcome import Outcome, count, facts_in, requests_of
from gradeline.gate.evidence import CaseEdits, CaseEvidence, Comparison, LabelledEvidence, TagResults
from gradeline.gate.pairing import Pairing, pair
from gradeline.project.params import Gate
from gradeline.project.runs import Baseline, Run
from gradeline.stats.clusters import Clusters
from gradeline.suite import Suite

# Of the inputs that `generate` records. The others only say how many samples to draw, or change with the cases.
_TARGET_INPUTS = ("model", "prompt", "options", "code or endpoint", "version", "simulated user")
# An edited case has a new stored output as a matter of course. Fewer than these could not have tripped anyway.
_FEWEST_STORED_TO_TRIP = 5


def must_pass_results(tags: Sequence[str], run: Run) -> dict[str, TagResults]:
    results = {tag: TagResults([], []) for tag in tags}
    for case in run.cases.values() if tags else ():
        for tag in results.keys() & case.tags:
            statuses = {grade.status for grade in run.grades[case.id]}
            if "fail" in statuses:
                results[tag].failed.append(case.id)
            if "error" in statuses:
                results[tag].erred.append(case.id)
    return results


class ChangedReads(NamedTuple):
    """What own code read for the baseline, and has changed since."""

    of_target: list[str]
    of_grading: list[str]
    ignored: list[str]  # those that the params now take out, so that they made no new call

    @classmethod
    def recorded(cls, gate: GateResult, baseline: Baseline) -> "ChangedReads":
        names, acceptance = gate.changed_reads, baseline.acceptance
        of_target = [name for name in names if name in acceptance.target_reads]
        return cls(of_target, [name for name in names if name in acceptance.grading_reads], gate.ignored_changes)


def changed_reads(suite: Suite, baseline: Baseline) -> ChangedReads:
    target, grading = suite.caller.own_code("target").tracker, suite.caller.own_code("judge").tracker
    acceptance = baseline.acceptance
    target.record("", acceptance.target_reads)  # the verdict depends on their present values
    grading.record("", acceptance.grading_reads)
    ignored = [
        *target.changed_but_ignored(acceptance.target_reads),
        *grading.changed_but_ignored(acceptance.grading_reads),
    ]
    of_target, of_grading = target.changed(acceptance.target_reads), grading.changed(acceptance.grading_reads)
    return ChangedReads(list(of_target), list(of_grading), list(dict.fromkeys(ignored)))


def _mostly_passed(grades: Sequence[Grade]) -> bool:
    values = pass_values(grade.status for grade in grades)
    return 2 * sum(values) > len(values)


def _judge_in(inputs: Inputs) -> tuple[list[str], object]:
    """Its models and its options. The same model from another provider is the same judge."""
    models = [name.partition(":")[2] for name in str(inputs.get("judge")).split(", ")]
    return sorted(models), inputs.get("judge's options")


class _Reader:
    def __init__(self, suite: Suite, run: Run, baseline: Baseline, reads: ChangedReads) -> None:
        self.suite, self.run, self.baseline, self.reads = suite, run, baseline, reads
        self.pairing = pair(baseline.cases, run.cases)
        gate = baseline.acceptance.gate
        self.accepted_gate = None if gate is None else msgspec.convert(gate, Gate)
        self.must_pass = {*suite.params.gate.must_pass, *(self.accepted_gate.must_pass if self.accepted_gate else ())}
        self.clusters, self.edits = Clusters(), CaseEdits()

    def comparison(self) -> Comparison:
        run, baseline, pairing = self.run, self.baseline, self.pairing
        cases = [self._paired_case(case_id) for case_id in pairing.paired]
        target_changed = any(case.target_changed for case in cases) or self._target_changed()
        edited = [self._edited_case(case_id) for case_id in pairing.edited if target_changed]
        unpaired = edited + [self._unpaired_case(case_id) for case_id in pairing.added if target_changed]
        for case in (*cases, *unpaired):
            case.cluster = self.clusters.of(case.cluster)
        self._note_unpaired_edits(pairing)
        return Comparison(
            accepted=baseline.metrics,
            accepted_gate=self.accepted_gate,
            samples=baseline.acceptance.samples,
            pairing=pairing,
            cases=cases,
            target_changed=target_changed,
            judge_changed=self._judge_changed(),
            stored=run.metrics.generate.stored or baseline.metrics.generate.stored,
            is_own_code=run.metrics.generate.is_own_code,
            newcomers=[case for case in unpaired if 2 * count("pass", case.now) <= len(case.now)],
            edited=edited,
            ignored_changes=self.reads.ignored,
            edits=self.edits,
            labelled=list(self._labelled_evidence()),
            changed_reads=list(dict.fromkeys(self.reads.of_target + self.reads.of_grading)),
        )

    def _target_changed(self) -> bool:
        """Whether the target's recorded inputs differ, for when no paired case shows a change."""
        run, baseline = self.run, self.baseline
        old, new = baseline.metrics.generate.inputs, run.metrics.generate.inputs
        if self.reads.of_target or any(old.get(name) != new.get(name) for name in _TARGET_INPUTS):
            return True
        stored = self.pairing.edited if run.metrics.generate.stored else []
        new_outputs = sum(run.outputs[name][0].request != baseline.outputs[name][0].request for name in stored)
        return new_outputs >= _FEWEST_STORED_TO_TRIP

    def _judge_changed(self) -> bool:
        old, new = self.baseline.metrics.grade.inputs, self.run.metrics.grade.inputs
        has_own_judge = any(model.is_own_code for model in self.suite.judge_models())
        if has_own_judge and self.reads.of_grading:
            return True
        return _judge_in(old) != _judge_in(new)

    def _paired_case(self, case_id: str) -> CaseEvidence:
        suite, baseline = self.suite, self.baseline
        case, outputs, grades = self.run.cases[case_id], self.run.outputs[case_id], self.run.grades[case_id]
        old_outputs, old_grades = baseline.outputs[case_id], baseline.grades[case_id]
        target_changed = bool(self.reads.of_target) or outputs[0].request != old_outputs[0].request
        everything = list(map(Outcome.of, outputs, grades))
        new = everything if target_changed else [everything[at] for at in baseline.unaccepted(case_id, outputs)]
        accepted = list(map(Outcome.of, old_outputs, old_grades))
        grading_changed = self._grading_changed(case, grades, old_grades)
        if (grading_changed or self.must_pass) and _mostly_passed(old_grades):
            self._note_edits(baseline.cases[case_id], case, old_grades)
        return CaseEvidence(
            id=case_id,
            tags=case.tags,
            cluster=self.clusters.add_case(requests_of(outputs + old_outputs, grades + old_grades)),
            is_judged=suite.rubrics.has_one(case),
            target_changed=target_changed,
            is_tested=bool(new),
            grading_changed=grading_changed,
            now=new or everything,
            accepted=accepted,
            regraded=accepted,
            draws=baseline.draws(case_id),
        )

    def _unpaired_case(self, case_id: str) -> CaseEvidence:
        case, outputs, grades = self.run.cases[case_id], self.run.outputs[case_id], self.run.grades[case_id]
        return CaseEvidence(
            id=case_id,
            tags=case.tags,
            cluster=self.clusters.add_case(requests_of(outputs, grades)),
            is_judged=self.suite.rubrics.has_one(case),
            target_changed=True,
            is_tested=True,
            now=list(map(Outcome.of, outputs, grades)),
        )

    def _edited_case(self, case_id: str) -> CaseEvidence:
        evidence, old_grades = self._unpaired_case(case_id), self.baseline.grades[case_id]
        evidence.accepted = list(map(Outcome.of, self.baseline.outputs[case_id], old_grades))
        evidence.grading_changed = self._grading_changed(self.run.cases[case_id], self.run.grades[case_id], old_grades)
        return evidence

    def _grading_changed(self, case: Case, grades: Sequence[Grade], old_grades: Sequence[Grade]) -> bool:
        if grades[0].grader != old_grades[0].grader:
            return True
        return bool(
            self.reads.of_grading and (self.suite.rubrics.has_one(case) or self.suite.checker.runs_own_code(case))
        )

    def _note_unpaired_edits(self, pairing: Pairing) -> None:
        for case_id in pairing.removed + pairing.edited:
            if _mostly_passed(old_grades := self.baseline.grades[case_id]):
                case = self.run.cases.get(case_id)
                if case:
                    self.edits.edited.append(case_id)
                else:
                    self.edits.removed.append(case_id)
                self._note_edits(self.baseline.cases[case_id], case, old_grades)

    def _note_edits(self, old: Case, case: Case | None, old_grades: Sequence[Grade]) -> None:
        """For a case that the baseline passed. `case` is None if it has been removed."""
        if must_pass_tags := self.must_pass.intersection(old.tags):
            self.edits.must_pass.add(old.id)
        if case is None:
            return
        if not must_pass_tags.issubset(case.tags):
            self.edits.lost_must_pass_tag.append(case.id)
        rubric = self.suite.rubrics.of(case)
        names = {criterion.name for criterion in rubric.criteria} if rubric else set()
        old_names = {name for grade in old_grades for name in grade.criteria}
        # A case's own sentences are named by their place, so only their number can be compared.
        has_fewer = len(names) < len(old_names) if old.rubric else not old_names <= names
        if has_fewer:
            self.edits.lost_criterion.append(case.id)

    def _labelled_evidence(self) -> Iterator[LabelledEvidence]:
        earlier: dict[AnswerKey, list[Calibration]] = {}
        for row in self.baseline.calibration:
            earlier.setdefault(row.key, []).append(row)
        paired = set(self.pairing.paired)
        for position, row in enumerate(self.run.calibration):
            old_rows = earlier.get(row.key) if row.id in paired else None
            judge_code_changed = self.reads.of_grading and any(reply.read_set for reply in row.replies)
            if not old_rows or (old_rows[0].request == row.request and not judge_code_changed):
                continue
            rubric = self.suite.rubrics.of(self.run.cases[row.id])
            levels = {criterion.name: len(criterion.levels) for criterion in rubric.criteria} if rubric else {}
            said_every_time = frozenset.intersection(*(facts_in(old) or frozenset() for old in old_rows))
            steady = frozenset(fact for fact in said_every_time if fact.criterion in levels)
            yield LabelledEvidence(row.id, position, sum(levels.values()), steady, [facts_in(row)])


def read_comparison(suite: Suite, run: Run, baseline: Baseline, reads: ChangedReads) -> Comparison:
    return _Reader(suite, run, baseline, reads).comparison()
