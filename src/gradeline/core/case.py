"""A case: one input, and how to grade what a target makes of it."""

from typing import Annotated, Any

from msgspec import Meta, Struct

from gradeline.core.message import Message, RawMessage, entries_of, entries_text, json_text, read_messages
from gradeline.core.output import Output
from gradeline.core.row import Row
from gradeline.core.rubric import Criterion

MAX_USER_TURNS = 200
CheckSpec = dict[str, Any]  # a check's `type` and options, validated


class Trial(Struct, omit_defaults=True):
    """A stored output. `name` is its row's `trial`, if the row had one."""

    output: Output
    name: str = ""


class Goal(Struct):
    """What a simulated user wants. `max_turns` counts the user's turns, with the first."""

    goal: str
    max_turns: Annotated[int, Meta(ge=1, le=MAX_USER_TURNS)] = 10


class Case(Row):
    id: str
    input: str | list[RawMessage] | dict[str, Any]
    name: str = ""
    tags: list[str] = []
    checks: list[CheckSpec] = []
    expected: str | None = None
    trials: list[Trial] = []
    rubric: list[str | Criterion] | None = None  # None takes the default rubric, and an empty list means no judge
    rubric_file: str | None = None
    vars: dict[str, Any] = {}
    user: list[str] | Goal | None = None  # further turns, or what a simulated user is after
    state: Any = None
    input_from_vars: bool = False  # it has no input of its own, so the filled prompt is the question
    is_ungraded: bool = False  # an imported test with no assertion, which is in no run

    @property
    def has_input(self) -> bool:
        """With none, a simulated user opens the conversation."""
        return bool(self.input) or self.input_from_vars

    @property
    def question(self) -> tuple[object, ...]:
        """What two runs must share for a case to be the same in both."""
        return self.input, self.vars, self.user, self.state

    @property
    def raw_messages(self) -> list[RawMessage]:
        return self.input if isinstance(self.input, list) else [{"role": "user", "content": self.input_text}]

    @property
    def messages(self) -> list[Message]:
        return read_messages(self.input) if isinstance(self.input, list) else [Message("user", self.input_text)]

    @property
    def input_text(self) -> str:
        return entries_text(entries_of(self.messages)) if isinstance(self.input, list) else json_text(self.input)

    def for_hook(self) -> dict[str, Any]:
        """The case as a team's own code gets it."""
        given = {"id": self.id, "input": self.input, "vars": self.vars, "tags": self.tags, "expected": self.expected}
        return given if self.state is None else given | {"state": self.state}
