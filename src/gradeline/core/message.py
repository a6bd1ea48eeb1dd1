"""Conversations. Rows keep messages as they were given, and `read_messages` turns them into one typed form."""

import json
from collections.abc import Iterable
from typing import Any, NamedTuple

import msgspec
from msgspec import UNSET, Struct, UnsetType

from gradeline.common.errors import unknown

RawMessage = dict[str, Any]  # in OpenAI's or Anthropic's form
ROLES = ("system", "developer", "user", "assistant", "tool", "function")


class Action(Struct):
    """A call of a tool. `metadata` holds whatever else the target said about it."""

    name: str
    arguments: Any = {}
    result: Any = UNSET
    metadata: dict[str, Any] | UnsetType = UNSET


class ToolCall(Struct):
    id: str
    name: str
    arguments: Any


class Message(Struct):
    """One turn. A tool's result is always a turn of its own, with the role `tool`."""

    role: str
    text: str = ""
    tool_calls: list[ToolCall] = []
    answers: ToolCall | None = None  # the call to which a tool's turn is the result
    is_error: bool = False
    attachments: list[str] = []  # the types of its blocks that are not text, such as `image`
    as_given: RawMessage | None = None  # a model's turn in its provider's form, with the thinking that must go back


class Entry(NamedTuple):
    """A labelled piece of text, as judges and raters are shown it."""

    label: str
    text: str


def json_text(value: object) -> str:
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()


def parse_arguments(arguments: Any) -> Any:
    """Parses a tool's arguments if they are JSON text. Broken JSON stays text, so that checks can see it."""
    if not isinstance(arguments, str):
        return {} if arguments is None else arguments
    try:
        return msgspec.json.decode(arguments) if arguments.strip() else {}
    except (msgspec.DecodeError, RecursionError):
        return arguments


def _blocks(content: object) -> list[dict[str, Any]]:
    if content is None:
        return []
    items = content if isinstance(content, list) else [content]
    return [item if isinstance(item, dict) else {"type": "text", "text": json_text(item)} for item in items]


def _result_text(content: object) -> str:
    """A tool's result is text, a list of text blocks, or any other JSON."""
    if isinstance(content, list) and content and all(isinstance(b, dict) and "type" in b for b in content):
        return "\n".join(map(_block_text, content))
    return "" if content is None else json_text(content)


def _block_text(block: dict[str, Any]) -> str:
    if block["type"] in ("image", "image_url"):
        return "[image]"
    return json_text(block.get("text", block) if block["type"] == "text" else block)


class _Reader:
    """Reads messages in order, so that each tool result finds its call."""

    def __init__(self) -> None:
        self.messages: list[Message] = []
        self.unanswered: list[ToolCall] = []
        self.calls_seen = 0

    def read(self, raw: object) -> None:
        if not isinstance(raw, dict) or "role" not in raw:
            raise ValueError("it needs a role and content")
        role = raw["role"]
        if role not in ROLES:
            raise ValueError(unknown("role", role, ROLES))
        if not raw.keys() & {"content", "tool_calls", "function_call", "refusal"}:
            raise ValueError("it has no content")
        if role in ("tool", "function"):
            self._add_result(raw.get("tool_call_id"), raw.get("name") or raw.get("tool_name"), raw)
        else:
            self._add_turn(role, raw)

    def _add_turn(self, role: str, raw: RawMessage) -> None:
        message, texts = Message(role), []
        results_before = len(self.messages)
        for block in _blocks(raw.get("content")) + _blocks(raw.get("refusal")):
            kind = str(block.get("type", "text"))
            if kind.endswith("tool_use"):
                message.tool_calls.append(self._call(block.get("id"), block.get("name"), block.get("input")))
            elif kind.endswith("tool_result"):
                self._add_result(block.get("tool_use_id"), None, block)
            elif kind.endswith("text") or kind == "refusal":
                texts.append(json_text(block.get("text", block.get("refusal", block))))
            elif not kind.endswith("thinking"):
                message.attachments.append(kind)
        for call in _blocks(raw.get("tool_calls")) + _blocks(raw.get("function_call")):
            function = call["function"] if isinstance(call.get("function"), dict) else call
            arguments = function.get("arguments", function.get("args"))
            message.tool_calls.append(self._call(call.get("id"), function.get("name"), arguments))
        message.text = "\n".join(texts)
        only_results = len(self.messages) > results_before and message == Message(role)
        if not only_results:
            # An assistant's turn can hold the results of its own calls, which then follow it.
            self.messages.insert(results_before if role == "assistant" else len(self.messages), message)

    def _call(self, call_id: object, name: object, arguments: object) -> ToolCall:
        if not (isinstance(name, str) and name):
            raise ValueError("it holds a tool call with no name")
        self.calls_seen += 1
        call = ToolCall(str(call_id or f"call_{self.calls_seen}"), name, parse_arguments(arguments))
        self.unanswered.append(call)
        return call

    def _add_result(self, call_id: object, name: object, given: dict[str, Any]) -> None:
        call = self._take_call(call_id, name) or ToolCall(str(call_id or ""), str(name or ""), {})
        text = _result_text(given.get("content"))
        self.messages.append(Message("tool", text, answers=call, is_error=bool(given.get("is_error"))))

    def _take_call(self, call_id: object, name: object) -> ToolCall | None:
        """Finds the call that a result answers. Real logs reuse ids, so only one with no result yet can match."""
        for position, call in enumerate(self.unanswered):
            is_match = (call.id == str(call_id)) if call_id else (name in (None, call.name))
            if is_match:
                return self.unanswered.pop(position)
        return None


def read_messages(raw_messages: Iterable[object]) -> list[Message]:
    """Reads a conversation in OpenAI's or Anthropic's form. Raises ValueError, naming the message at fault."""
    reader = _Reader()
    for number, raw in enumerate(raw_messages, 1):
        try:
            reader.read(raw)
        except ValueError as error:
            raise ValueError(f"message {number}: {error}") from None
    return reader.messages


def raw_message(turn: Message) -> RawMessage:
    """Gives a turn in OpenAI's form."""
    message: RawMessage = {"role": turn.role, "content": turn.text}
    if turn.answers:
        message["tool_call_id"] = turn.answers.id
    if turn.tool_calls:
        message["tool_calls"] = [
            {"id": c.id, "type": "function", "function": {"name": c.name, "arguments": json_text(c.arguments)}}
            for c in turn.tool_calls
        ]
    return message


def actions_in(messages: list[Message]) -> list[Action]:
    """Lists the tool calls of a conversation, each with its result."""
    results = {id(message.answers): message.text for message in messages if message.answers}
    calls = (call for message in messages for call in message.tool_calls)
    return [Action(call.name, call.arguments, results.get(id(call), UNSET)) for call in calls]


def entries_of(messages: Iterable[Message]) -> list[Entry]:
    """Lists what was said, called and returned, in order."""
    entries = []
    for message in messages:
        if message.answers:
            label = "tool error" if message.is_error else "tool result"
            entries.append(Entry(f"{label} {message.answers.name}".strip(), message.text))
            continue
        text = message.text + "".join(f"[{kind}]" for kind in message.attachments)
        if text or not message.tool_calls:
            entries.append(Entry(message.role, text))
        entries += [_call_entry(message.role, call) for call in message.tool_calls]
    return entries


def _call_entry(role: str, call: ToolCall) -> Entry:
    return Entry(f"{role} calls {call.name}", json.dumps(call.arguments, ensure_ascii=False))


def entries_text(entries: Iterable[Entry]) -> str:
    return "\n\n".join(f"{label}: {text}" for label, text in entries)


def is_conversation(value: object) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(turn, dict) and "role" in turn for turn in value)


def conversation_in(value: object) -> list[RawMessage] | None:
    """A list of messages, or the JSON text of one. None for anything else."""
    if isinstance(value, str) and value.lstrip().startswith("[") and '"role"' in value:
        value = parse_arguments(value)
    return value if isinstance(value, list) and is_conversation(value) else None
