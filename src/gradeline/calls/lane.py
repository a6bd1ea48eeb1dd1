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

from gradeline.calls.budget import charge
from gradeline.calls.cache import Cache
from gradeline.calls.model import Call, Model, RejectedError, Role, TransientError, seconds_before_retry
from gradeline.calls.prices import Prices
from gradeline.calls.replies import finish, rejection
from gradeline.calls.secrets import Secrets
from gradeline.calls.throttle import Throttle, Ticket
from gradeline.common.errors import GradelineError, UnfinishedError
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
    def __init__(
        self, model: Model, role: Role, cache: Cache, prices: Prices, secrets: Secrets, throttle: Throttle
    ) -> None:
        self.model, self.role = model, role
        self.cache, self.prices, self.secrets = cache, prices, secrets
        self.throttle = throttle
        self.in_flight = 0
        self.billed = 0
        self.spent = 0.0
        self.waiting: deque[Call] = deque()
        self._is_sorted = True
        self._retries: list[tuple[float, str, Call]] = []  # a heap, by the time at which each is due
        self._tries: Counter[str] = Counter()
        # Errors are not stored, so the next run tries again. Their count is, or trying again would hide a crash.
        self._counts_failures = model.is_own_code and role == "target"
        self._failed_before = cache.failures() if self._counts_failures else {}
        self._own_failures = Counter(self._failed_before)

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

    def add(self, call: Call) -> None:
        self._is_sorted = self._is_sorted and not (self.waiting and self.waiting[-1].sample > call.sample)
        self.waiting.append(call)

    def has_room(self) -> bool:
        return self.throttle.has_room(self.in_flight)

    def launch(self) -> Ticket:
        ticket = self.throttle.launch(self.in_flight)
        self.in_flight += 1
        return ticket

    def take_next(self) -> tuple[Call, Ticket] | None:
        """The next call to send, if one is due and there is room for it."""
        if not self.has_room():
            return None
        if self._retries and self._retries[0][0] <= time.monotonic():
            return heapq.heappop(self._retries)[2], self.launch()
        if self.model.is_own_code and not self._is_sorted:
            # Each sample of a case needs another process, so going sample by sample starts the fewest.
            self.waiting, self._is_sorted = deque(sorted(self.waiting, key=lambda call: call.sample)), True
        return (self.waiting.popleft(), self.launch()) if self.waiting else None

    def settle(self, attempt: Attempt) -> list[Reply]:
        """Returns the replies that are now final. Raises whatever must stop the run."""
        self.in_flight -= 1
        return self.believe(attempt)

    def try_again(self, attempt: Attempt) -> None:
        """Sets aside a result that our own load may have caused."""
        self._log(attempt, "made again under less load")
        if isinstance(attempt.result, RejectedError):
            self._own_failures[attempt.call.key] += 1
        self.waiting.appendleft(attempt.call)

    def believe(self, attempt: Attempt) -> list[Reply]:
        """Takes a result as it is. Returns its call's reply, or nothing if the call will be tried again."""
        call, ticket, result, seconds = attempt
        if isinstance(result, Reply):
            self._log(attempt, f"{result.tokens_in} tokens in, {result.tokens_out} out")
            self.throttle.succeeded(ticket, seconds)
            if result.ms is None:
                result.ms = round(seconds * 1000)
            if self.model.is_own_code:
                result.concurrent = self.throttle.most > 1 or None
                result.failed_tries = self._own_failures.pop(call.key, 0) or None
            if self._failed_before.pop(call.key, None):
                self.cache.forget_failures([call.key])
            return [finish(call, result, self.secrets)]
        self._log(attempt, f"failed: {self.secrets.redact_error(result)}")
        self._tries[call.key] += 1
        tries = self._tries[call.key]
        if isinstance(result, RejectedError):
            self._own_failures[call.key] += 1
        if isinstance(result, RejectedError) and tries >= result.tries:
            if self._counts_failures:
                self.cache.note_failures(call.key, self._own_failures[call.key])
            return [rejection(call, result, self.secrets)]
        wait = seconds_before_retry(result, tries)
        heapq.heappush(self._retries, (time.monotonic() + wait, call.key, call))
        if isinstance(result, TransientError):
            self.throttle.failed(ticket, wait)
            self._stop_on_outage(result, tries, wait)
        elif isinstance(result, GradelineError):
            raise GradelineError(self.secrets.redact_error(result))
        elif not isinstance(result, RejectedError):
            raise result
        return []

    def _stop_on_outage(self, error: TransientError, tries: int, wait: float) -> None:
        model, cause = self.model, self.secrets.redact_error(error)
        if error.unreachable and not self.throttle.answered:
            raise GradelineError(f"Cannot reach {model.name} at {model.endpoint}. {model.advice}")
        if wait > LONGEST_WAIT:
            raise UnfinishedError(f"{model.name} asks for a wait of {wait:.0f} s ({cause}). {RESUME}")
        most_tries = OUTAGE_TRIES if self.throttle.seconds_failing >= OUTAGE_SECONDS else MOST_TRIES
        if tries >= most_tries:
            raise UnfinishedError(f"{model.name} keeps failing ({cause}). {RESUME}")

    def _log(self, attempt: Attempt, outcome: str) -> None:
        key, ms = attempt.call.key, 1000 * attempt.seconds
        log.info("%s %s: call %s took %.0f ms, %s.", self.role, self.model.name, key, ms, outcome)
