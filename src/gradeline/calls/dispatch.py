"""Sends calls to one model: concurrently, with retries, within the budget.

Threads only send. This thread decides everything, and stores a reply before its slot is used again, so a killed
run loses no more than the calls in flight.
"""

import heapq
import random
import time
from collections import Counter, deque
from collections.abc import Callable, Sequence
from queue import Empty, SimpleQueue
from threading import Thread
from typing import NamedTuple

from gradeline.calls.model import Call, RejectedError, TransientError
from gradeline.calls.replies import finish, redact
from gradeline.calls.throttle import Throttle, Ticket
from gradeline.common.errors import GradelineError
from gradeline.core.rows import Reply

MOST_TRIES = 16
OUTAGE_TRIES, OUTAGE_SECONDS = 3, 20.0  # with nothing but failures for this long, fewer tries are enough
FIRST_WAIT, LONGEST_BACKOFF, LONGEST_WAIT = 0.25, 8.0, 300.0
RESUME = "What was paid for is kept, and the same command finishes the job."


class Outcome(NamedTuple):
    call: Call
    ticket: Ticket
    result: Reply | Exception
    seconds: float


class Dispatch:
    def __init__(
        self,
        calls: Sequence[Call],
        throttle: Throttle,
        keep: Callable[[list[Reply]], None],
        affordable: Callable[[int], bool],
    ) -> None:
        self.waiting = deque(calls)
        self.throttle, self.keep, self.affordable = throttle, keep, affordable
        self.retries: list[tuple[float, str, Call]] = []
        self.tries: Counter[str] = Counter()
        self.jobs: SimpleQueue[tuple[Call, Ticket] | None] = SimpleQueue()
        self.outcomes: SimpleQueue[Outcome] = SimpleQueue()
        self.flying = self.threads = 0
        self.fatal: Exception | None = None

    def run(self) -> int:
        """Returns how many calls the budget left unsent."""
        try:
            while self.flying or (self._unsent and not self.fatal and self.affordable(1)):
                self._launch()
                self._collect(self._next_wake())
        except KeyboardInterrupt:
            self._collect(0)
            raise
        finally:
            for _ in range(self.threads):
                self.jobs.put(None)
        if self.fatal:
            raise self.fatal
        return self._unsent

    @property
    def _unsent(self) -> int:
        return len(self.waiting) + len(self.retries)

    def _launch(self) -> None:
        while not self.fatal and self.throttle.has_room(self.flying) and self.affordable(self.flying + 1):
            if self.retries and self.retries[0][0] <= time.monotonic():
                call = heapq.heappop(self.retries)[2]
            elif self.waiting:
                call = self.waiting.popleft()
            else:
                return
            self.jobs.put((call, self.throttle.launch(self.flying)))
            self.flying += 1
            if self.threads < self.flying:
                # A daemon, so that Ctrl-C need not wait for a slow reply.
                Thread(target=self._work, daemon=True).start()
                self.threads += 1

    def _work(self) -> None:
        while job := self.jobs.get():
            call, ticket = job
            started = time.monotonic()
            result: Reply | Exception
            try:
                result = call.model.send(call.body)
            except Exception as error:
                result = error
            self.outcomes.put(Outcome(call, ticket, result, time.monotonic() - started))

    def _next_wake(self) -> float:
        now = time.monotonic()
        due = max(self.throttle.paused_until, self.retries[0][0] if self.retries and not self.waiting else 0)
        return due - now if due > now else 0.05 * bool(self.flying)

    def _collect(self, patience: float) -> None:
        arrived = []
        try:
            arrived.append(self.outcomes.get(timeout=patience))
            while True:
                arrived.append(self.outcomes.get_nowait())
        except Empty:
            self.flying -= len(arrived)
        if replies := [reply for outcome in arrived if (reply := self._settle(outcome))]:
            self.keep(replies)

    def _settle(self, outcome: Outcome) -> Reply | None:
        call, ticket, result, seconds = outcome
        if isinstance(result, Reply):
            self.throttle.succeeded(ticket, seconds)
            return finish(call, result, round(seconds * 1000) if result.ms is None else result.ms)
        self.tries[call.key] += 1
        tries = self.tries[call.key]
        wait = min(LONGEST_BACKOFF, FIRST_WAIT * 2 ** (tries - 1)) * random.uniform(0.75, 1)
        if isinstance(result, RejectedError):
            if tries >= result.tries:
                return Reply(key=call.key, text="", model=call.model.name, error=redact(str(result)))
        elif isinstance(result, TransientError):
            wait = wait if result.wait is None else max(result.wait, FIRST_WAIT)
            self.throttle.failed(ticket, wait)
            self.fatal = self.fatal or self._outage(call, result, tries, wait)
        elif not self.fatal:
            self.fatal = GradelineError(redact(str(result))) if isinstance(result, GradelineError) else result
        heapq.heappush(self.retries, (time.monotonic() + wait, call.key, call))
        return None

    def _outage(self, call: Call, error: TransientError, tries: int, wait: float) -> GradelineError | None:
        model = call.model
        if error.unreachable and not self.throttle.answered:
            return GradelineError(f"Cannot reach {model.name} at {model.endpoint}. {model.advice}")
        if wait > LONGEST_WAIT:
            return GradelineError(redact(f"{model.name} asks for a wait of {wait:.0f} s ({error}). {RESUME}"))
        if tries >= (OUTAGE_TRIES if self.throttle.seconds_failing >= OUTAGE_SECONDS else MOST_TRIES):
            return GradelineError(redact(f"{model.name} keeps failing ({error}). {RESUME}"))
        return None
