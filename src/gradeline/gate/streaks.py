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


def sample_until_settled(suspects: Sequence[S], sample_once_more: Callable[[list[S]], None], enough: int) -> None:
    """Samples suspects in rounds. Once `enough` are confirmed, the rest are left open.

    Few are sampled at once, to bound the spend when many are really broken, and more as suspects turn out flaky.
    """
    waiting, active = deque(suspects), list[S]()
    confirmed = cleared = 0
    while confirmed < enough and (waiting or active):
        while waiting and len(active) < max(enough - confirmed, cleared // 2):
            active.append(waiting.popleft())
        sample_once_more([suspect for suspect in active if suspect.state() == "open"])
        states = [suspect.state() for suspect in active]
        confirmed += states.count("confirmed")
        cleared += states.count("cleared")
        active = [suspect for suspect, state in zip(active, states, strict=True) if state == "open"]
