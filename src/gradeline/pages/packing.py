"""A page's data, compressed, and with its texts cut only as far as the page's size demands."""

import gzip
from base64 import b64encode
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

import msgspec

from gradeline.common.wording import cut

T = TypeVar("T")
MOST_PACKED_BYTES = 8_700_000
MOST_UNPACKED_BYTES = 14_000_000  # a browser reads this much in about a third of a second
LONGEST_TEXT, SHORTEST_TEXT = 100_000, 6
FEWEST_ITEMS, CHARACTERS_AN_ITEM = 4, 10
FEWEST_FOR_TRIAL, TRIAL_STEP = 150, 37
TRIAL_MARGIN = 0.9  # so that the length that a trial finds nearly always fits all items


class Cutter:
    """Cuts texts and lists to a length, and remembers whether it had to. With no length, it leaves all whole."""

    def __init__(self, most: int | None = None) -> None:
        self.most = most
        self.has_cut = False

    def text(self, text: str) -> str:
        if self.most is None or len(text) <= self.most:
            return text
        self.has_cut = True
        return cut(text, self.most)

    def items(self, items: Sequence[T]) -> list[T]:
        if self.most is None or len(items) <= (most := max(FEWEST_ITEMS, self.most // CHARACTERS_AN_ITEM)):
            return list(items)
        self.has_cut = True
        return list(items[:most])


class _Packed(NamedTuple):
    text: str
    fullness: float  # above 1 if it is too large


class InTwoParts(NamedTuple):
    """The page opens sooner if it need not unpack what few readers ask for."""

    at_once: object
    on_request: object


def _pack(data: object) -> _Packed:
    parts = [msgspec.json.encode(part) for part in (data if isinstance(data, InTwoParts) else [data])]
    text = " ".join(b64encode(gzip.compress(part, compresslevel=4, mtime=0)).decode() for part in parts)
    return _Packed(text, max(len(parts[0]) / MOST_UNPACKED_BYTES, len(text) / MOST_PACKED_BYTES))


def _fit(make: Callable[[int], object], share_of_room: float, most: int) -> tuple[str, int]:
    while True:
        packed = _pack(make(most))
        if packed.fullness <= share_of_room or most <= SHORTEST_TEXT:
            return packed.text, most
        most = max(SHORTEST_TEXT, int(most * 0.8 * share_of_room / packed.fullness))


def pack_to_fit(items: Sequence[T], make: Callable[[Sequence[T], int], object], share_of_room: float = 1) -> str:
    """`make` gives the data of some items, with texts cut to a length. `shared/unpack.js` reads the result."""
    most = LONGEST_TEXT
    # Trying lengths on a few items first spares building all of them again and again.
    if len(items) > FEWEST_FOR_TRIAL:
        few = items[TRIAL_STEP // 2 :: TRIAL_STEP]
        _, most = _fit(lambda length: make(few, length), TRIAL_MARGIN * share_of_room * len(few) / len(items), most)
    text, _ = _fit(lambda length: make(items, length), share_of_room, most)
    return text
