"""The baseline's record, the gate's re-samples, and the gate's result."""

from collections.abc import Sequence
from typing import Any, Literal

from msgspec import Struct

from gradeline.core.grade import Status
from gradeline.core.metrics import Metrics
from gradeline.core.outcome import Fact, Outcome
from gradeline.core.output import Answer
from gradeline.core.reads import Reads
from gradeline.core.reply import Reply
from gradeline.core.row import Row
from gradeline.core.sample import OutputRow

Verdict = Literal["PASS", "TRIPPED", "NO_BASELINE"]
ReasonKind = Literal["target", "judge", "errors", "cases", "limit"]
RecheckKind = Literal[
    "target",  # a further sample of today's target
    "old",  # one of the baseline's target
    "try",  # a call with no other in flight, which is not graded
    "judge",  # an output of the baseline under today's grading
    "former",  # an output of the run under the baseline's checks and rubric
    "label",  # a labelled answer, judged again
    "skipped",  # stands for samples of the kinds `old` or `former` that could not be taken
]


class RecordedFile(Struct, omit_defaults=True):
    digest: str
    blob: str = ""  # its id in git; "" if git ignores it
    is_executable: bool = False


class Snapshot(Struct):
    """How to run the accepted target and grading again. Paths start from the repository's root."""

    generate: dict[str, Any]  # the params of that name
    rubric: str  # the default one
    judge_prompt: str
    files: dict[str, RecordedFile]
    folders: list[str]  # those of which every file is recorded, unless git ignores it
    subfolders: list[str]  # the folders inside those
    providers: dict[str, Any] = {}  # the entry of the params that the target's model names, if it has one


class Acceptance(Row):
    """`baseline.json`. It holds no case text, so it stays in git whatever the store."""

    samples: int
    rows: str | None  # a digest of the baseline's rows
    metrics: Metrics  # of the run that was accepted
    target_reads: Reads = {}  # what the target's own code read for the baseline's samples
    grading_reads: Reads = {}  # and what Python judges and checks read
    gate: dict[str, Any] | None = None  # the params of that name
    snapshot: Snapshot | None = None
    best_pass_rate: float | None = None  # of all the runs that were accepted before this one


class AcceptedOutputs(Row):
    """Tells the samples that the accepted run had of a case from any that are drawn later."""

    id: str
    checksums: list[str]

    @classmethod
    def of(cls, outputs: Sequence[OutputRow]) -> "AcceptedOutputs":
        return cls(outputs[0].id, [output.checksum for output in outputs])


class Recheck(Row):
    """A sample that the gate took. It is no part of the run."""

    id: str
    sample: int
    kind: RecheckKind
    status: Status | None
    levels: dict[str, int]
    replies: list[Reply]
    outcome: Outcome | None = None
    facts: list[Fact] | None = None  # of a labelled answer, unless the judge erred
    cause: str = ""  # why samples were skipped
    answer: Answer | None = None  # of the kinds `target` and `old`, for the report
    reasons: list[str] = []  # why that answer did not pass


class Reason(Struct):
    """Why the gate trips. The text is Markdown with ids and numbers but no case text, since it always goes to git."""

    kind: ReasonKind
    text: str
    cases: list[str] = []  # all that it is about, of which the text names only the first


class Change(Struct, kw_only=True):
    """The mean change in a case's pass rate, with its 95% interval."""

    change: float | None = None
    low: float | None = None
    high: float | None = None


class LabelledChange(Struct):
    """Something that the judge said steadily of a labelled answer, and no longer says."""

    id: str
    criterion: str
    what: Literal["level", "quote"]


class JudgeEffect(Change, kw_only=True):
    """How today's grading differs from the baseline's, on the baseline's own outputs."""

    regraded: int
    harsher: list[str]
    milder: list[str]
    labelled: list[LabelledChange]


class GateResult(Change, kw_only=True):
    """`metrics/detail/gate.json`. Its change is the target's effect."""

    verdict: Verdict
    reasons: list[Reason]
    p: float | None = None  # of a drop
    p_two_sided: float | None = None
    detectable_drop: float | None = None
    broke: list[str] = []
    fixed: list[str] = []
    flaky: list[str] = []
    unconfirmed: list[str] = []
    judge: JudgeEffect | None = None
    paired: int = 0
    tested: int = 0
    added: list[str] = []
    removed: list[str] = []
    edited: list[str] = []
    stored: bool = False
    changed_reads: list[str] = []  # what own code read for the baseline, and has changed since
    ignored_changes: list[str] = []  # the same, where the params now ignore it
    no_old_side: str | None = None  # why the baseline's target cannot be run
    lost_old_side: str | None = None  # why it was given up for some cases
    sampled_on_both_sides: int = 0  # cases
    second_look: bool = False
    rechecks: int = 0
