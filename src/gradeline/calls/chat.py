"""What chat models have in common."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from gradeline.calls.model import Body, Model
from gradeline.core.message import Message


def cut_off_error(limit: object) -> str:
    size = f" of {limit}" if limit else ""
    return f"truncated: the reply reached the token limit{size}; raise max_tokens in the options"


class Tool(msgspec.Struct):
    name: str
    description: str
    schema: dict[str, Any]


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


class ChatModel(Model):
    def __init__(self, name: str, options: dict[str, Any]) -> None:
        self.name = name
        self.model_id = name.partition(":")[2]
        self.options = dict(sorted(options.items()))

    @abstractmethod
    def body(self, chat: Chat) -> Body:
        """Puts a request into the provider's form. It is part of the call's key, so a change makes users pay again."""
