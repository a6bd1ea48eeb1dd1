"""How many calls at once a team's own code can take. It is judged in rounds, from their times and failures alone."""

from collections import deque
from collections.abc import Sequence
from math import inf, sqrt
from statistics import fmean, pstdev
from typing import NamedTuple

FIRST_GROWTH, LATER_GROWTH = 8, 2
TOO_QUICK_TO_GAIN = 0.003  # seconds; handing a call over takes about as long
SLACK_SECONDS = 0.005
# A round's mean time over the unloaded one: up to these it is unloaded, may still grow, and may stay as it is.
UNLOADED, GROWING, BEARABLE = 1.1, 1.3, 1.4
FAILURE_SHARE, FAILURE_COUNT = 0.1, 3
CALM_TIMES_KEPT = 200
MOST_PATIENCE = 16  # rounds between tries at a level that was too high


class Round(NamedTuple):
    """The results of as many calls as were allowed in flight."""

    seconds: Sequence[float]  # of those that succeeded
    failures: int
    over_budget: int  # successes that took longer than their case allows

    @property
    def failure_share(self) -> float:
        return self.failures / (self.failures + len(self.seconds))


class Ramp:
    """Climbs while that raises throughput, and falls back when calls queue or fail."""

    def __init__(self) -> None:
        self.level = 1
        self.ceiling: int | None = None  # set once load has made calls fail
        self.usual_failure_share = 0.0
        self._calm: deque[float] = deque(maxlen=CALM_TIMES_KEPT)  # times under no load
        self._growth = FIRST_GROWTH
        self._patience, self._rounds_to_wait = 1, 0
        self._level_at_cut: float = inf  # at which calls were last seen to queue
        self._before_cut: Round | None = None

    @property
    def next_level(self) -> int:
        """The level to which it would climb if this round shows no load."""
        return self.ceiling or self.level * self._growth

    def has_unusual_failures(self, results: Round) -> bool:
        """Overload fails many calls at once. A few scattered failures are the code's own, and are believed."""
        expected = self.usual_failure_share * (results.failures + len(results.seconds))
        excess = results.failures - expected - 2 * sqrt(expected)
        is_dense = excess >= FAILURE_COUNT or excess >= FAILURE_SHARE * (results.failures + len(results.seconds))
        return self.level > 1 and results.failures > 0 and is_dense

    def failures_were_load(self, successes: int) -> None:
        """`successes` is how many calls got through in the round that failed."""
        self.level = self.ceiling = max(1, min(successes, self.level * 3 // 4))

    def failures_were_own(self, results: Round) -> None:
        self.usual_failure_share = max(self.usual_failure_share, results.failure_share)

    def end_round(self, results: Round, most: int) -> bool:
        """Sets the next level. Returns whether calls were queueing, so that their times cannot be believed."""
        if not results.seconds:
            return False
        if self.level == 1 or self._cut_did_not_help(results):
            self._calm.extend(results.seconds)
        if self.level == 1 and fmean(self._calm) < TOO_QUICK_TO_GAIN:
            return False
        slowdown = self._slowdown(results.seconds)
        # Where a time budget is at stake, even a short queue is too long.
        if self.level > 1 and slowdown > (UNLOADED if results.over_budget else BEARABLE):
            self._cut(results, slowdown)
            return True
        if results.over_budget and self.level > max(1, self._level_at_cut / 2):
            # So near a level that queued, one call can have waited without moving the round's mean.
            self.level, self._rounds_to_wait = max(1, int(self._level_at_cut // 2)), self._patience
            return True
        if self.level > 1 and slowdown <= UNLOADED:
            self._calm.extend(results.seconds)
        if self.level >= self._level_at_cut and slowdown <= UNLOADED:  # what was taken for a limit was none
            self._growth, self._patience, self._level_at_cut = FIRST_GROWTH, 1, inf
        self._rounds_to_wait -= 1
        if slowdown <= GROWING and self._rounds_to_wait < 0 and fmean(self._calm) >= TOO_QUICK_TO_GAIN:
            growth = self._growth if slowdown <= UNLOADED else LATER_GROWTH
            self.level = min(self.level * growth, most, self.ceiling or most)
        return False

    def _slowdown(self, seconds: Sequence[float]) -> float:
        """How many times longer calls took than under no load, beyond what their scatter explains."""
        noise = 2 * pstdev(self._calm) * sqrt(1 / len(seconds) + 1 / len(self._calm))
        return (fmean(seconds) - noise - SLACK_SECONDS) / max(fmean(self._calm), 1e-6)

    def _cut(self, results: Round, slowdown: float) -> None:
        # By Little's law, this many calls were being worked on while the others waited.
        working = self.level / slowdown
        self._level_at_cut = self.level
        self.level = max(1, min(int(working), self.level - 1))
        self._growth = LATER_GROWTH
        self._patience = min(2 * self._patience, MOST_PATIENCE)
        self._rounds_to_wait = self._patience
        self._before_cut = results

    def _cut_did_not_help(self, results: Round) -> bool:
        """Then the calls were not queueing: the few times that were taken for the unloaded one were lucky."""
        before, self._before_cut = self._before_cut, None
        if before is None or len(self._calm) >= FIRST_GROWTH or fmean(results.seconds) < 0.9 * fmean(before.seconds):
            return False
        self._calm.extend(before.seconds)
        self._growth, self._patience, self._rounds_to_wait = FIRST_GROWTH, 1, 0
        return True
