"""What the call path asks of anything that it calls."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import msgspec

from gradeline.calls.secrets import Secrets
from gradeline.common.hashes import digest
from gradeline.core.reply import Reply
from gradeline.project.params import Concurrency

if TYPE_CHECKING:
    from gradeline.calls.own_code.tracker import Tracker

Body = dict[str, Any]
Role = Literal["target", "judge", "user"]


class RateLimit(NamedTuple):
    name: str  # all models and runs with the same one share it
    seconds_apart: float


class Model(ABC):
    """A model, hook, command or HTTP endpoint. Making one is cheap and touches no network."""

    name: str
    endpoint = "local"
    concurrency = (1, 1)  # a model's calls in flight under `auto`: to start with, and at most
    is_own_code = False  # a team's hook, command or endpoint
    default_concurrency: Concurrency = "auto"
    tracker: "Tracker | None" = None  # for own code whose replies depend on what it read
    hosted = False  # bills its calls, whether or not the price is known
    free = False
    is_remote_api = False
    reports_overload = False  # it refuses the calls that it has no room for, so a slow reply is no sign of a queue
    rate_limit: RateLimit | None = None
    advice = ""  # what to do when it cannot be reached

    @cached_property
    def stored_name(self) -> str:
        """Its name in keys and in the store."""
        return self.name

    @property
    def most_tokens_out(self) -> int | None:
        """None if its requests set no limit."""
        return None

    @cached_property
    def endpoint_hash(self) -> str:
        return digest(self.endpoint)[:12]

    @cached_property
    def origin(self) -> str:
        """A hash of what stands behind the name: an endpoint, or code."""
        return digest(self.endpoint)

    @cached_property
    def identity(self) -> str:
        """A hash of everything but the body that could change a reply."""
        return digest(self.stored_name, self.origin)

    def connect(self, secrets: Secrets) -> None:  # noqa: B027 (most need nothing)
        """Gets ready to send. It runs before the first call that the cache cannot answer."""

    @abstractmethod
    def send(self, call: "Call") -> Reply:
        """Makes one try, from any thread. Raises TransientError, RejectedError, or GradelineError to stop the run."""

    def get_ready_for(self, in_flight: int) -> None:  # noqa: B027
        """Hears that so many calls may soon be in flight."""

    def end_session(self, session: str) -> None:  # noqa: B027
        """Hears that a conversation is over."""

    def most_in_flight(self) -> int:
        return self.concurrency[1]


class Call(NamedTuple):
    """One request to a model."""

    model: Model
    role: Role
    body: Body
    request: str  # a hash of the question, which all of its samples share
    key: str  # its place in the cache
    sample: int = 0
    make_body: Callable[[], Body] | None = None  # for a body that holds values which are in no key
    budget_ms: float | None = None  # the tightest time budget among its case's checks
    case_id: str = ""  # of the first case that asked, for messages
    continues: bool = False  # it is a later turn of a session
    is_fresh: bool = False  # no stored reply will do

    @classmethod
    def of(cls, model: Model, role: Role, body: Body, sample: int, salt: object) -> "Call":
        request = digest(model.identity, body, salt)
        return cls(model, role, body, request, digest(request, sample), sample)

    def body_to_send(self) -> Body:
        """The body for one try."""
        return self.make_body() if self.make_body else self.body

    @property
    def size(self) -> int:
        return len(msgspec.json.encode(self.body))
