"""A case: one input, and how to grade what a target makes of it."""

from typing import Any

from msgspec import Struct

from gradeline.core.message import Message, RawMessage, entries_of, entries_text, read_messages
from gradeline.core.output import Output
from gradeline.core.row import Row

CheckSpec = dict[str, Any]  # a check's `type` and options, validated


class Trial(Struct, omit_defaults=True):
    """A stored output. `name` is its row's `trial`, if the row had one."""

    output: Output
    name: str = ""


class Case(Row):
    id: str
    input: str | list[RawMessage]
    name: str = ""
    tags: list[str] = []
    checks: list[CheckSpec] = []
    expected: str | None = None
    trials: list[Trial] = []
    rubric: list[str] | None = None  # None takes the default rubric, and an empty list means no judge
    rubric_file: str | None = None
    vars: dict[str, Any] = {}
    input_from_vars: bool = False

    @property
    def raw_messages(self) -> list[RawMessage]:
        return [{"role": "user", "content": self.input}] if isinstance(self.input, str) else self.input

    @property
    def messages(self) -> list[Message]:
        return [Message("user", self.input)] if isinstance(self.input, str) else read_messages(self.input)

    @property
    def input_text(self) -> str:
        return self.input if isinstance(self.input, str) else entries_text(entries_of(self.messages))

    def for_hook(self) -> dict[str, Any]:
        """The case as a team's own code gets it."""
        return {"id": self.id, "input": self.input, "vars": self.vars, "tags": self.tags, "expected": self.expected}
