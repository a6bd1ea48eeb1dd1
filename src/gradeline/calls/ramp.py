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
UNLOADED_TIMES_KEPT = 200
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
        self._unloaded_times: deque[float] = deque(maxlen=UNLOADED_TIMES_KEPT)
        self._growth = FIRST_GROWTH
        self._patience, self._rounds_to_wait = 1, 0
        self._level_at_cut: float = inf  # at which calls were last seen to queue
        self._before_cut: Round | None = None

    @property
    def next_level(self) -> int:
        """The level to which it would climb if this round shows no load."""
        return self.ceiling or self.level * self._growth

    def has_unusual_failures(self, results: Round) -> bool:
        """Whether so many calls failed at once that load may be the cause. Scattered failures are the code's own."""
        calls = results.failures + len(results.seconds)
        expected = self.usual_failure_share * calls
        excess = results.failures - expected - 2 * sqrt(expected)
        is_dense = excess >= FAILURE_COUNT or excess >= FAILURE_SHARE * calls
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
            self._unloaded_times.extend(results.seconds)
        if self.level == 1 and self._is_too_quick_to_gain():
            return False
        slowdown = self._slowdown(results.seconds)
        # Where a time budget is at stake, even a short queue is too long.
        most_slowdown = UNLOADED if results.over_budget else BEARABLE
        if self.level > 1 and slowdown > most_slowdown:
            self._cut(results, slowdown)
            return True
        is_near_a_queue = self.level > max(1, self._level_at_cut / 2)
        if results.over_budget and is_near_a_queue:
            # One call can have waited there without moving the round's mean.
            self._step_back_from_queue()
            return True
        if slowdown <= UNLOADED:
            self._note_unloaded_round(results)
        self._grow_if_due(slowdown, most)
        return False

    def _is_too_quick_to_gain(self) -> bool:
        return fmean(self._unloaded_times) < TOO_QUICK_TO_GAIN

    def _step_back_from_queue(self) -> None:
        self.level = max(1, int(self._level_at_cut // 2))
        self._rounds_to_wait = self._patience

    def _note_unloaded_round(self, results: Round) -> None:
        if self.level > 1:  # the times at level 1 are recorded already
            self._unloaded_times.extend(results.seconds)
        if self.level >= self._level_at_cut:  # what was taken for a limit was none
            self._growth = FIRST_GROWTH
            self._patience = 1
            self._level_at_cut = inf

    def _grow_if_due(self, slowdown: float, most: int) -> None:
        self._rounds_to_wait -= 1
        if slowdown > GROWING or self._rounds_to_wait >= 0 or self._is_too_quick_to_gain():
            return
        growth = self._growth if slowdown <= UNLOADED else LATER_GROWTH
        self.level = min(self.level * growth, most, self.ceiling or most)

    def _slowdown(self, seconds: Sequence[float]) -> float:
        """How many times longer calls took than under no load, beyond what their scatter explains."""
        noise = 2 * pstdev(self._unloaded_times) * sqrt(1 / len(seconds) + 1 / len(self._unloaded_times))
        return (fmean(seconds) - noise - SLACK_SECONDS) / max(fmean(self._unloaded_times), 1e-6)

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
        """Returns whether the round after a cut was hardly quicker, and if so lets the level climb freely again.

        The calls were then not queueing: the few times that were taken for the unloaded one were lucky.
        """
        before, self._before_cut = self._before_cut, None
        if before is None or len(self._unloaded_times) >= FIRST_GROWTH:
            return False
        if fmean(results.seconds) < 0.9 * fmean(before.seconds):
            return False
        self._unloaded_times.extend(before.seconds)
        self._growth = FIRST_GROWTH
        self._patience = 1
        self._rounds_to_wait = 0
        return True
