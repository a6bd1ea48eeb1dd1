"""How many calls a model gets at once."""

import time
from typing import NamedTuple

from gradeline.calls import errors
from gradeline.calls.model import Model
from gradeline.calls.queueing import QueueWatch

FAILURES_THAT_MEAN_A_LIMIT = 3
# What a reply adds to the window. After a sign of a limit it starts at the first, and doubles with each round.
SLOWEST_GROWTH, FASTEST_GROWTH = 0.002, 15
GROWTH_NEAR_A_LIMIT = 0.5  # until it has grown back to this, even a lone refusal takes a place away
GROWTH_WHERE_CALLS_MAY_QUEUE = 7
SILENCE_SECONDS, WINDOW_AFTER_SILENCE = 0.25, 32  # a refusal comes quickly, so silence is consent


class Ticket(NamedTuple):
    number: int
    in_flight: int


class Throttle:
    """Climbs quickly, and falls back to what the server is seen to accept.

    A lone failure only delays its own call. A real limit refuses several calls in a row, which scattered faults
    seldom do. The window then shrinks to the calls that are still in flight, and if there are none, all calls wait.
    """

    def __init__(self, start: int, most: int, *, least: int = 1) -> None:
        self.start, self.most, self.least = start, most, least
        self.window = float(start)
        self.launched = 0
        self.queue_watch: QueueWatch | None = None
        self.timeout: float | None = None  # set where a server may work through the calls one by one
        self.opens_on_silence = False
        self._fastest_growth: float = FASTEST_GROWTH
        self._growth: float = FASTEST_GROWTH
        self._answered = 0
        self._failed: set[int] = set()
        self._pauses = 0
        self._paused_until = 0.0
        self._first_launch = 0.0

    @classmethod
    def for_served(cls, model: Model, most_connections: int, timeout: float) -> "Throttle":
        start, most = model.concurrency
        throttle = cls(start, max(start, min(most, most_connections)))
        throttle.timeout = None if model.is_remote_api and model.reports_overload else timeout
        throttle.opens_on_silence = model.reports_overload
        if not model.reports_overload:
            throttle.queue_watch = QueueWatch()
            throttle._growth = throttle._fastest_growth = GROWTH_WHERE_CALLS_MAY_QUEUE
        return throttle

    def has_room(self, in_flight: int) -> bool:
        now = time.monotonic()
        if self.opens_on_silence and in_flight and now - self._first_launch >= SILENCE_SECONDS:
            self.window = min(self.most, max(self.window, WINDOW_AFTER_SILENCE))
            self.opens_on_silence = False
        return in_flight < int(self.window) and now >= self._paused_until

    def launch(self, in_flight: int) -> Ticket:
        self._first_launch = self._first_launch or time.monotonic()
        self.launched += 1
        return Ticket(self.launched, in_flight + 1)

    def succeeded(self, ticket: Ticket, seconds: float) -> None:
        self._answered += 1
        self._pauses = 0
        if self.queue_watch and self.queue_watch.shows_queue(ticket.in_flight, seconds):
            self.window = min(self.window, max(self.start, ticket.in_flight / 2))
            self._growth = SLOWEST_GROWTH
            return
        if self.queue_watch and self.queue_watch.has_cleared(self.window):
            self._growth = self._fastest_growth
        self._growth = min(self._fastest_growth, self._growth * 2 ** (1 / self.window))
        if self._clears_in_time(self.window + self._growth):
            self.window = min(self.most, self.window + self._growth)

    def _clears_in_time(self, window: float) -> bool:
        """Whether a server that works through the window one by one would finish well within the time-out."""
        seconds_a_reply = (time.monotonic() - self._first_launch) / self._answered
        return self.timeout is None or window * seconds_a_reply < self.timeout / 4

    def _is_among_failures_in_a_row(self, ticket: Ticket) -> bool:
        """Whether enough calls that were sent one after another have failed, with this one among them."""
        length = FAILURES_THAT_MEAN_A_LIMIT
        starts = range(ticket.number - length + 1, ticket.number + 1)
        return any(self._failed.issuperset(range(start, start + length)) for start in starts)

    def rejected(self) -> None:
        self.opens_on_silence = False

    def failed(self, ticket: Ticket, error: errors.TransientError, in_flight: int) -> None:
        """`in_flight` is the number of other calls that are still on their way."""
        self.opens_on_silence = False
        self._failed.add(ticket.number)
        is_limit = self._is_among_failures_in_a_row(ticket)
        if is_limit or self._growth < GROWTH_NEAR_A_LIMIT:
            self.window = max(self.least, min(self.window, in_flight))
        if not is_limit:
            return
        self._growth = SLOWEST_GROWTH
        if in_flight < self.least and time.monotonic() >= self._paused_until:
            # Faults may be those of a few calls, behind which the others must not wait for long.
            self._pauses = 1 if isinstance(error, errors.FaultError) else self._pauses + 1
            self._paused_until = time.monotonic() + errors.seconds_before_retry(error, self._pauses)
