"""The calls that are waiting for one model, and what to make of each result."""

import heapq
import logging
import time
from collections import Counter, deque
from typing import NamedTuple

from gradeline.calls.cache import Cache
from gradeline.calls.errors import FaultError, RejectedError, TransientError, seconds_before_retry
from gradeline.calls.health import Health
from gradeline.calls.model import Call, Model, Role
from gradeline.calls.replies import finish, rejection
from gradeline.calls.secrets import Secrets
from gradeline.calls.tariff import Tariff
from gradeline.calls.throttle import Throttle, Ticket
from gradeline.common.errors import GradelineError
from gradeline.core.reply import Reply

log = logging.getLogger(__name__)

TRIES_IF_KNOWN_TO_FAIL = 2


class Job(NamedTuple):
    call: Call
    ticket: Ticket
    reserved: float


class Attempt(NamedTuple):
    """One try of a call, and what came of it."""

    call: Call
    ticket: Ticket
    reserved: float
    result: Reply | Exception
    seconds: float


class LaneParts(NamedTuple):
    model: Model
    role: Role
    cache: Cache
    secrets: Secrets
    tariff: Tariff
    health: Health


class Lane:
    def __init__(self, parts: LaneParts, throttle: Throttle) -> None:
        self.model, self.role, self.cache, self.secrets, self.tariff, self.health = parts
        self.throttle = throttle
        self.in_flight = 0
        self.waiting: deque[Call] = deque()
        self._is_sorted = True
        self._retries: list[tuple[float, str, Call]] = []  # a heap, by the time at which each is due
        self._undecided: list[tuple[Call, FaultError]] = []  # out of tries, with no sign yet of whose fault that is
        self._tries: Counter[str] = Counter()
        # Errors are not stored, so the next run tries again. Their count is, or trying again would hide a crash.
        self._counts_failures = self.model.is_own_code and self.role == "target"
        self._failed_before = self.cache.failures() if self._counts_failures else {}
        self._own_failures = Counter(self._failed_before)

    @property
    def unsent(self) -> int:
        return len(self.waiting) + len(self._retries) + len(self._undecided)

    @property
    def is_idle(self) -> bool:
        return not (self.in_flight or self.waiting or self._retries)

    def clear(self) -> None:
        """Forgets the calls of a run that has ended early."""
        for calls in (self.waiting, self._retries, self._undecided, self._tries):
            calls.clear()
        self.in_flight = 0

    def add(self, call: Call) -> None:
        if call.continues:  # an open session holds on to a process
            self.waiting.appendleft(call)
            return
        if self.waiting and self.waiting[-1].sample > call.sample:
            self._is_sorted = False
        self.waiting.append(call)

    # Sending

    def has_room(self) -> bool:
        return self.throttle.has_room(self.in_flight) and not self.health.doubts_settings(self.unsent)

    def next_call(self) -> Call | None:
        """The call to send next, if one is due and there is room for it. It stays in line until it is removed."""
        if not self.has_room():
            return None
        if self._retries and self._retries[0][0] <= time.monotonic():
            return self._retries[0][2]
        if self.model.is_own_code and not self._is_sorted:
            # Each sample of a case needs another process, so going sample by sample starts the fewest.
            self.waiting = deque(sorted(self.waiting, key=lambda call: (not call.continues, call.sample)))
            self._is_sorted = True
        return self.waiting[0] if self.waiting else None

    def remove(self, next_call: Call) -> None:
        if self._retries and self._retries[0][2] is next_call:
            heapq.heappop(self._retries)
        else:
            self.waiting.popleft()

    def launch(self, next_call: Call, reserved: float) -> Job:
        self.remove(next_call)
        self.in_flight += 1
        return Job(next_call, self.throttle.launch(self.in_flight - 1), reserved)

    # Results

    def settle(self, attempt: Attempt) -> list[Reply]:
        """Returns the replies that are now final. Raises whatever must stop the run."""
        self.in_flight -= 1
        return self.believe(attempt)

    def conclude(self) -> list[Reply]:
        """Decides what was waiting for more evidence, once no more will come."""
        if not self.in_flight and self.health.doubts_settings(self.unsent):
            raise self.health.bad_settings()
        if not (self._undecided and self.is_idle):
            return []
        undecided, self._undecided = self._undecided, []
        if not self.health.are_few(len({call.request for call, _ in undecided})):
            call, error = undecided[-1]
            raise self._redacted(self.health.outage(call, error, self.secrets.redact_error(error)))
        return [self._own_fault(call, error) for call, error in undecided]

    def try_again(self, attempt: Attempt) -> None:
        """Sets aside a result that our own load may have caused."""
        self._log(attempt, "made again under less load")
        if isinstance(attempt.result, RejectedError):
            self._own_failures[attempt.call.key] += 1
        self.waiting.appendleft(attempt.call)

    def believe(self, attempt: Attempt) -> list[Reply]:
        """Takes a result as it is. Returns its call's reply, or nothing if the call will be tried again."""
        result = attempt.result
        if isinstance(result, Reply):
            self._log(attempt, f"{result.tokens_in} tokens in, {result.tokens_out} out")
            return [self._answered(attempt, result)]
        self._log(attempt, f"failed: {self.secrets.redact_error(result)}")
        self._tries[attempt.call.key] += 1
        if isinstance(result, RejectedError):
            return self._rejected(attempt.call, result)
        if isinstance(result, TransientError):
            return self._failed(attempt, result)
        raise self._redacted(result) if isinstance(result, GradelineError) else result

    def _answered(self, attempt: Attempt, reply: Reply) -> Reply:
        call = attempt.call
        self.throttle.succeeded(attempt.ticket, attempt.seconds)
        self.health.succeeded(call, attempt.ticket.number)
        while self._undecided:  # the server works, so one more try decides
            self.waiting.appendleft(self._undecided.pop()[0])
        if reply.ms is None:
            reply.ms = round(attempt.seconds * 1000)
        if self.model.is_own_code:
            reply.concurrent = True if self.throttle.most > 1 else None
            reply.failed_tries = self._own_failures.pop(call.key, 0) or None
        if self._failed_before.pop(call.key, None):
            self.cache.forget_failures([call.key])
        return finish(call, reply, self.secrets)

    def _rejected(self, call: Call, error: RejectedError) -> list[Reply]:
        self._own_failures[call.key] += 1
        if self._tries[call.key] < error.tries:
            self._retry_later(call, error)
            return []
        if self._counts_failures:
            self.cache.note_failures(call.key, self._own_failures[call.key])
        self.throttle.rejected()
        self.health.rejected(call, error, self.secrets.redact_error(error))
        if self.health.has_only_rejections:
            self.waiting.rotate(len(self.waiting) * 3 // 8)  # cases that stand together often share a fault
        return [rejection(call, error, self.secrets)]

    def _failed(self, attempt: Attempt, error: TransientError) -> list[Reply]:
        call, tries = attempt.call, self._tries[attempt.call.key]
        if isinstance(error, FaultError) and self.health.is_known_to_fail(call):
            if tries >= TRIES_IF_KNOWN_TO_FAIL:
                return [self._own_fault(call, error)]
            self._retry_later(call, error)
            return []
        self.throttle.failed(attempt.ticket, error, self.in_flight)
        server_works = self.health.failed(call, self.throttle.launched)
        if not isinstance(error, FaultError) or tries < error.tries:
            self._retry_later(call, error)
        elif server_works:
            return [self._own_fault(call, error)]
        else:
            self._undecided.append((call, error))
        if not (isinstance(error, FaultError) and self._may_be_own_faults()):
            try:
                self.health.require_no_outage(call, error, self.secrets.redact_error(error))
            except GradelineError as outage:
                raise self._redacted(outage) from None
        return []

    def _may_be_own_faults(self) -> bool:
        return self.unsent <= 1 or self.health.are_few(self.unsent)

    def _retry_later(self, call: Call, error: Exception) -> None:
        due = time.monotonic() + seconds_before_retry(error, self._tries[call.key])
        heapq.heappush(self._retries, (due, call.key, call))

    def _own_fault(self, call: Call, error: FaultError) -> Reply:
        self.health.blame(call)
        return rejection(call, error, self.secrets)

    def _redacted(self, error: GradelineError) -> GradelineError:
        return type(error)(self.secrets.redact_error(error))

    def _log(self, attempt: Attempt, outcome: str) -> None:
        key, ms = attempt.call.key, 1000 * attempt.seconds
        log.info("%s %s: call %s took %.0f ms, %s.", self.role, self.model.name, key, ms, outcome)
