"""What chat models have in common."""

import logging
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import msgspec

from gradeline.calls.errors import RejectedError
from gradeline.calls.model import Body, Call
from gradeline.calls.served import ServedModel
from gradeline.core.message import Message
from gradeline.core.reply import Reply

log = logging.getLogger(__name__)

Rewrite = Callable[[Body], Body]


def cut_off_error(limit: object) -> str:
    size = f" of {limit}" if limit else ""
    return f"truncated: the reply reached the token limit{size}; raise max_tokens in the options"


class Tool(msgspec.Struct):
    name: str
    description: str
    schema: dict[str, Any]
    run: str | msgspec.UnsetType = msgspec.UNSET  # FILE:FUNCTION


@dataclass
class Chat:
    """A request in no provider's form."""

    system: str
    messages: list[Message]
    tools: Sequence[Tool] = ()
    schema: dict[str, Any] | None = None  # only a judge's reply has one

    def turns(self) -> list[Message]:
        return [Message("system", self.system), *self.messages] if self.system else self.messages

    def function_tools(self) -> Body:
        """The tools in OpenAI's form, which Ollama shares."""
        if not self.tools:
            return {}
        functions = [{"name": t.name, "description": t.description, "parameters": t.schema} for t in self.tools]
        return {"tools": [{"type": "function", "function": function} for function in functions]}


@dataclass(frozen=True)
class Fallback:
    """Another way to ask, for a server that refuses the usual one. It is in no key."""

    notice: str
    rewrite: Rewrite


class ChatModel(ServedModel):
    keeps_turns = False  # whether a reply with tool calls must have its `turn`

    @abstractmethod
    def body(self, chat: Chat) -> Body:
        """Puts a request into the provider's form. It is part of the call's key, so a change makes users pay again."""

    @abstractmethod
    def post(self, body: Body) -> Reply:
        """Sends one request."""

    def fallback_for(self, body: Body, refusal: str) -> Fallback | None:
        """What may get past the server's refusal of a body."""
        return None

    @cached_property
    def _fallbacks(self) -> dict[Fallback, None]:
        return {}

    def send(self, call: Call) -> Reply:
        body = call.body_to_send()
        for known in list(self._fallbacks):
            body = known.rewrite(body)
        new: list[Fallback] = []
        while True:
            try:
                reply = self.post(body)
            except RejectedError as error:
                fallback = self.fallback_for(body, str(error))
                if fallback is None:
                    raise
                body = fallback.rewrite(body)
                new.append(fallback)
            else:
                self._remember(new)
                return reply

    def _remember(self, fallbacks: list[Fallback]) -> None:
        for fallback in fallbacks:
            if fallback not in self._fallbacks:
                self._fallbacks[fallback] = None
                log.warning("%s %s.", self.name, fallback.notice)
