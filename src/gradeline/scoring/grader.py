"""Turns an output into a grade."""

from collections.abc import Sequence

from msgspec import structs

from gradeline.calls.drivers import Driver, together
from gradeline.common.hashes import digest
from gradeline.core.case import Case
from gradeline.core.grade import Grade, Judgement, checks_status, overall_status
from gradeline.core.sample import OutputRow
from gradeline.scoring.checks import Checker
from gradeline.scoring.panel import Panel
from gradeline.scoring.scorer import Findings, Scorer


class Grader:
    def __init__(self, checker: Checker, panel: Panel) -> None:
        self.checker, self.panel = checker, panel
        self.scorers: Sequence[Scorer] = (checker, panel)

    def identity(self, case: Case) -> str:
        """A hash of everything that could give the same output of this case another grade."""
        rubric = self.panel.rubric_of(case)
        judging = (rubric, self.panel.identity) if rubric else None
        return digest(self.checker.identity(case), judging, case.expected)[:16]

    def grade(self, case: Case, output: OutputRow) -> Driver[Grade]:
        judgement = Judgement(score=None, criteria={})
        findings: list[Findings] = []
        if output.error:
            judgement.error = f"target: {output.error}"
        else:
            findings = yield from together([scorer.score(case, output) for scorer in self.scorers])
        checks = [result for found in findings for result in found.checks]
        judgement = next((found.judgement for found in findings if found.judgement), judgement)
        judgement.replies = [*(reply for found in findings for reply in found.replies), *judgement.replies]
        status = overall_status(checks_status(checks), judgement.judge_status)
        return Grade(case.id, output.sample, status, checks, self.identity(case), **structs.asdict(judgement))
