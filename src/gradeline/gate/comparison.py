"""What the gate's tests work on: the run, the baseline, and the baseline's outputs under today's grading."""

from collections.abc import Sequence
from functools import cached_property

from gradeline.core.rows import Calibration, Grade, Output, Recheck, RecheckKind, by_case
from gradeline.gate.pairing import Grades, pair
from gradeline.project.runs import Baseline, Run
from gradeline.suite import Suite
from gradeline.trust.calibration import Text

# Shares of gate.alpha. A test that does not apply to this change leaves its share to the others.
SHARES = {"overall": 4.0, "cases": 4.0, "tags": 1.0, "score": 1.0, "judge": 1.0, "judge_cases": 1.0, "labelled": 1.0}


class Comparison:
    def __init__(self, suite: Suite, run: Run, baseline: Baseline) -> None:
        self.suite, self.run, self.baseline = suite, run, baseline
        self.samples = baseline.acceptance.samples
        self.pairing = pair(baseline.cases, run.cases)
        paired = self.pairing.paired
        self.regraded = [name for name in paired if run.grades[name][0].grader != baseline.grades[name][0].grader]
        # A case that put the baseline's own question to the baseline's own target has nothing to be tested for.
        self.moved = [name for name in paired if run.outputs[name][0].request != baseline.outputs[name][0].request]
        self.rechecks: list[Recheck] = []

    @cached_property
    def today(self) -> Grades:
        """The grades of the baseline's outputs, by today's judge, rubrics and checks."""
        outputs = [output for name in self.regraded for output in self.baseline.outputs[name]]
        again = by_case(self.grade(outputs, "judge"))
        return {name: again.get(name) or self.baseline.grades[name] for name in self.pairing.paired}

    @cached_property
    def stored(self) -> bool:
        """Whether either side has stored outputs, which cannot be sampled again."""
        return any(run.metrics["generate"]["stored"] for run in (self.run, self.baseline))

    @cached_property
    def before(self) -> Grades:
        """Samples that are independent of each other: a stored output is one sample, however often it is judged."""
        once = self.baseline.metrics["generate"]["stored"]
        return {name: grades[:1] for name, grades in self.today.items()} if once else self.today

    @cached_property
    def tags(self) -> dict[str, list[str]]:
        """The moved cases of each tag, where that is not just all of them."""
        members: dict[str, list[str]] = {}
        for name in self.moved:
            for tag in self.run.cases[name].tags:
                members.setdefault(tag, []).append(name)
        return {tag: names for tag, names in members.items() if 1 < len(names) < len(self.moved)}

    @cached_property
    def rejudged(self) -> dict[Text, tuple[list[Calibration], Calibration]]:
        """The labelled texts that today's judge was asked about anew, each with the baseline's judgements."""
        earlier: dict[Text, list[Calibration]] = {}
        for row in self.baseline.calibration:
            earlier.setdefault((row.id, row.output), []).append(row)
        paired = set(self.pairing.paired)
        both = (((row.id, row.output), row) for row in self.run.calibration if row.id in paired)
        return {text: (old, row) for text, row in both if (old := earlier.get(text)) and old[0].request != row.request}

    def alpha(self, test: str) -> float:
        return self.suite.params.gate.alpha * SHARES[test] / sum(SHARES[name] for name in {test, *self._applying})

    @cached_property
    def _applying(self) -> list[str]:
        """Decided by the inputs alone, never by the results, or the shares would not bound false alarms."""
        rubrics, cases = self.suite.rubrics, self.run.cases
        judged = any(rubrics.of(cases[name]) for name in self.regraded)
        applies = {
            "overall": True,
            "cases": not self.stored,
            "tags": bool(self.tags),
            "score": any(rubrics.of(cases[name]) for name in self.moved),
            "judge": judged,
            "judge_cases": judged,
            "labelled": bool(self.rejudged),
        }
        return [name for name, does in applies.items() if does]

    def grade(self, outputs: Sequence[Output], kind: RecheckKind) -> list[Grade]:
        """Grades outputs that are no part of the run, and records them so that a teammate need not pay for them."""
        grades = self.suite.grade(outputs)
        for output, grade in zip(outputs, grades, strict=True):
            replies = [output.bare(), *grade.replies] if kind == "target" and output.key else grade.replies
            self.rechecks.append(Recheck(grade.id, grade.sample, kind, grade.status, grade.levels, replies))
        return grades
