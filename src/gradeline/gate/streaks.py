"""Suspects that are sampled again until one sample clears them, or a streak rules chance out."""

from collections import deque
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple, Protocol, TypeVar

from gradeline.core.grade import Status
from gradeline.core.outcome import Outcome, passes
from gradeline.stats.power import streak_needed

State = Literal["open", "cleared", "confirmed"]
KINDS_OF_STREAK = 3  # those that `streak_of` tells apart, besides the one that forgives a pass


class Suspect(Protocol):
    def state(self) -> State:
        """What its samples so far show."""


S = TypeVar("S", bound=Suspect)


def streak_state(samples_off: Sequence[bool], needed: int) -> State:
    if not all(samples_off):
        return "cleared"
    return "confirmed" if len(samples_off) >= needed else "open"


class Streak(NamedTuple):
    """So many samples that are one of `against` confirm a case, and any other clears it. `skipped` ones do neither."""

    needed: int
    against: tuple[Status, ...]
    skipped: tuple[Status, ...] = ()
    needed_after_a_pass: int | None = None  # if set, one pass does not clear it

    def still_needed(self, samples: Sequence[Outcome]) -> int | None:
        """None once the case is cleared."""
        against = sum(sample.status in self.against for sample in samples)
        skipped = sum(sample.status in self.skipped for sample in samples)
        in_favour = len(samples) - against - skipped
        needed = self.needed_after_a_pass if in_favour else self.needed
        if in_favour > 1 or needed is None or skipped >= needed:
            return None
        return max(0, needed - against)

    def state(self, samples: Sequence[Outcome]) -> State:
        still_needed = self.still_needed(samples)
        if still_needed is None:
            return "cleared"
        return "open" if still_needed else "confirmed"


def streak_of(before: Sequence[Outcome], cases: int, alpha: float, *, forgiving: bool) -> Streak | None:
    """The streak that would confirm a case with these samples in the baseline, if any can."""
    graded = passes(before)
    if len(graded) < 2:
        return None
    kinds = KINDS_OF_STREAK + 1 if forgiving else KINDS_OF_STREAK
    ways_to_trip = cases * kinds
    needed = streak_needed(ways_to_trip, len(graded), alpha)
    if len(graded) < len(before):
        return Streak(needed, ("fail",), skipped=("error",)) if all(graded) else None
    if not all(graded):
        return Streak(needed, ("error",))
    after_a_pass = streak_needed(ways_to_trip, len(graded), alpha, stray_passes=1) if forgiving else None
    return Streak(needed, ("fail", "error"), needed_after_a_pass=after_a_pass)


def next_round_size(taken: int, still_needed: int) -> int:
    """Rounds grow quickly, since each costs a model's latency and few flukes outlast the first."""
    return max(1, min(2 * taken, still_needed))


def sample_until_one_is_confirmed(suspects: Sequence[S], take_round: Callable[[list[S]], None]) -> None:
    """Few are sampled at once, to bound the spend when many are real, and more as suspects turn out to be flukes."""
    waiting, active, cleared = deque(suspects), list[S](), 0
    while waiting or active:
        while waiting and len(active) < max(1, cleared // 2):
            active.append(waiting.popleft())
        take_round([suspect for suspect in active if suspect.state() == "open"])
        states = [suspect.state() for suspect in active]
        if "confirmed" in states:
            return
        cleared += states.count("cleared")
        active = [suspect for suspect, state in zip(active, states, strict=True) if state == "open"]
