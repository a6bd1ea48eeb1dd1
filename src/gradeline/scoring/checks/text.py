"""Checks on the words of an output."""

import re
import unicodedata
from collections import Counter
from typing import Annotated, Literal

from msgspec import Meta

from gradeline.core.rows import Case, Reply
from gradeline.scoring.checks import patterns
from gradeline.scoring.checks.base import Check, Finding, UndecidedError, check, quoted

MOST_EDIT_WORK = 10**10  # the product of the two lengths


class TextCheck(Check, kw_only=True):
    ignore_case: bool = True

    def fold(self, text: str) -> str:
        return (
            unicodedata.normalize("NFC", text).casefold().replace("\N{NO-BREAK SPACE}", " ")
            if self.ignore_case
            else text
        )


def require_text(*values: str) -> None:
    if not values or "" in values:
        raise ValueError("the value is empty, so it tests nothing")


@check("contains")
class Contains(TextCheck):
    value: str

    def __post_init__(self) -> None:
        require_text(self.value)

    def test(self, case: Case, output: Reply) -> Finding:
        found = self.fold(self.value) in self.fold(output.text)
        return found, f"{'contains' if found else 'does not contain'} {quoted(self.value)}"


@check("not_contains")
class NotContains(Contains):
    def test(self, case: Case, output: Reply) -> Finding:
        found, finding = super().test(case, output)
        return not found, finding


@check("contains_all")
class ContainsAll(TextCheck):
    value: list[str]

    def __post_init__(self) -> None:
        require_text(*self.value)

    def present(self, output: Reply) -> list[str]:
        text = self.fold(output.text)
        return [item for item in self.value if self.fold(item) in text]

    def test(self, case: Case, output: Reply) -> Finding:
        present = set(self.present(output))
        missing = [item for item in self.value if item not in present]
        return not missing, f"lacks {quoted(*missing)}" if missing else f"contains all of {quoted(*self.value)}"


@check("contains_any")
class ContainsAny(ContainsAll):
    min: int = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 1 <= self.min <= len(self.value):
            raise ValueError(f"min is {self.min}, and must be from 1 to {len(self.value)}")

    def test(self, case: Case, output: Reply) -> Finding:
        count = len(set(self.present(output)))
        return count >= self.min, f"contains {count} of {quoted(*self.value)} ({self.min} needed)"


class WholeTextCheck(TextCheck, kw_only=True):
    ignore_case: bool = False
    strip: bool = True

    def fold(self, text: str) -> str:
        return super().fold(text.strip() if self.strip else text)


@check("equals")
class Equals(WholeTextCheck):
    value: str

    def test(self, case: Case, output: Reply) -> Finding:
        same = self.fold(output.text) == self.fold(self.value)
        return same, f"is {quoted(output.text)}" + ("" if same else f", not {quoted(self.value)}")


@check("one_of")
class OneOf(WholeTextCheck):
    value: list[str]

    def __post_init__(self) -> None:
        require_text(*self.value)

    def test(self, case: Case, output: Reply) -> Finding:
        among = self.fold(output.text) in map(self.fold, self.value)
        return among, f"is {quoted(output.text)}" + ("" if among else f", not one of {quoted(*self.value)}")


@check("starts_with")
class StartsWith(WholeTextCheck):
    value: str

    def __post_init__(self) -> None:
        require_text(self.value)

    def test(self, case: Case, output: Reply) -> Finding:
        starts = self.fold(output.text).startswith(self.fold(self.value))
        return starts, f"{'starts' if starts else 'does not start'} with {quoted(self.value)}"


@check("regex")
class Regex(Check):
    value: str
    ignore_case: bool = False

    def __post_init__(self) -> None:
        require_text(self.value)
        patterns.compiled(self.value, self.ignore_case)

    def test(self, case: Case, output: Reply) -> Finding:
        found = bool(patterns.find(self.value, output.text, self.ignore_case))
        return found, f"{'matches' if found else 'does not match'} {quoted(self.value)}"


@check("overlap")
class Overlap(Check):
    """Likeness to a text, from 0 to 1: token F1, or 1 less the edit distance over the longer length."""

    value: str
    method: Literal["f1", "edit"] = "f1"
    min: Annotated[float, Meta(ge=0, le=1)] = 0.8
    max_edits: Annotated[int, Meta(ge=0)] | None = None

    def test(self, case: Case, output: Reply) -> Finding:
        if self.max_edits is not None:
            edits = self._edits(output.text)
            return edits <= self.max_edits, f"is {edits} edits from {quoted(self.value)} (limit {self.max_edits})"
        if self.method == "edit":
            likeness = 1 - self._edits(output.text) / max(len(output.text), len(self.value), 1)
        else:
            ours, theirs = (Counter(re.findall(r"\w+", text.casefold())) for text in (output.text, self.value))
            likeness = 2 * (ours & theirs).total() / (ours.total() + theirs.total()) if ours or theirs else 1.0
        return likeness >= self.min - 1e-12, f"overlaps {likeness:.2f} with {quoted(self.value)} ({self.min} needed)"

    def _edits(self, text: str) -> int:
        from rapidfuzz.distance import Levenshtein

        if len(text) * len(self.value) > MOST_EDIT_WORK:
            raise UndecidedError("the texts are too long for an edit distance; use the method f1")
        return int(Levenshtein.distance(text, self.value))
