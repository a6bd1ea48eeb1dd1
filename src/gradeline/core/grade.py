"""What checks and judges found in an output."""

from collections.abc import Iterable
from typing import Literal

from msgspec import UNSET, Struct, UnsetType

from gradeline.core.reply import Reply
from gradeline.core.row import Row

Status = Literal["pass", "fail", "error"]


class CheckResult(Struct, omit_defaults=True):
    type: str
    status: Status
    reason: str = ""
    name: str = ""  # the type, unless the check was given a name
    score: float | None = None
    found: str = ""  # what a check that passed saw, such as a figure and its budget

    def __post_init__(self) -> None:
        self.name = self.name or self.type


class Claim(Struct):
    claim: str
    support: str  # the judge's quote from the context
    supported: bool  # as code found it


class Score(Struct):
    """A judge's finding on one criterion."""

    level: int
    passed: bool
    evidence: str
    quote_found: bool
    reason: str
    claims: list[Claim] | UnsetType = UNSET


class Judgement(Row, kw_only=True):
    """What the judge, or the panel, made of one answer."""

    score: float | None
    criteria: dict[str, Score]
    error: str | None = None
    votes: dict[str, dict[str, int] | None] = {}  # a panel's levels by member; None where a member erred
    request: str = ""  # the same for every sample of the same question to the same judge
    replies: list[Reply] = []

    @property
    def levels(self) -> dict[str, int]:
        return {name: score.level for name, score in self.criteria.items()}

    @property
    def judge_status(self) -> Status:
        if self.error:
            return "error"
        return "pass" if all(score.passed for score in self.criteria.values()) else "fail"


class Grade(Judgement):
    """The result of one sample: its checks, and its judgement if the case has a rubric."""

    id: str
    sample: int
    status: Status
    checks: list[CheckResult]
    grader: str  # changes with the case's checks, its rubric and the judge

    def reasons(self) -> list[str]:
        """Says why the sample did not pass."""
        reasons = [f"{check.name}: {check.reason}" for check in self.checks if check.status != "pass"]
        for name, score in self.criteria.items():
            if not score.passed:
                reasons.append(f"{name}: level {score.level}. {score.reason}".strip())
        if self.error:
            reasons.append(self.error)
        return reasons


def checks_status(checks: Iterable[CheckResult]) -> Status:
    statuses = {check.status for check in checks}
    if "fail" in statuses:
        return "fail"
    return "error" if "error" in statuses else "pass"


def overall_status(of_checks: Status, of_judge: Status) -> Status:
    """A failed check decides even if the judge erred. Otherwise any error leaves the sample ungraded."""
    return of_judge if of_checks == "pass" else of_checks


def pass_values(statuses: Iterable[Status]) -> list[int]:
    """1 for each pass and 0 for each fail. An error is neither, and is left out."""
    return [int(status == "pass") for status in statuses if status != "error"]
