"""A team's own checks."""

from collections.abc import Iterator
from typing import Any

import msgspec

from gradeline.calls.local.hooks import Hook
from gradeline.calls.replies import redact
from gradeline.core.rows import Case, Reply
from gradeline.scoring.checks.base import Check, Finding, UndecidedError, check

_OUTPUT_FIELDS = ("text", "thinking", "actions", "turns", "tokens_in", "tokens_out", "ms", "cost_usd")
_hooks: dict[str, Hook] = {}


def _hook(spec: str) -> Hook:
    if spec not in _hooks:
        _hooks[spec] = Hook(spec)
    return _hooks[spec]


def close_hooks() -> None:
    """For long-lived processes, in which a check's file may be edited."""
    while _hooks:
        _hooks.popitem()[1].close()


@check("python")
class Python(Check):
    """`FILE:FUNCTION`, called with the case, the output, and the options as keywords."""

    value: str
    options: dict[str, Any] = msgspec.field(default_factory=dict)

    def __post_init__(self) -> None:
        _hook(self.value)

    def files(self) -> Iterator[str]:
        yield self.value.rpartition(":")[0]

    def test(self, case: Case, output: Reply) -> Finding:
        given = msgspec.to_builtins({name: getattr(output, name, None) for name in _OUTPUT_FIELDS})
        answer, _ = _hook(self.value).call([case.for_hook(), given], self.options)
        match answer:
            case bool(holds):
                return holds, f"{self.value} returned {holds}"
            case [bool(holds), reason]:
                return holds, redact(str(reason or f"{self.value} returned {holds}"))
        raise UndecidedError(f"{self.value} must return a bool, or a bool and a reason, not {str(answer)[:80]}")
