"""Checks on what an output took, as recorded at the original call."""

from typing import Annotated, ClassVar, Literal

from msgspec import Meta

from gradeline.core.case import CheckSpec
from gradeline.core.output import Output
from gradeline.scoring.checks.base import (
    Check,
    Finding,
    Subject,
    UndecidedError,
    check,
)
from gradeline.scoring.checks.compound import all_checks


class Budget(Check):
    value: Annotated[float, Meta(ge=0)]
    unit: ClassVar[str]
    if_unknown: ClassVar[str] = "the target must report it"

    def used(self, output: Output) -> float | None:
        raise NotImplementedError

    def test(self, subject: Subject) -> Finding:
        used = self.used(subject.output)
        if used is None:
            raise UndecidedError(f"the number of {self.unit} is unknown: {self.if_unknown}")
        return Finding(used <= self.value, f"took {used:.10g} {self.unit} (budget {self.value:.10g})")


@check("max_ms")
class MaxMs(Budget):
    unit = "ms"
    if_unknown = "stored and batched outputs have no time"

    def used(self, output: Output) -> float | None:
        return output.ms


@check("max_turns")
class MaxTurns(Budget):
    unit = "turns"

    def used(self, output: Output) -> float | None:
        return output.turns


@check("max_tokens")
class MaxTokens(Budget):
    count: Literal["out", "in", "total"] = "out"
    unit = "tokens"

    def used(self, output: Output) -> float | None:
        parts = {"out": [output.tokens_out], "in": [output.tokens_in], "total": [output.tokens_in, output.tokens_out]}
        return None if None in parts[self.count] else sum(part or 0 for part in parts[self.count])


@check("max_usd")
class MaxUsd(Budget):
    unit = "dollars"
    if_unknown = "the target must report it, or report its tokens and have a price in prices.yaml"

    def used(self, output: Output) -> float | None:
        return output.cost_usd


def tightest_time_budget(checks: list[CheckSpec]) -> float | None:
    """The lowest `max_ms` among some checks, and the checks that they are made of."""
    return min((spec["value"] for spec in all_checks(checks) if spec["type"] == "max_ms"), default=None)
