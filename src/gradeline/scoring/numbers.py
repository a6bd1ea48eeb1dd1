"""Numbers as prose, LaTeX and other locales write them."""

import re
import unicodedata
from collections import deque
from fractions import Fraction
from typing import NamedTuple

from gradeline.scoring.reading import as_read

LONGEST, LARGEST_EXPONENT = 200, 999
_ROOT = "\N{SQUARE ROOT}"
_RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺"
_LOWERED = str.maketrans(_RAISED, "0123456789-+")
_MARKS = str.maketrans("\N{ARABIC DECIMAL SEPARATOR}\N{ARABIC THOUSANDS SEPARATOR}\N{FRACTION SLASH}", ".,/")
_SCALES = {"thousand": 3, "k": 3, "million": 6, "m": 6, "billion": 9, "bn": 9, "trillion": 12}
_SCALES |= {"万": 4, "亿": 8, "億": 8}

# Applied in order, these leave one way to write each thing.
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"\\([$%])", r"\1"),
        (r"\{([,.])\}", r"\1"),
        (r"(?<=\d)(?:\\[,;: ]|~)(?=\d{3}(?!\d))", ""),
        (r"\\[!,;: ]", ""),
        (r"\\(?:times|cdot)(?![a-z])", "\N{MULTIPLICATION SIGN}"),
        (r"(?<=\d) ?\\[dt]?frac", r" \\frac"),
        (r"\\[dt]?frac\{(-?[\d.,]+)\}\{([\d.,]+)\}", r"\1/\2"),
        (r"\\[dt]?frac ?(\d)(\d)", r"\1/\2"),
        (r"\\(?:[dt]?frac|sqrt)(?:\[\d+\])?(?:\{(?:[^{}]|\{[^{}]{0,99}\}){0,99}\}){1,2}", f"{_ROOT}0"),
        (r"\\pi\b", "π"),
        (r"\^[{(] ?([-+]?\d+) ?[})]", r"^\1"),
        (r"(?<=[^\W\d]|\})\^[-+]?\d+", ""),  # the power of a unit, as in m^2
    ]
]
_TIGHT_SPACE = re.compile(r"(?<=\d)[\u00a0\u202f\u2009](?=\d{3}(?!\d))")
_DIGITS = r"(?:(?<![\d.,])\d{1,3}(?:[ ]\d{3}(?!\d))+(?:[.,]\d+)?|\d+(?:[.,']\d+)*|(?<![\w.])\.\d+)"
_NO_NUMBER = rf"{_ROOT}\ ?\(?[\d.]+|\d+(?:\.\d+)?\ ?π(?:/\d+)?|π/\d+|\d+(?::\d+)+|\d{{4}}-\d\d-\d\d|\d+(?:/\d+){{2,}}"
# A hyphen after a letter or digit, as in "3-5" or "A-7", is no minus sign.
_NUMBER = re.compile(
    rf"""(?P<minus>(?<![A-Za-z\d)\]%-])-(?:(?:[$€£¥₹]|US\$|USD|EUR)\ ?)?)?
    (?: (?P<no_number>{_NO_NUMBER})
      | (?P<whole>\d+)\ (?P<over>\d+)/(?P<under>\d+)(?![\d/]|[.,]\d)
      | (?P<digits>{_DIGITS})
        (?: /(?P<divisor>{_DIGITS})
          | (?:e|\ ?[\u00d7x*·⋅]\ ?10\^)(?P<tens>[-+]?\d+)\b
          | \^(?P<power>[-+]?\d+(?:\.\d+)?) )?
        (?P<scale>\ ?(?:thousand|million|billion|trillion|bn)\b | (?-i:[kKM])\b | [万亿億])? )""",
    re.VERBOSE | re.IGNORECASE,
)


class WrittenNumber(NamedTuple):
    text: str
    readings: list[Fraction]  # several if it is ambiguous, and none if it is a date, a time or a formula


def _in_one_form(text: str) -> str:
    if not text.isascii():
        text = as_read(_TIGHT_SPACE.sub("", text))
        text = re.sub(f"[{_RAISED}]+", lambda found: f"^{found[0].translate(_LOWERED)}", text)
        text = re.sub(r"(\d ?)?([¼-¾⅐-⅞])", _spelled_out, text).translate(_MARKS)
    if "\\" in text or "^" in text or "{" in text:
        for pattern, replacement in _REWRITES:
            text = pattern.sub(replacement, text)
    return text


def _spelled_out(found: re.Match[str]) -> str:
    whole = f"{found[1].strip()} " if found[1] else ""
    return whole + unicodedata.normalize("NFKC", found[2])


def _of(whole: str, decimals: str = "") -> Fraction:
    return Fraction(int(re.sub(r"\D", "", whole + decimals) or 0), 10 ** len(decimals))


def _readings_of_digits(digits: str) -> list[Fraction]:
    """Where English has a reading, that stands: 1,234 is a thousand and more, and 1.234 is little more than one."""
    if found := re.fullmatch(r"(\d*|(?!0)\d{1,3}(?:[,']\d{3})+|\d{1,2}(?:,\d\d)+,\d{3})(?:\.(\d+))?", digits):
        return [_of(found[1], found[2] or "")]
    if found := re.fullmatch(r"(\d+|\d{1,3}(?:[.']\d{3})+)(?:,(\d+))?", digits):
        return [_of(found[1], found[2] or "")]
    if found := re.fullmatch(r"(\d+(?: \d+)+)(?:[.,](\d+))?", digits):
        # A plain space may also stand between two numbers, as in "room 5 100 guests".
        as_one, last = _of(found[1], found[2] or ""), found[1].rpartition(" ")[2]
        return [as_one] if last.startswith("0") or found[1].count(" ") > 1 else [as_one, _of(last, found[2] or "")]
    if re.fullmatch(r"\d+(?:\.\d+)?(?:,\d+(?:\.\d+)?)+", digits):  # a list with no spaces
        return _readings_of_digits(digits.rpartition(",")[2])
    return []


def _unsigned_readings(found: re.Match[str]) -> list[Fraction]:
    if found["no_number"] or len(found[0]) > LONGEST:
        return []
    if found["whole"]:
        part = Fraction(int(found["over"]), int(found["under"]))
        return [int(found["whole"]) + part if part < 1 else part]
    readings = _readings_of_digits(found["digits"])
    if exponent := found["tens"] or found["power"]:
        if "." in exponent or abs(int(exponent)) > LARGEST_EXPONENT:
            return []
        readings = [r * Fraction(10) ** int(exponent) if found["tens"] else r ** int(exponent) for r in readings]
    elif found["divisor"]:
        readings = [reading / divisor for reading in readings for divisor in _readings_of_digits(found["divisor"])]
    if found["scale"]:  # the question may have asked for millions
        readings += [reading * 10 ** _SCALES[found["scale"].strip().lower()] for reading in readings]
    return readings


def _written(found: re.Match[str]) -> WrittenNumber:
    try:
        readings = _unsigned_readings(found)
    except ZeroDivisionError:
        readings = []
    shown = "a formula" if _ROOT in found[0] else found[0][:40]
    return WrittenNumber(shown, [-reading if found["minus"] else reading for reading in readings])


def last_number(text: str) -> WrittenNumber | None:
    last = deque(_NUMBER.finditer(_in_one_form(text)), maxlen=1)
    return _written(last[0]) if last else None


def only_number(text: str) -> Fraction | None:
    """For a text that is one number, with any sign of a currency or of per cent."""
    found = _NUMBER.fullmatch(_in_one_form(text).strip().strip("+$€£¥₹% "))
    readings = _written(found).readings if found else []
    return max(readings, key=abs, default=None)  # alone, "1 299" is not two numbers, and "2 million" is not 2
