"""All that the gate decides from. These records hold no text, so they stay small at any size of suite."""

from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec import Struct

from gradeline.core.metrics import Metrics
from gradeline.core.outcome import Fact, Outcome
from gradeline.gate.pairing import Pairing
from gradeline.project.params import Gate


class Pair(NamedTuple):
    """Two fresh samples of one case, taken in the same round and graded alike."""

    old: Outcome
    new: Outcome


class CaseEvidence(Struct, kw_only=True):
    id: str
    tags: list[str]
    cluster: int  # cases that share a call to the target or the judge share its luck
    is_judged: bool
    target_changed: bool  # whether the target, or what it is asked, differs from the baseline's
    is_tested: bool  # whether the run has samples of it that the accepted run did not have
    grading_changed: bool = False
    now: list[Outcome]  # the run's samples; of a tested case, only the new ones
    accepted: list[Outcome] = []  # the baseline's samples, as they were graded then
    regraded: list[Outcome] = []  # the same samples under today's grading
    draws: int = 0  # how many of those are separate draws; a stored output may have been judged several times

    # The samples that the gate takes.
    old_sample: Outcome | None = None  # for an added or edited case
    second_look: Outcome | None = None  # one more sample, for the test of a broad drop
    resampled: list[Outcome] = []  # of today's target, in order, with those that are in pairs
    rounds: list[list[Pair]] | None = None  # None unless it went on to be sampled in pairs
    pairs_have_ended: bool = False  # it has missed a round of pairs, and gets no more
    lost_old_side: bool = False
    tries: list[Outcome] = []  # one at a time, to see whether the target crashes
    rejudged: list[Outcome] = []  # the baseline's outputs, in turn, put to today's judge yet again
    formerly: list[Outcome] = []  # `now`, under the baseline's checks and rubric

    @property
    def before(self) -> list[Outcome]:
        """What today's samples are compared with."""
        return [self.old_sample] if self.old_sample else self.regraded[: self.draws]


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
class CaseEdits:
    """What has been done to cases that the baseline passed."""

    removed: list[str] = field(default_factory=list)
    edited: list[str] = field(default_factory=list)
    lost_criterion: list[str] = field(default_factory=list)
    lost_must_pass_tag: list[str] = field(default_factory=list)
    must_pass: set[str] = field(default_factory=set)  # those that had such a tag in the baseline


@dataclass
class Comparison:
    """The evidence that needs a baseline."""

    accepted: Metrics
    accepted_gate: Gate | None  # None for a baseline of format 1
    samples: int  # of each case in the baseline
    pairing: Pairing
    cases: list[CaseEvidence]  # those that pair
    target_changed: bool
    judge_changed: bool = False  # its model, its options or its code
    stored: bool = False  # whether either side has stored outputs, which cannot be sampled again
    is_own_code: bool = False  # today's target is a hook, a command or an endpoint
    newcomers: list[CaseEvidence] = field(default_factory=list)  # added and edited cases that do not pass
    edited: list[CaseEvidence] = field(default_factory=list)  # like the newcomers, only if the target changed
    edits: CaseEdits = field(default_factory=CaseEdits)
    labelled: list[LabelledEvidence] = field(default_factory=list)
    changed_reads: list[str] = field(default_factory=list)
    ignored_changes: list[str] = field(default_factory=list)
    no_old_side: str | None = None  # why the baseline's target cannot be run, as far as the inputs show

    # What the gate adds.
    lost_old_side: str | None = None  # why it could not be run after all
    no_former_grading: str | None = None  # why the baseline's checks and rubrics could not be run
    rechecks: int = 0
    tested: list[CaseEvidence] = field(init=False)

    def __post_init__(self) -> None:
        self.tested = [case for case in self.cases if case.is_tested]


@dataclass
class Evidence:
    params: Gate
    metrics: Metrics
    must_pass: dict[str, TagResults]
    comparison: Comparison | None
