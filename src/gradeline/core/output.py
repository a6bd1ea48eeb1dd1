"""What a target produced for one sample of a case."""

from typing import Any

from msgspec import UNSET, Struct, UnsetType

from gradeline.common.hashes import digest_in_any_order
from gradeline.core.message import (
    Action,
    Entry,
    RawMessage,
    actions_in,
    entries_of,
    entries_text,
    json_text,
    read_messages,
)

Passage = str | dict[str, Any]  # a text, or a mapping with `id` and `text`, as it was given


class Parts(Struct, omit_defaults=True, kw_only=True):
    """What judges and raters see of an output, beside its text. None means that the target did not give that part."""

    actions: list[Action] = []
    messages: list[RawMessage] | None = None
    context: list[Passage] | None = None

    def with_text(self, text: str) -> "Answer":
        return Answer(text=text, actions=self.actions, messages=self.messages, context=self.context)


class Answer(Parts, kw_only=True):
    """All that judges and raters see of an output. A label belongs to one of these."""

    text: str

    @property
    def parts(self) -> Parts:
        return Parts(actions=self.actions, messages=self.messages, context=self.context)

    @property
    def is_only_text(self) -> bool:
        return not self.actions and self.messages is None and self.context is None

    @property
    def identity(self) -> str:
        """A text that two answers share only if they are the same in every part."""
        return self.text if self.is_only_text else digest_in_any_order([self.text, self.parts])

    def conversation(self) -> list[Entry]:
        return entries_of(read_messages(self.messages or []))

    def passages(self) -> list[Entry]:
        return [_passage_entry(rank, passage) for rank, passage in enumerate(self.context or [], 1)]

    def actions_outside_conversation(self) -> list[Action]:
        """The tool calls, unless the conversation already shows just these."""
        if self.messages and self.actions == actions_in(read_messages(self.messages)):
            return []
        return [Action(action.name, action.arguments, action.result) for action in self.actions]

    def sections(self) -> list[Entry]:
        """Each part but the text, under a title, for people to read."""
        sections = [
            Entry("Conversation", entries_text(self.conversation())),
            Entry("Actions", "\n".join(map(_action_line, self.actions_outside_conversation()))),
            Entry("Context", "Nothing was retrieved." if self.context == [] else entries_text(self.passages())),
        ]
        return [section for section in sections if section.text]

    def whole_text(self) -> str:
        """Every part as one text, in which to look for a quote or a difference."""
        if self.is_only_text:
            return self.text
        return "\n\n".join([*(f"{title}:\n{text}" for title, text in self.sections()), self.text])


class Output(Answer, kw_only=True):
    """All that a target produced for one sample, through any number of calls."""

    thinking: str = ""
    metadata: dict[str, Any] = {}
    called_no_tool: bool = False  # the target said so, and did not merely leave its calls out
    error: str | None = None
    leaked: list[str] = []  # the variables whose secret values the assistant said
    turns: int | None = None
    tokens_in: int | None = None
    tokens_out: int | None = None
    ms: int | None = None
    cost_usd: float | None = None
    user_cost_usd: float | UnsetType | None = UNSET  # of a simulated user, and no part of `cost_usd`

    @property
    def answer(self) -> Answer:
        return self.with_text(self.text)


def _passage_entry(rank: int, passage: Passage) -> Entry:
    if isinstance(passage, str):
        return Entry(f"passage {rank}", passage)
    label = f"passage {rank} ({json_text(passage['id'])})" if "id" in passage else f"passage {rank}"
    return Entry(label, json_text(passage.get("text", passage)))


def _action_line(action: Action) -> str:
    call = f"{action.name} {json_text(action.arguments)}"
    return call if action.result is UNSET else f"{call} returned {json_text(action.result)}"
