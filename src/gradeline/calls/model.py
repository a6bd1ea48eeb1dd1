"""What the call path asks of anything that it calls."""

import random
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
Role = Literal["target", "judge"]
FIRST_WAIT, LONGEST_BACKOFF = 0.25, 8.0


class TransientError(Exception):
    """Nothing came back, and a later try may work. `wait` is how long the server asked us to wait."""

    def __init__(self, cause: str, wait: float | None = None, *, unreachable: bool = False) -> None:
        super().__init__(cause)
        self.wait = wait
        self.unreachable = unreachable


class RejectedError(Exception):
    """This one call cannot be answered. After `tries` tries it is its case's error, and other calls go on."""

    def __init__(self, cause: str, tries: int = 1) -> None:
        super().__init__(cause)
        self.tries = tries


def seconds_before_retry(error: BaseException | None, tries: int) -> float:
    """As long as the server asked for, or else an exponential back-off with jitter."""
    if isinstance(error, TransientError) and error.wait is not None:
        return max(error.wait, FIRST_WAIT)
    return min(LONGEST_BACKOFF, FIRST_WAIT * 2.0 ** (tries - 1)) * random.uniform(0.75, 1)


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
        """A hash of everything but the body that could change a reply."""
        return digest(self.name, self.origin)

    def connect(self, secrets: Secrets) -> None:  # noqa: B027 (most need nothing)
        """Gets ready to send. It runs before the first call that the cache cannot answer."""

    @abstractmethod
    def send(self, call: "Call") -> Reply:
        """Makes one try, from any thread. Raises TransientError, RejectedError, or GradelineError to stop the run."""

    def get_ready_for(self, in_flight: int) -> None:  # noqa: B027
        """Hears that so many calls may soon be in flight."""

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
