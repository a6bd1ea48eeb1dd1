"""Checks on the words of an output."""

import re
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
from gradeline.scoring.reading import as_read, caseless, is_only_marks, words

MOST_EDIT_WORK = 10**10  # the product of the two lengths
_NAMES_CHARACTERS = re.compile(r"\\[xuUN0]|\\[pP]\{?(?!L|Han)|\[:| -~")
_WITHIN_WORDS = re.compile(r"\w+(?:[^\x00-\x7f]+\w*)*")


def edit_distance(first: str, second: str) -> int:
    from rapidfuzz.distance import Levenshtein

    if len(first) * len(second) > MOST_EDIT_WORK:
        raise UndecidedError("the texts are too long for an edit distance")
    return int(Levenshtein.distance(first, second))


class TextCheck(PartCheck, kw_only=True):
    """Text that reads the same matches, unless the check is `exact`."""

    ignore_case: bool = True
    exact: bool = False

    def fold(self, text: str) -> str:
        if self.exact:
            return text.lower() if self.ignore_case else text
        return caseless(as_read(text)) if self.ignore_case else as_read(text)

    def present(self, items: list[str], text: str) -> list[str]:
        folded = self.fold(text)
        return [item for item in items if (item in text if is_only_marks(item) else self.fold(item) in folded)]


@check("contains")
class Contains(TextCheck):
    holds_if_found = True

    value: str

    def __post_init__(self) -> None:
        require_text(self.value)

    def test_text(self, text: str) -> Finding:
        found = bool(self.present([self.value], text))
        return Finding(found, f"{'contains' if found else 'does not contain'} {quoted(self.value)}")


@check("not_contains")
class NotContains(Contains):
    holds_if_found = False

    def test_text(self, text: str) -> Finding:
        finding = super().test_text(text)
        return Finding(not finding.holds, finding.words)


@check("contains_all")
class ContainsAll(TextCheck):
    holds_if_found = True

    value: list[str]

    def __post_init__(self) -> None:
        require_text(*self.value)

    def test_text(self, text: str) -> Finding:
        present = set(self.present(self.value, text))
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
        count = len(set(self.present(self.value, text)))
        return Finding(count >= self.min, f"contains {count} of {quoted(*self.value)} ({self.min} needed)")


class WholeTextCheck(TextCheck, kw_only=True):
    ignore_case: bool = False
    strip: bool = True

    def fold(self, text: str) -> str:
        folded = super().fold(text)
        return folded.strip() if self.strip else folded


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
    holds_if_found = True

    value: str
    ignore_case: bool = False
    exact: bool = False

    def __post_init__(self) -> None:
        require_text(self.value)
        patterns.compiled(self.value, self.ignore_case)

    def test_text(self, text: str) -> Finding:
        found = bool(patterns.find(*self._pattern_and_text(text), self.ignore_case))
        return Finding(found, f"{'matches' if found else 'does not match'} {quoted(self.value)}")

    def _pattern_and_text(self, text: str) -> tuple[str, str]:
        """A pattern that is about particular characters, such as an em dash or all but ASCII, gets the exact text."""
        pattern = _WITHIN_WORDS.sub(lambda word: _escaped_as_read(word[0]), self.value)
        if self.exact or as_read(pattern) != pattern or _NAMES_CHARACTERS.search(pattern):
            return self.value, text
        return pattern, as_read(text)


def _escaped_as_read(word: str) -> str:
    """A mark at the end of a word is left as it is, since it may be what the pattern looks for."""
    marks = re.search(r"[^\w\u0300-\u036f]*$", word)
    end = marks.start() if marks else len(word)
    return word if word.isascii() else re.escape(as_read(word[:end])) + word[end:]


@check("overlap")
class Overlap(PartCheck):
    """Likeness to a text, from 0 to 1: token F1, or 1 less the edit distance over the longer length."""

    value: str
    method: Literal["f1", "edit"] = "f1"
    min: Annotated[float, Meta(ge=0, le=1)] = 0.8
    max_edits: Annotated[int, Meta(ge=0)] | None = None
    exact: bool = False

    def test_text(self, text: str) -> Finding:
        given, wanted = (side if self.exact else as_read(side) for side in (text, self.value))
        if self.max_edits is not None:
            edits = edit_distance(given, wanted)
            return Finding(
                edits <= self.max_edits, f"is {edits} edits from {quoted(self.value)} (limit {self.max_edits})"
            )
        if self.method == "edit":
            likeness = 1 - edit_distance(given, wanted) / max(len(given), len(wanted), 1)
        else:
            likeness = _token_f1(Counter(words(given)), Counter(words(wanted)))
        said = f"overlaps {likeness:.2f} with {quoted(self.value)} ({self.min} needed)"
        return Finding(likeness >= self.min - 1e-12, said, score=likeness)


def _token_f1(given: Counter[str], wanted: Counter[str]) -> float:
    if not (given or wanted):
        return 1.0
    return 2 * (given & wanted).total() / (given.total() + wanted.total())
