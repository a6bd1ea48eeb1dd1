"""The rows of `data/run/` and of the baseline."""

from collections.abc import Iterable
from typing import Any, Literal, Protocol, TypeVar

from msgspec import Struct, json, structs

from gradeline.common.files import FORMAT
from gradeline.common.hashes import digest

Status = Literal["pass", "fail", "error"]
RecheckKind = Literal["target", "judge", "label"]

# Sample numbers are part of call keys. These ranges keep a run, its baseline and its re-samples independent.
FIRST_BASELINE_SAMPLE = 1000
FIRST_RECHECK_SAMPLE = 2000


class Row(Struct, tag_field="format", tag=FORMAT, omit_defaults=True):
    pass


class Message(Struct, forbid_unknown_fields=True):
    role: Literal["system", "user", "assistant"]
    content: str


class Case(Row):
    id: str
    input: str | list[Message]
    name: str = ""
    tags: list[str] = []
    checks: list[dict[str, Any]] = []
    expected: str | None = None
    output: str | None = None
    rubric: list[str] | None = None  # None takes the default rubric, and an empty list means no judge
    rubric_file: str | None = None
    vars: dict[str, Any] = {}
    input_from_vars: bool = False

    @property
    def messages(self) -> list[dict[str, str]]:
        turns = [Message("user", self.input)] if isinstance(self.input, str) else self.input
        return [{"role": turn.role, "content": turn.content} for turn in turns]

    @property
    def input_text(self) -> str:
        if isinstance(self.input, str):
            return self.input
        return "\n\n".join(f"{turn.role}: {turn.content}" for turn in self.input)

    def for_hook(self) -> dict[str, Any]:
        given = self.input if isinstance(self.input, str) else self.messages
        return {"id": self.id, "input": given, "vars": self.vars, "tags": self.tags, "expected": self.expected}


class Label(Row):
    id: str
    criterion: str
    level: int | None
    output: str
    rater: str
    draw: str = ""
    note: str = ""
    skipped: str = ""  # why this label no longer applies


class Action(Struct):
    name: str
    arguments: Any = {}


def action_lines(actions: Iterable[Action]) -> str:
    return "\n".join(f"{action.name} {json.encode(action.arguments).decode()}" for action in actions)


class Reply(Struct, omit_defaults=True, kw_only=True):
    """What one call gave. `tokens_in` includes the cached tokens."""

    key: str = ""
    text: str
    thinking: str = ""
    actions: list[Action] = []
    error: str | None = None
    turns: int | None = None
    tokens_in: int | None = None
    tokens_out: int | None = None
    tokens_cache_read: int = 0
    tokens_cache_write: int = 0
    batch: bool = False
    ms: int | None = None
    at: str = ""
    model: str = ""
    role: str = ""
    endpoint: str = ""
    request_bytes: int = 0
    seal: str = ""  # a checksum, on replies that are stored: it keeps edited rows out of the call store

    def checksum(self) -> str:
        return digest([getattr(self, name) for name in _SEALED])[:16]

    def bare(self) -> "Reply":
        return Reply(**{name: getattr(self, name) for name in Reply.__struct_fields__})

    @property
    def to_retry(self) -> bool:
        """An error that was not billed, and so was not stored."""
        return self.error is not None and not self.seal


_SEALED = [name for name in Reply.__struct_fields__ if name != "seal"]


class Output(Reply, tag_field="format", tag=FORMAT):
    id: str
    sample: int
    request: str  # the same for every sample of the same question to the same target
    cost_usd: float | None


class Score(Struct):
    level: int
    passed: bool
    evidence: str
    quote_found: bool
    reason: str


class Judgement(Row, kw_only=True):
    score: float | None
    criteria: dict[str, Score]
    error: str | None = None
    votes: dict[str, dict[str, int] | None] = {}  # a panel's levels by member; None where a member erred
    request: str = ""  # the same for every sample of the same question to the same judge
    replies: list[Reply] = []

    @property
    def levels(self) -> dict[str, int]:
        return {name: score.level for name, score in self.criteria.items()}

    def fields(self) -> dict[str, Any]:
        return structs.asdict(self)


class CheckResult(Struct, omit_defaults=True):
    type: str
    status: Status
    reason: str = ""


class Grade(Judgement):
    id: str
    sample: int
    status: Status
    checks: list[CheckResult]
    grader: str  # changes with the case's checks, its rubric and the judge

    def reasons(self) -> list[str]:
        """Why the case did not pass."""
        checks = [f"{check.type}: {check.reason}" for check in self.checks if check.status != "pass"]
        criteria = [f"{n}: level {s.level}. {s.reason}".strip() for n, s in self.criteria.items() if not s.passed]
        return checks + criteria + ([self.error] if self.error else [])


class Calibration(Judgement):
    """The judge's view of one labelled text."""

    id: str
    sample: int
    output: str
    labels: dict[str, dict[str, int]]  # by criterion, then by rater
    held_out: bool

    def reference(self, criterion: str) -> int:
        return reference_level(self.labels[criterion])


def reference_level(by_rater: dict[str, int]) -> int:
    """The median, and the lower one on a tie."""
    return sorted(by_rater.values())[(len(by_rater) - 1) // 2]


class Probed(Judgement):
    """The judge's view of one altered text, or of the `original`."""

    id: str
    probe: str
    source: str  # names the original text
    output: str


class Recheck(Row):
    id: str
    sample: int
    kind: RecheckKind
    status: Status | None
    levels: dict[str, int]
    replies: list[Reply]


class _OfCase(Protocol):
    @property
    def id(self) -> str: ...


R = TypeVar("R", bound=_OfCase)


def by_case(rows: Iterable[R]) -> dict[str, list[R]]:
    groups: dict[str, list[R]] = {}
    for row in rows:
        groups.setdefault(row.id, []).append(row)
    return groups
