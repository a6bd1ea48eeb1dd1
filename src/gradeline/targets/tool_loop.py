"""A chat model in a conversation. Its tools are run until it stops calling them."""

from collections.abc import Callable, Sequence
from typing import Any

from msgspec import UNSET, structs

from gradeline.calls.chat import Tool
from gradeline.calls.drivers import Driver, ask
from gradeline.calls.model import Call
from gradeline.calls.own_code.agents import ToolsModel
from gradeline.calls.own_code.context import OwnCode
from gradeline.common.errors import unknown
from gradeline.core.message import Action, Message, ToolCall, json_text, raw_message
from gradeline.core.output import Output
from gradeline.core.reply import Reply
from gradeline.scoring.checks.structure import first_fault, validator_of
from gradeline.targets.conversation import BrokenOffError, Draw
from gradeline.targets.transcript import Transcript


class Toolbox:
    def __init__(self, own_code: OwnCode, tools: Sequence[Tool]) -> None:
        self.tools = {tool.name: tool for tool in tools}
        self.specs = {tool.name: tool.run for tool in tools if tool.run is not UNSET}
        self.model = ToolsModel(own_code, self.specs.values()) if self.specs else None

    def require_valid_call(self, action: Action) -> None:
        if action.name not in self.tools:
            raise BrokenOffError(f"the model called an {unknown('tool', action.name, self.tools)}")
        given = json_text(action.arguments)[:200]
        if not isinstance(action.arguments, dict):
            raise BrokenOffError(f"the model called {action.name} with arguments that are not a JSON object: {given}")
        if action.name not in self.specs:
            return
        if fault := first_fault(validator_of(self.tools[action.name].schema), action.arguments):
            raise BrokenOffError(f"the model called {action.name} with bad arguments: {given} {fault}")


class ModelSpeaker:
    """`call` makes a request from the turns that follow the case's own input."""

    def __init__(
        self,
        draw: Draw,
        toolbox: Toolbox,
        max_turns: int,
        call: Callable[[list[Message]], Call],
        read: Callable[[Reply], Output],
    ) -> None:
        self.draw, self.toolbox, self.max_turns = draw, toolbox, max_turns
        self.call, self.read = call, read
        self.turns: list[Message] = []  # as the provider needs them back
        self._unanswered: str | None = None  # a tool that was called and has no `run`

    def answer(self, transcript: Transcript) -> Driver[None]:
        if self._unanswered:
            raise BrokenOffError(f"the model called {self._unanswered}, which has no `run`, so the user cannot go on")
        if transcript.steps or not self.draw.case.has_input:
            self.turns.append(Message("user", transcript.messages[-1]["content"]))
        for turn in range(1, self.max_turns + 1):
            step, reply = yield from self._ask_model(transcript, may_be_silent=turn > 1)
            if not step.actions:
                return
            for action in step.actions:
                self.toolbox.require_valid_call(action)
            if turn < self.max_turns:
                yield from self._run_tools(transcript, step, reply)
            if self._unanswered:
                return
        raise BrokenOffError(f"the model was still calling tools after generate.max_turns, {self.max_turns} turns")

    def _ask_model(self, transcript: Transcript, *, may_be_silent: bool) -> Driver[tuple[Output, Reply]]:
        reply = yield from ask(self.call(list(self.turns)))
        transcript.replies.append(reply)
        step = self.read(reply)
        if may_be_silent and not (reply.error or step.thinking):
            step.error = None  # a model that has acted need not add words
        # Copies, since results are added to them. Providers' ids are random, and would tell equal answers apart.
        step.actions = [structs.replace(action) for action in step.actions]
        calls = _numbered(step.actions, sum(len(earlier.actions) for earlier in transcript.steps))
        has_content = bool(step.text or calls)
        step.messages = [raw_message(Message("assistant", step.text, calls))] if has_content else []
        transcript.add(step)
        if step.error:
            raise BrokenOffError(step.error)
        if has_content:
            self.turns.append(Message("assistant", step.text, as_given=reply.turn.message if reply.turn else None))
        return step, reply

    def _run_tools(self, transcript: Transcript, step: Output, reply: Reply) -> Driver[None]:
        """Runs a step's tools in the order of their calls, since they share the state."""
        assert reply.turn
        numbered = _numbered(step.actions, sum(len(earlier.actions) for earlier in transcript.steps[:-1]))
        for position, (action, call) in enumerate(zip(step.actions, numbered, strict=True)):
            if action.name not in self.toolbox.specs:
                self._unanswered = action.name
                continue
            result = yield from self._run(action, transcript, salt=(reply.key, position))
            notes: dict[str, Any] = result.extras.metadata if result.extras else {}
            action.result, transcript.state = result.text, notes.get("state", transcript.state)
            turn = Message("tool", result.text, answers=call, is_error="is_error" in notes)
            transcript.messages.append(raw_message(turn) | ({"is_error": True} if turn.is_error else {}))
            self.turns.append(structs.replace(turn, answers=structs.replace(call, id=reply.turn.call_ids[position])))

    def _run(self, action: Action, transcript: Transcript, salt: object) -> Driver[Reply]:
        assert self.toolbox.model
        body = {"run": self.toolbox.specs[action.name], "state": transcript.state, "arguments": action.arguments}
        # Its sample is in the salt. As a call's own, it would ask for a new process.
        call = self.draw.keyed(Call.of(self.toolbox.model, "target", body, 0, salt))
        result = yield from ask(call)
        transcript.replies.append(result)
        transcript.tools_ms += result.ms or 0
        if result.error:
            raise BrokenOffError(f"the tool {action.name}: {result.error}")
        return result


def _numbered(actions: list[Action], before: int) -> list[ToolCall]:
    return [ToolCall(f"call_{n}", action.name, action.arguments) for n, action in enumerate(actions, before + 1)]
