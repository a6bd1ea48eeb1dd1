"""Checks on the words of an output."""

import re
import unicodedata
from collections import Counter
from typing import Annotated, Literal

from msgspec import Meta

from gradeline.scoring.checks import patterns
from gradeline.scoring.checks.base import (
    Finding,
    PartCheck,
    UndecidedError,
    check,
    quoted,
    require_text,
)

MOST_EDIT_WORK = 10**10  # the product of the two lengths


class TextCheck(PartCheck, kw_only=True):
    ignore_case: bool = True

    def fold(self, text: str) -> str:
        if not self.ignore_case:
            return text
        return unicodedata.normalize("NFC", text).casefold().replace("\N{NO-BREAK SPACE}", " ")


@check("contains")
class Contains(TextCheck):
    value: str

    def __post_init__(self) -> None:
        require_text(self.value)

    def test_text(self, text: str) -> Finding:
        found = self.fold(self.value) in self.fold(text)
        return Finding(found, f"{'contains' if found else 'does not contain'} {quoted(self.value)}")


@check("not_contains")
class NotContains(Contains):
    def test_text(self, text: str) -> Finding:
        finding = super().test_text(text)
        return Finding(not finding.holds, finding.words)


@check("contains_all")
class ContainsAll(TextCheck):
    value: list[str]

    def __post_init__(self) -> None:
        require_text(*self.value)

    def present(self, text: str) -> list[str]:
        folded = self.fold(text)
        return [item for item in self.value if self.fold(item) in folded]

    def test_text(self, text: str) -> Finding:
        present = set(self.present(text))
        missing = [item for item in self.value if item not in present]
        return Finding(
            not missing, f"lacks {quoted(*missing)}" if missing else f"contains all of {quoted(*self.value)}"
        )


@check("contains_any")
class ContainsAny(ContainsAll):
    min: int = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 1 <= self.min <= len(self.value):
            raise ValueError(f"min is {self.min}, and must be from 1 to {len(self.value)}")

    def test_text(self, text: str) -> Finding:
        count = len(set(self.present(text)))
        return Finding(count >= self.min, f"contains {count} of {quoted(*self.value)} ({self.min} needed)")


class WholeTextCheck(TextCheck, kw_only=True):
    ignore_case: bool = False
    strip: bool = True

    def fold(self, text: str) -> str:
        return super().fold(text.strip() if self.strip else text)


@check("equals")
class Equals(WholeTextCheck):
    value: str

    def test_text(self, text: str) -> Finding:
        same = self.fold(text) == self.fold(self.value)
        return Finding(same, f"is {quoted(text)}" + ("" if same else f", not {quoted(self.value)}"))


@check("one_of")
class OneOf(WholeTextCheck):
    value: list[str]

    def __post_init__(self) -> None:
        require_text(*self.value)

    def test_text(self, text: str) -> Finding:
        among = self.fold(text) in map(self.fold, self.value)
        return Finding(among, f"is {quoted(text)}" + ("" if among else f", not one of {quoted(*self.value)}"))


@check("starts_with")
class StartsWith(WholeTextCheck):
    value: str

    def __post_init__(self) -> None:
        require_text(self.value)

    def test_text(self, text: str) -> Finding:
        starts = self.fold(text).startswith(self.fold(self.value))
        return Finding(starts, f"{'starts' if starts else 'does not start'} with {quoted(self.value)}")


@check("regex")
class Regex(PartCheck):
    value: str
    ignore_case: bool = False

    def __post_init__(self) -> None:
        require_text(self.value)
        patterns.compiled(self.value, self.ignore_case)

    def test_text(self, text: str) -> Finding:
        found = bool(patterns.find(self.value, text, self.ignore_case))
        return Finding(found, f"{'matches' if found else 'does not match'} {quoted(self.value)}")


@check("overlap")
class Overlap(PartCheck):
    """Likeness to a text, from 0 to 1: token F1, or 1 less the edit distance over the longer length."""

    value: str
    method: Literal["f1", "edit"] = "f1"
    min: Annotated[float, Meta(ge=0, le=1)] = 0.8
    max_edits: Annotated[int, Meta(ge=0)] | None = None

    def test_text(self, text: str) -> Finding:
        if self.max_edits is not None:
            edits = self._edits(text)
            return Finding(
                edits <= self.max_edits, f"is {edits} edits from {quoted(self.value)} (limit {self.max_edits})"
            )
        likeness = self._edit_likeness(text) if self.method == "edit" else self._token_f1(text)
        words = f"overlaps {likeness:.2f} with {quoted(self.value)} ({self.min} needed)"
        return Finding(likeness >= self.min - 1e-12, words, score=likeness)

    def _edit_likeness(self, text: str) -> float:
        return 1 - self._edits(text) / max(len(text), len(self.value), 1)

    def _token_f1(self, text: str) -> float:
        given, wanted = (Counter(re.findall(r"\w+", side.casefold())) for side in (text, self.value))
        if not (given or wanted):
            return 1.0
        return 2 * (given & wanted).total() / (given.total() + wanted.total())

    def _edits(self, text: str) -> int:
        from rapidfuzz.distance import Levenshtein

        if len(text) * len(self.value) > MOST_EDIT_WORK:
            raise UndecidedError("the texts are too long for an edit distance; use the method f1")
        return int(Levenshtein.distance(text, self.value))
