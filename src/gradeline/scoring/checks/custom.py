"""A team's own checks."""

import math
from collections.abc import Iterator
from typing import Any

import msgspec

from gradeline.core.message import json_text
from gradeline.core.output import Output
from gradeline.scoring.checks.base import Check, Finding, Subject, UndecidedError, check
from gradeline.scoring.checks.resources import Resources


def _for_hook(output: Output) -> dict[str, Any]:
    return {
        "text": output.text,
        "thinking": output.thinking,
        "messages": output.messages or [],
        "actions": msgspec.to_builtins(output.actions),
        "context": output.context or [],
        "metadata": output.metadata,
        "error": output.error,
        "turns": output.turns,
        "tokens_in": output.tokens_in,
        "tokens_out": output.tokens_out,
        "ms": output.ms,
        "cost_usd": output.cost_usd,
    }


def _is_score(value: object) -> bool:
    return value is None or (isinstance(value, int | float) and math.isfinite(value))


@check("python")
class Python(Check):
    """`FILE:FUNCTION`, called with the case, the output, and the options as keywords."""

    value: str
    options: dict[str, Any] = msgspec.field(default_factory=dict)

    def files(self) -> Iterator[str]:
        yield self.value.rpartition(":")[0]

    def validate(self, resources: Resources) -> None:
        resources.hook(self.value)

    def test(self, subject: Subject) -> Finding:
        hook = subject.resources.hook(self.value)
        returned = hook.call([subject.case.for_hook(), _for_hook(subject.output)], self.options).value
        reason = score = None
        match returned:
            case bool(holds) | [bool(holds), _]:
                reason = returned[1] if isinstance(returned, list) else None
            case {"pass": bool(holds)} if _is_score(returned.get("score")):
                reason, score = returned.get("reason"), returned.get("score")
            case _:
                raise UndecidedError(
                    f"{self.value} must return a bool, a bool and a reason, or a dict with a bool under `pass` and "
                    f"a number under `score`, not {json_text(returned)}"
                )
        words = subject.resources.secrets.redact_error(reason or f"{self.value} returned {holds}")
        return Finding(holds, words, None if score is None else float(score))
