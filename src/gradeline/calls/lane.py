"""The calls that are waiting for one model, and what to make of each result."""

import heapq
import logging
import time
from collections import Counter, deque
from collections.abc import Sequence
from functools import cached_property
from itertools import islice
from statistics import fmean
from typing import NamedTuple

from gradeline.calls import settings
from gradeline.calls.budget import charge
from gradeline.calls.cache import Cache
from gradeline.calls.model import Call, Model, RejectedError, Role, TransientError, seconds_before_retry
from gradeline.calls.prices import Prices
from gradeline.calls.replies import finish, rejection
from gradeline.calls.secrets import Secrets
from gradeline.calls.throttle import Throttle, Ticket
from gradeline.common.errors import GradelineError
from gradeline.core.reply import Reply

log = logging.getLogger(__name__)

MOST_TRIES = 16
OUTAGE_TRIES, OUTAGE_SECONDS = 3, 20.0  # with nothing but failures for this long, fewer tries are enough
LONGEST_WAIT = 300.0
CALLS_FOR_AN_ESTIMATE = 50
RESUME = "What was paid for is kept, and the same command finishes the job."


class Attempt(NamedTuple):
    """One try of a call, and what came of it."""

    call: Call
    ticket: Ticket
    result: Reply | Exception
    seconds: float


class Lane:
    def __init__(self, model: Model, role: Role, cache: Cache, prices: Prices, secrets: Secrets) -> None:
        self.model, self.role = model, role
        self.cache, self.prices, self.secrets = cache, prices, secrets
        model.connect(secrets)
        fixed = settings.concurrency()
        start, most = (fixed, fixed) if fixed else model.concurrency
        self.throttle = Throttle(start, most, settings.timeout(), fixed=bool(fixed))
        self.in_flight = 0
        self.billed = 0
        self.spent = 0.0
        self.waiting: deque[Call] = deque()
        self._retries: list[tuple[float, str, Call]] = []  # a heap, by the time at which each is due
        self._tries: Counter[str] = Counter()

    @property
    def unsent(self) -> int:
        return len(self.waiting) + len(self._retries)

    def clear(self) -> None:
        """Forgets the calls of a run that has ended early."""
        self.waiting.clear()
        self._retries.clear()
        self._tries.clear()
        self.in_flight = 0

    def estimate(self, calls: Sequence[Call], *, batch: bool = False) -> float | None:
        """What one of these calls will cost, or None if the model has no price."""
        recorded = self.cache.recent(self.model.name, self.role)
        return self.prices.estimate(self.model, fmean(call.size for call in calls), recorded, batch=batch)

    @cached_property
    def first_estimate(self) -> float | None:
        return self.estimate(list(islice(self.waiting, CALLS_FOR_AN_ESTIMATE)))

    @property
    def usd_a_call(self) -> float:
        """What the next call is expected to count against the cap."""
        return self.spent / self.billed if self.billed else charge(self.model, self.first_estimate)

    def bill(self, replies: Sequence[Reply]) -> float:
        """Records what replies cost, and returns what they count against the cap."""
        charges = [charge(self.model, self.prices.cost(self.model, reply)) for reply in replies if reply.checksum]
        self.billed += len(charges)
        self.spent += sum(charges)
        return sum(charges)

    def take_next(self) -> tuple[Call, Ticket] | None:
        """The next call to send, if one is due and the throttle has room for it."""
        if not self.throttle.has_room(self.in_flight):
            return None
        if self._retries and self._retries[0][0] <= time.monotonic():
            call = heapq.heappop(self._retries)[2]
        elif self.waiting:
            call = self.waiting.popleft()
        else:
            return None
        ticket = self.throttle.launch(self.in_flight)
        self.in_flight += 1
        return call, ticket

    def settle(self, attempt: Attempt) -> Reply | None:
        """Returns the call's reply, or None if it will be tried again. Raises whatever must stop the run."""
        call, ticket, result, seconds = attempt
        self.in_flight -= 1
        if isinstance(result, Reply):
            self._log(attempt, f"{result.tokens_in} tokens in, {result.tokens_out} out")
            self.throttle.succeeded(ticket, seconds)
            if result.ms is None:
                result.ms = round(seconds * 1000)
            return finish(call, result, self.secrets)
        self._log(attempt, f"failed: {self.secrets.redact_error(result)}")
        self._tries[call.key] += 1
        tries = self._tries[call.key]
        if isinstance(result, RejectedError) and tries >= result.tries:
            return rejection(call, result, self.secrets)
        wait = seconds_before_retry(result, tries)
        heapq.heappush(self._retries, (time.monotonic() + wait, call.key, call))
        if isinstance(result, TransientError):
            self.throttle.failed(ticket, wait)
            self._stop_on_outage(result, tries, wait)
        elif isinstance(result, GradelineError):
            raise GradelineError(self.secrets.redact_error(result))
        elif not isinstance(result, RejectedError):
            raise result
        return None

    def _stop_on_outage(self, error: TransientError, tries: int, wait: float) -> None:
        model, cause = self.model, self.secrets.redact_error(error)
        if error.unreachable and not self.throttle.answered:
            raise GradelineError(f"Cannot reach {model.name} at {model.endpoint}. {model.advice}")
        if wait > LONGEST_WAIT:
            raise GradelineError(f"{model.name} asks for a wait of {wait:.0f} s ({cause}). {RESUME}")
        most_tries = OUTAGE_TRIES if self.throttle.seconds_failing >= OUTAGE_SECONDS else MOST_TRIES
        if tries >= most_tries:
            raise GradelineError(f"{model.name} keeps failing ({cause}). {RESUME}")

    def _log(self, attempt: Attempt, outcome: str) -> None:
        key, ms = attempt.call.key, 1000 * attempt.seconds
        log.info("%s %s: call %s took %.0f ms, %s.", self.role, self.model.name, key, ms, outcome)
