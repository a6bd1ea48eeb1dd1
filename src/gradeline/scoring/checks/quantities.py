"""Checks on counts and numbers in an output."""

import re
from decimal import Decimal
from typing import Annotated

from msgspec import Meta

from gradeline.scoring.checks.base import (
    Finding,
    PartCheck,
    check,
)

# A hyphen after a letter or digit, as in "3-5" or "A-7", is no minus sign.
_NUMBER = re.compile(
    r"(?P<minus>(?<![\w)])[-\N{MINUS SIGN}][$€£]?)?"
    r"(?P<digits>(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|(?<![\w.])\.\d+)"
    r"(?P<exponent>[eE][-+]?\d{1,3}\b)?"
)


def _value(match: re.Match[str]) -> Decimal:
    return Decimal(("-" if match["minus"] else "") + match["digits"].replace(",", "") + (match["exponent"] or ""))


def _read(text: str, option: str) -> Decimal:
    if match := _NUMBER.fullmatch(text.strip().lstrip("+$€£").removesuffix("%").strip()):
        return _value(match)
    raise ValueError(f"the {option} '{text}' is not a number; write it like 1234.5")


@check("number")
class Number(PartCheck):
    """The last number in the text. A tolerance that ends in % is relative."""

    value: str
    tolerance: str = "0"

    def __post_init__(self) -> None:
        if self._slack() < 0:
            raise ValueError(f"the tolerance '{self.tolerance}' is negative")

    def _slack(self) -> Decimal:
        wanted, tolerance = _read(self.value, "value"), _read(self.tolerance, "tolerance")
        return abs(wanted) * tolerance / 100 if self.tolerance.strip().endswith("%") else tolerance

    def test_text(self, text: str) -> Finding:
        numbers = list(_NUMBER.finditer(text))
        if not numbers:
            return Finding(False, "holds no number")
        close = abs(_value(numbers[-1]) - _read(self.value, "value")) <= self._slack()
        wanted = self.value if self.tolerance == "0" else f"within {self.tolerance} of {self.value}"
        return Finding(close, f"ends with the number {numbers[-1][0][:40]}, which is {'' if close else 'not '}{wanted}")


@check("max_words")
class MaxWords(PartCheck):
    value: Annotated[int, Meta(ge=0)]

    def test_text(self, text: str) -> Finding:
        words = len(text.split())
        return Finding(words <= self.value, f"has {words} words (at most {self.value})")


@check("min_words")
class MinWords(PartCheck):
    value: Annotated[int, Meta(ge=0)]

    def test_text(self, text: str) -> Finding:
        words = len(text.split())
        return Finding(words >= self.value, f"has {words} words (at least {self.value})")
