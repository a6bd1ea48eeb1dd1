"""Checks on counts and numbers in an output."""

from fractions import Fraction
from typing import Annotated

from msgspec import Meta

from gradeline.scoring.checks.base import Finding, PartCheck, UndecidedError, check
from gradeline.scoring.reading import count_words


def _read(text: str, option: str) -> Fraction:
    from gradeline.scoring.numbers import only_number

    if (number := only_number(text)) is None:
        raise ValueError(f"the {option} '{text}' is not a number; write it like 1234.5")
    return number


@check("number")
class Number(PartCheck):
    """The last number in the text. A tolerance that ends in % is relative."""

    value: str
    tolerance: str = "0"

    def __post_init__(self) -> None:
        if self._slack(_read(self.value, "value")) < 0:
            raise ValueError(f"the tolerance '{self.tolerance}' is negative")

    def _slack(self, wanted: Fraction) -> Fraction:
        tolerance = Fraction(0) if self.tolerance == "0" else _read(self.tolerance, "tolerance")
        return abs(wanted) * tolerance / 100 if self.tolerance.strip().endswith("%") else tolerance

    def test_text(self, text: str) -> Finding:
        from gradeline.scoring.numbers import last_number

        if not (number := last_number(text)):
            return Finding(False, "holds no number")
        value = _read(self.value, "value")
        verdicts = {abs(reading - value) <= self._slack(value) for reading in number.readings}
        if len(verdicts) != 1:
            raise UndecidedError(f"ends with {number.text}, which is not clearly one number")
        (close,) = verdicts
        wanted = self.value if self.tolerance == "0" else f"within {self.tolerance} of {self.value}"
        return Finding(close, f"ends with the number {number.text}, which is {'' if close else 'not '}{wanted}")


class WordLimit(PartCheck):
    value: Annotated[int, Meta(ge=0)]

    def allows(self, words: int) -> bool:
        raise NotImplementedError

    def finding(self, text: str, limit: str) -> Finding:
        least, most = count_words(text)
        if self.allows(least) != self.allows(most):
            raise UndecidedError(f"has from {least} to {most} words: its script does not show where a word ends")
        count = f"{least}" if least == most else f"from {least} to {most}"
        return Finding(self.allows(least), f"has {count} {'word' if most == 1 else 'words'} ({limit} {self.value})")


@check("max_words")
class MaxWords(WordLimit):
    def allows(self, words: int) -> bool:
        return words <= self.value

    def test_text(self, text: str) -> Finding:
        return self.finding(text, "at most")


@check("min_words")
class MinWords(WordLimit):
    def allows(self, words: int) -> bool:
        return words >= self.value

    def test_text(self, text: str) -> Finding:
        return self.finding(text, "at least")
