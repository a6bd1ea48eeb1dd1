"""How many calls an endpoint gets at once."""

import time
from typing import NamedTuple

REFUSALS_THAT_MEAN_A_LIMIT = 4
CUT = 0.8
QUICK_GROWTH = 7  # added for each reply, until the first sign of a limit
SMOOTHING = 0.2
SLOW_FACTOR, SLOW_SLACK = 2, 0.25


class Ticket(NamedTuple):
    number: int
    in_flight: int


class Throttle:
    """Climbs quickly, and backs off on a run of refusals or on growing latency.

    A lone failure only delays its own call. A real limit refuses several calls in a row, which scattered faults
    seldom do; then the whole endpoint waits as long as it was told to, and the window shrinks.
    """

    def __init__(
        self, start: int, most: int, timeout: float, *, fixed: bool = False, watches_latency: bool = True
    ) -> None:
        self.start, self.most, self.timeout = start, most, timeout
        self.watches_latency = watches_latency  # False where something else does, and this heeds only refusals
        self.least = start if fixed else 1
        self.window = float(start)
        self.paused_until = 0.0
        self.answered = 0
        self._failing_since: float | None = None
        self.launched = 0
        self._failed: set[int] = set()
        self._last_cut = -1
        self._cautious = False
        self._calm: float | None = None  # latency under light load
        self._recent: float | None = None
        self._opened = time.monotonic()

    @property
    def seconds_failing(self) -> float:
        """For how long nothing but failures has come back."""
        return time.monotonic() - self._failing_since if self._failing_since else 0.0

    def has_room(self, in_flight: int) -> bool:
        return in_flight < int(self.window) and time.monotonic() >= self.paused_until

    def launch(self, in_flight: int) -> Ticket:
        self.launched += 1
        return Ticket(self.launched, in_flight + 1)

    def succeeded(self, ticket: Ticket, seconds: float) -> None:
        self.answered += 1
        self._failing_since = None
        if not self.watches_latency:
            self.window = min(self.most, self.window + 1 / self.window)
            return
        self._recent = _blend(self._recent, seconds)
        if ticket.in_flight <= self.start or self._calm is None:
            self._calm = _blend(self._calm, seconds)
        if self._recent > SLOW_FACTOR * self._calm + SLOW_SLACK:
            self._cautious = True
            self.window = max(min(self.window, self.start), self.window - 1)
        elif self._clears_in_time():
            # With care: one more a round trip, and no more than one a second.
            growth = min(1.0, self._recent) / self.window if self._cautious else QUICK_GROWTH
            self.window = min(self.most, self.window + growth)

    def _clears_in_time(self) -> bool:
        """Whether a server that works through the window one by one would finish well within the time-out."""
        seconds_a_reply = (time.monotonic() - self._opened) / self.answered
        return (self.window + QUICK_GROWTH) * seconds_a_reply < self.timeout / 4

    def failed(self, ticket: Ticket, wait: float) -> None:
        self._failing_since = self._failing_since or time.monotonic()
        self._failed.add(ticket.number)
        run = REFUSALS_THAT_MEAN_A_LIMIT
        firsts = range(ticket.number - run + 1, ticket.number + 1)
        if not any(self._failed.issuperset(range(first, first + run)) for first in firsts):
            return
        self.paused_until = max(self.paused_until, time.monotonic() + wait)
        if ticket.number > self._last_cut:
            self._last_cut, self._cautious = self.launched, True
            self.window = max(self.least, CUT * min(self.window, ticket.in_flight))


def _blend(average: float | None, seconds: float) -> float:
    return seconds if average is None else average + SMOOTHING * (seconds - average)
