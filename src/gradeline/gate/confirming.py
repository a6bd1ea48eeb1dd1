"""Samples suspects again until each one clears, or chance is ruled out."""

from collections import deque
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from gradeline.core.rows import FIRST_RECHECK_SAMPLE

K = TypeVar("K", bound=Hashable)
Draw = Callable[[list[tuple[K, int]]], Sequence[bool]]  # for each suspect and sample number: is it still off?


@dataclass
class Confirmation(Generic[K]):
    confirmed: list[K] = field(default_factory=list)
    cleared: list[K] = field(default_factory=list)
    unconfirmed: list[K] = field(default_factory=list)


def confirm(needed: Mapping[K, int], draw: Draw[K], enough: int) -> Confirmation[K]:
    """`needed` gives each suspect's number of further samples. Once `enough` are confirmed the rest is left.

    Few are sampled at once, to bound the spend when many are really broken, and more as suspects turn out flaky.
    """
    waiting, taken = deque(needed), dict[K, int]()
    confirmed, cleared = set[K](), set[K]()
    while len(confirmed) < enough and (waiting or taken):
        while waiting and len(taken) < max(enough - len(confirmed), len(cleared) // 2):
            taken[waiting.popleft()] = 0
        due = [(suspect, FIRST_RECHECK_SAMPLE + count) for suspect, count in taken.items() if count < needed[suspect]]
        for (suspect, _), still_off in zip(due, draw(due), strict=True):
            taken[suspect] += 1
            if not still_off:
                cleared.add(suspect)
                del taken[suspect]
        for suspect in [suspect for suspect, count in taken.items() if count >= needed[suspect]]:
            confirmed.add(suspect)
            del taken[suspect]
    result = Confirmation[K]()
    for suspect in needed:
        kind = result.confirmed if suspect in confirmed else result.cleared if suspect in cleared else None
        (result.unconfirmed if kind is None else kind).append(suspect)
    return result
