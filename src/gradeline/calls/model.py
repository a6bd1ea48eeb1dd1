"""What the call path asks of anything that it calls."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import msgspec

from gradeline.common.hashes import digest
from gradeline.core.rows import Reply

Body = dict[str, Any]
CUT_OFF = "truncated: the reply reached the token limit{limit}; raise max_tokens in the options"


class TransientError(Exception):
    """Nothing came back, and a later try may work."""

    def __init__(self, cause: str, wait: float | None = None, *, unreachable: bool = False) -> None:
        super().__init__(cause)
        self.wait = wait
        self.unreachable = unreachable


class RejectedError(Exception):
    """This one call cannot be answered: it is the case's error, and is not stored. Other calls go on."""

    def __init__(self, cause: str, tries: int = 1) -> None:
        super().__init__(cause)
        self.tries = tries


class Model(ABC):
    """A model, hook, command or HTTP endpoint. Making one is cheap and touches no network."""

    name: str
    endpoint = "local"
    concurrency = (1, 1)  # calls in flight: to start with, and at most
    hosted = False  # bills its calls, whether or not the price is known
    free = False
    advice = ""  # what to do when it cannot be reached

    @cached_property
    def endpoint_hash(self) -> str:
        return digest(self.endpoint)[:12]

    @cached_property
    def origin(self) -> str:
        """A hash of what stands behind the name: an endpoint, or code."""
        return digest(self.endpoint)

    @cached_property
    def identity(self) -> str:
        """Everything but the body that could change a reply."""
        return digest(self.name, self.origin)

    def connect(self) -> None:  # noqa: B027 (most need nothing)
        """Runs before the first call that the store cannot answer."""

    @abstractmethod
    def send(self, body: Body) -> Reply:
        """One try, from any thread. Raises TransientError, RejectedError, or GradelineError to stop the run."""


class Tool(msgspec.Struct):
    name: str
    description: str
    schema: dict[str, Any]


@dataclass
class Chat:
    system: str
    messages: list[dict[str, str]]
    tools: Sequence[Tool] = ()
    schema: dict[str, Any] | None = None  # only a judge's reply has one

    def turns(self) -> list[dict[str, str]]:
        return [{"role": "system", "content": self.system}, *self.messages] if self.system else self.messages

    def function_tools(self) -> Body:
        functions = [{"name": t.name, "description": t.description, "parameters": t.schema} for t in self.tools]
        return {"tools": [{"type": "function", "function": function} for function in functions]} if functions else {}


class ChatModel(Model):
    def __init__(self, name: str, options: dict[str, Any]) -> None:
        self.name = name
        self.model_id = name.partition(":")[2]
        self.options = dict(sorted(options.items()))

    @abstractmethod
    def body(self, chat: Chat) -> Body: ...


class Call(NamedTuple):
    model: Model
    role: str  # target or judge
    body: Body
    request: str
    key: str

    @classmethod
    def of(cls, model: Model, role: str, body: Body, sample: int, salt: object) -> "Call":
        request = digest(model.identity, body, salt)
        return cls(model, role, body, request, digest(request, sample))

    @property
    def size(self) -> int:
        return len(msgspec.json.encode(self.body))
