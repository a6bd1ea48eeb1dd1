"""Assertions on text, in which JavaScript counts otherwise than gradeline's own checks."""

import re

from gradeline.scoring.checks import patterns
from gradeline.scoring.checks.base import Finding, PartCheck, check, quoted, require_text
from gradeline.scoring.checks.promptfoo.javascript import SPACE, code_units, python_pattern
from gradeline.scoring.checks.text import edit_distance


@check("promptfoo:regex")
class Regex(PartCheck):
    value: str

    def __post_init__(self) -> None:
        require_text(self.value)
        patterns.compiled(python_pattern(code_units(self.value)))

    def test_text(self, text: str) -> Finding:
        found = bool(patterns.find(python_pattern(code_units(self.value)), code_units(text)))
        return Finding(found, f"{'matches' if found else 'does not match'} {quoted(self.value)}")


@check("promptfoo:levenshtein")
class Levenshtein(PartCheck):
    value: str
    threshold: float = 5

    def test_text(self, text: str) -> Finding:
        edits = edit_distance(code_units(text), code_units(self.value))
        return Finding(
            edits <= self.threshold, f"is {edits} edits from {quoted(self.value)} (limit {self.threshold:g})"
        )


@check("promptfoo:word-count")
class WordCount(PartCheck):
    min: float | None = None
    max: float | None = None

    def __post_init__(self) -> None:
        if self.min is None and self.max is None:
            raise ValueError("needs a number, or min and max")

    def test_text(self, text: str) -> Finding:
        count = len(re.findall(f"[^{SPACE}]+", text))
        return Finding((self.min or 0) <= count and (self.max is None or count <= self.max), f"has {count} words")
