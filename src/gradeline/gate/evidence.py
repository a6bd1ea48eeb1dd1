"""All that the gate decides from. These records hold no text, so they stay small at any size of suite."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from msgspec import Struct

from gradeline.core.grade import Grade, Judgement, Status, checks_status, pass_values
from gradeline.core.metrics import Metrics
from gradeline.gate.pairing import Pairing
from gradeline.project.params import Gate


class Outcome(Struct, frozen=True, gc=False):
    """How one sample was graded."""

    status: Status
    score: float | None
    of_checks: Status
    of_judge: Status
    judge_replies: str  # tells one judgement from another; "" if there was none

    @classmethod
    def of(cls, grade: Grade) -> "Outcome":
        replies = "".join(reply.checksum for reply in grade.replies)
        return cls(grade.status, grade.score, checks_status(grade.checks), grade.judge_status, replies)


def passes(outcomes: Iterable[Outcome]) -> list[int]:
    return pass_values(outcome.status for outcome in outcomes)


def always(status: Status, outcomes: Iterable[Outcome]) -> bool:
    return all(outcome.status == status for outcome in outcomes)


class CaseEvidence(Struct, kw_only=True):
    """One case that both the run and the baseline have."""

    id: str
    tags: list[str]
    cluster: str  # cases that put the same request to the target share their calls, and so their luck
    is_judged: bool
    target_changed: bool  # whether the target, or what it is asked, differs from the baseline's
    grading_changed: bool
    now: list[Outcome]
    accepted: list[Outcome]  # the baseline's samples, as they were graded then
    regraded: list[Outcome]  # the same samples under today's grading
    draws: int  # how many of those are separate draws; a stored output may have been judged several times
    resampled: list[Outcome] = []  # further samples of today's target
    rejudged: list[Outcome] = []  # the baseline's outputs, in turn, put to today's judge yet again

    @property
    def before(self) -> list[Outcome]:
        """What today's samples are compared with."""
        return self.regraded[: self.draws]


class Fact(NamedTuple):
    """Something that a judge said of a labelled answer: a level, or that its quote was found."""

    criterion: str
    what: Literal["level", "quote"]
    value: int


def facts_in(judgement: Judgement) -> frozenset[Fact] | None:
    """None if the judge erred, since an error says nothing of how it grades."""
    if judgement.error:
        return None
    levels = {Fact(name, "level", score.level) for name, score in judgement.criteria.items()}
    quotes = {Fact(name, "quote", 1) for name, score in judgement.criteria.items() if score.quote_found}
    return frozenset(levels | quotes)


@dataclass
class LabelledEvidence:
    """One labelled answer that a changed judge was asked about."""

    case_id: str
    row: int  # its place in the run's calibration
    levels: int  # how many levels its criteria have in all, each of which is a way to change
    steady: frozenset[Fact]  # what every judgement in the baseline said
    judgements: list[frozenset[Fact] | None]  # today's first, and those from asking again


class TagResults(NamedTuple):
    failed: list[str]
    erred: list[str]


@dataclass
class Comparison:
    """The evidence that needs a baseline."""

    accepted: Metrics
    samples: int  # of each case in the baseline
    pairing: Pairing
    cases: list[CaseEvidence]
    labelled: list[LabelledEvidence]
    stored: bool  # whether either side has stored outputs, which cannot be sampled again
    changed_reads: list[str]
    rechecks: int = 0
    changed: list[CaseEvidence] = field(init=False)  # a case with the baseline's own inputs has nothing to test

    def __post_init__(self) -> None:
        self.changed = [case for case in self.cases if case.target_changed]


@dataclass
class Evidence:
    params: Gate
    metrics: Metrics
    must_pass: dict[str, TagResults]
    comparison: Comparison | None
