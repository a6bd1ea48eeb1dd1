"""A conversation as it grows, and the output that it makes."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from msgspec import UNSET

from gradeline.calls.prices import total
from gradeline.core.message import RawMessage
from gradeline.core.output import Output, Passage
from gradeline.core.reply import Reply


def _sum(counts: Iterable[int | None]) -> int | None:
    known = list(counts)
    return None if None in known else sum(count or 0 for count in known)


@dataclass
class Transcript:
    messages: list[RawMessage]
    state: Any  # None if the case has none, and no target has given one
    steps: list[Output] = field(default_factory=list)  # of the target, each with just the messages that it added
    replies: list[Reply] = field(default_factory=list)
    user_costs: list[float | None] = field(default_factory=list)
    tools_ms: int = 0

    def add_user(self, text: str) -> None:
        self.messages.append({"role": "user", "content": text})

    def add(self, step: Output) -> None:
        self.steps.append(step)
        self.messages += step.messages or []
        self.state = step.metadata.get("state", self.state)

    def _context(self) -> list[Passage] | None:
        """The last turn's passages come first, since the answer that is graded is that turn's."""
        retrieved = [step.context for step in reversed(self.steps) if step.context is not None]
        if not retrieved:
            return None
        passages = list(retrieved[0])
        for earlier in retrieved[1:]:
            passages += [passage for passage in earlier if passage not in passages]
        return passages

    def output(self, error: str | None) -> Output:
        steps = self.steps
        metadata = {name: value for step in steps for name, value in step.metadata.items()}
        actions = [action for step in steps for action in step.actions]
        ms = _sum(step.ms for step in steps)
        return Output(
            text=next((step.text for step in reversed(steps) if step.text), ""),
            thinking="\n\n".join(step.thinking for step in steps if step.thinking),
            actions=actions,
            called_no_tool=not actions and any(step.called_no_tool for step in steps),
            messages=self.messages,
            context=self._context(),
            metadata=metadata if self.state is None else metadata | {"state": self.state},
            error=error,
            leaked=sorted({name for step in steps for name in step.leaked}),
            turns=sum(step.turns or 1 for step in steps),
            tokens_in=_sum(step.tokens_in for step in steps),
            tokens_out=_sum(step.tokens_out for step in steps),
            ms=None if ms is None else ms + self.tools_ms,
            cost_usd=total(step.cost_usd for step in steps),
            user_cost_usd=total(self.user_costs) if self.user_costs else UNSET,
        )
