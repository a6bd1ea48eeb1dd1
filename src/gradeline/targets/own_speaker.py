"""A team's own code or endpoint in a conversation.

It may keep the history itself, by `session`. A stored turn never reached it in today's session, so a conversation is
replayed whole or not at all.
"""

import os
from collections.abc import Callable

from msgspec import UNSET, structs

from gradeline.calls.caller import Caller
from gradeline.calls.drivers import Driver, ask
from gradeline.calls.model import Body, Call, Model
from gradeline.core.case import Case
from gradeline.core.message import (
    Action,
    Message,
    RawMessage,
    ToolCall,
    actions_in,
    json_text,
    raw_message,
    read_messages,
)
from gradeline.core.output import Output
from gradeline.core.reply import Reply
from gradeline.targets.conversation import BrokenOffError, Draw
from gradeline.targets.transcript import Transcript


class StartAgainError(Exception):
    """Only the first turns of a conversation are stored."""


def _is_from_user(message: RawMessage) -> bool:
    """In Anthropic's form, a tool's result has the role `user` too."""
    return any(turn.role == "user" for turn in read_messages([message]))


def _as_messages(actions: list[Action], first_number: int) -> list[RawMessage]:
    turns = []
    for number, action in enumerate(actions, first_number):
        call = ToolCall(f"call_{number}", action.name, action.arguments)
        turns.append(Message("assistant", tool_calls=[call]))
        turns.append(Message("tool", "" if action.result is UNSET else json_text(action.result), answers=call))
    return list(map(raw_message, turns))


def _own_part(output: Output, transcript: Transcript) -> Output:
    """A target may return the whole conversation so far, only what it has added, or no messages at all."""
    given = output.messages or []
    start = max((position + 1 for position, message in enumerate(given) if _is_from_user(message)), default=0)
    added, actions = given[start:], output.actions
    turns = read_messages(added)
    if given and actions == actions_in(read_messages(given)):
        actions = actions_in(turns)
    elif not actions_in(turns):
        added = [*_as_messages(actions, len(transcript.messages)), *added]
    said = [turn.text for turn in turns if turn.role == "assistant" and turn.text]
    if output.text and output.text not in said:
        added = [*added, {"role": "assistant", "content": output.text}]
    return structs.replace(output, messages=added, actions=actions)


class OwnSpeaker:
    """`body` makes a request from the case as it now stands and a session. With `afresh`, nothing is replayed."""

    def __init__(
        self,
        caller: Caller,
        model: Model,
        draw: Draw,
        salt: str,
        body: Callable[[Case, str | None], Body],
        read: Callable[[Reply], Output],
        *,
        afresh: bool,
    ) -> None:
        self.caller, self.model, self.draw, self.salt = caller, model, draw, salt
        self.body, self.read, self.afresh = body, read, afresh
        self.sessions: list[str] = []  # one for each try at the first turn; none if that was replayed

    def answer(self, transcript: Transcript) -> Driver[None]:
        is_first = not transcript.steps
        call = self._call(transcript, is_first=is_first)
        if is_first or self.sessions or self.afresh:
            reply = yield from ask(call._replace(is_fresh=self.afresh or not is_first))
        elif stored := self.caller.recall(call):
            reply = stored
        else:
            raise StartAgainError
        transcript.replies.append(reply)
        transcript.add(step := _own_part(self.read(reply), transcript))
        if step.error:
            raise BrokenOffError(step.error)

    def _call(self, transcript: Transcript, *, is_first: bool) -> Call:
        draw = self.draw
        case = structs.replace(draw.case, input=list(transcript.messages), state=transcript.state)

        def make_body() -> Body:
            if is_first:
                self.sessions.append(os.urandom(16).hex())
            return self.body(case, self.sessions[-1])

        # No other case may share a turn, which would leave a gap in its session.
        earlier = [reply.checksum for reply in transcript.replies if reply.role == "target"]
        call = draw.call(self.model, "target", self.body(case, None), (self.salt, case.id, earlier))
        return call._replace(make_body=make_body, continues=not is_first)

    def close(self) -> None:
        for session in self.sessions:
            self.model.end_session(session)
