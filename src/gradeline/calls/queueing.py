"""Tells a server that queues calls from one that is merely slow: only a queue makes them slower under more load."""

from collections import defaultdict, deque
from math import log2
from statistics import median

DOUBLINGS_APART = 2  # times are compared between loads that differ fourfold
SLOW_FACTOR, SLOW_SLACK_SECONDS = 2, 0.25
SAME_FACTOR = 1.3
TIMES_KEPT = 15


def _level(in_flight: float) -> int:
    return int(log2(in_flight))


class QueueWatch:
    def __init__(self) -> None:
        self._seconds: dict[int, deque[float]] = defaultdict(lambda: deque(maxlen=TIMES_KEPT))  # by level of load

    def shows_queue(self, in_flight: int, seconds: float) -> bool:
        """Takes in the time of a call that was sent with so many in flight."""
        level = _level(in_flight)
        self._seconds[level].append(seconds)
        lighter = self._usual(level - DOUBLINGS_APART)
        if lighter is None or self.has_cleared(in_flight):
            return False
        return min(seconds, median(self._seconds[level])) > SLOW_FACTOR * lighter + SLOW_SLACK_SECONDS

    def has_cleared(self, in_flight: float) -> bool:
        """Whether a much heavier load has been no slower than this one, which therefore is not queueing."""
        level = _level(in_flight)
        here, heavier = self._usual(level), self._usual(level + DOUBLINGS_APART)
        return here is not None and heavier is not None and heavier <= SAME_FACTOR * here

    def _usual(self, level: int) -> float | None:
        return median(self._seconds[level]) if self._seconds.get(level) else None
