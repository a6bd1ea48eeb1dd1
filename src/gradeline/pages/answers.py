"""A case's question and an answer to it, as every page shows them. `shared/answer.js` draws these records."""

import json
from collections.abc import Sequence

from msgspec import UNSET, Struct

from gradeline.core.case import Case, Goal
from gradeline.core.message import Action, Entry, Message, json_text, read_messages
from gradeline.core.output import Answer
from gradeline.pages.packing import Cutter


class ShownCall(Struct, omit_defaults=True):
    name: str
    arguments: str
    result: str | None = None
    is_error: bool = False


class ShownTurn(Struct, omit_defaults=True):
    role: str
    text: str
    calls: list[ShownCall] = []
    is_answer: bool = False  # whether its text is the output's text


class ShownQuestion(Struct, omit_defaults=True):
    input: str = ""
    turns: list[ShownTurn] = []  # in place of the input, if that is a conversation
    goal: str = ""  # a simulated user's
    expected: str = ""


class ShownAnswer(Struct, omit_defaults=True):
    text: str | None = None  # None if a turn holds it
    turns: list[ShownTurn] = []
    calls: list[ShownCall] = []  # those that the turns do not show
    passages: list[Entry] | None = None


def _arguments(arguments: object) -> str:
    return arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)


def _turns(messages: Sequence[Message], cutter: Cutter) -> list[ShownTurn]:
    """A tool's result stands with its call, and is a turn of its own only if that call is missing."""
    turns: list[ShownTurn] = []
    calls: dict[int, ShownCall] = {}
    for message in messages:
        text = cutter.text(message.text + "".join(f"[{kind}]" for kind in message.attachments))
        if answered := calls.get(id(message.answers)):
            answered.result, answered.is_error = text, message.is_error
            continue
        turn = ShownTurn(f"tool {message.answers.name}".strip() if message.answers else message.role, text)
        for call in message.tool_calls:
            calls[id(call)] = ShownCall(call.name, cutter.text(_arguments(call.arguments)))
            turn.calls.append(calls[id(call)])
        turns.append(turn)
    return cutter.items(turns)


def _call(action: Action, cutter: Cutter) -> ShownCall:
    result = None if action.result is UNSET else cutter.text(json_text(action.result))
    return ShownCall(action.name, cutter.text(_arguments(action.arguments)), result)


def show_question(case: Case, cutter: Cutter) -> ShownQuestion:
    shown = ShownQuestion(expected=cutter.text(case.expected or ""))
    if isinstance(case.input, list):
        shown.turns = _turns(case.messages, cutter)
    else:
        shown.input = cutter.text(case.input_text)
    if isinstance(case.user, Goal):
        shown.goal = cutter.text(case.user.goal)
    return shown


def show_answer(answer: Answer, cutter: Cutter) -> ShownAnswer:
    shown = ShownAnswer(text=cutter.text(answer.text))
    if answer.is_only_text:
        return shown
    shown.turns = _turns(read_messages(answer.messages or []), cutter)
    shown.calls = [_call(action, cutter) for action in cutter.items(answer.actions_outside_conversation())]
    if answer.context is not None:
        shown.passages = [Entry(label, cutter.text(text)) for label, text in cutter.items(answer.passages())]
    last_said = next((turn for turn in reversed(shown.turns) if turn.role == "assistant" and turn.text), None)
    if last_said and last_said.text == shown.text:
        last_said.is_answer, shown.text = True, None
    return shown
