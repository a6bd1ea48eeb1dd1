"""The baseline's record, the gate's re-samples, and the gate's result."""

from typing import Literal

from msgspec import Struct

from gradeline.core.grade import Status
from gradeline.core.metrics import Metrics
from gradeline.core.reads import Reads
from gradeline.core.reply import Reply
from gradeline.core.row import Row

Verdict = Literal["PASS", "TRIPPED", "NO_BASELINE"]
RecheckKind = Literal["target", "judge", "label"]


class Acceptance(Row):
    """`baseline.json`. It holds no case text, so it stays in git whatever the store."""

    samples: int
    rows: str | None  # a digest of the baseline's rows
    metrics: Metrics  # of the run that was accepted
    target_reads: Reads = {}  # what the target's own code read for the baseline's samples
    grading_reads: Reads = {}  # and what Python judges and checks read


class Recheck(Row):
    """A sample that the gate took. It is no part of the run."""

    id: str
    sample: int
    kind: RecheckKind
    status: Status | None
    levels: dict[str, int]
    replies: list[Reply]


class Reason(Struct):
    """Why the gate trips. The text is Markdown with ids and numbers but no case text, since it always goes to git."""

    kind: Literal["target", "judge", "errors", "cases", "limit"]
    text: str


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
    p: float | None = None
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
    rechecks: int = 0
