"""Suspects that are sampled again until one sample clears them, or a streak rules chance out."""

from collections import deque
from collections.abc import Callable, Sequence
from typing import Literal, Protocol, TypeVar

State = Literal["open", "cleared", "confirmed"]


class Suspect(Protocol):
    def state(self) -> State:
        """What its samples so far show."""


S = TypeVar("S", bound=Suspect)


def streak_state(samples_off: Sequence[bool], needed: int) -> State:
    if not all(samples_off):
        return "cleared"
    return "confirmed" if len(samples_off) >= needed else "open"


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
