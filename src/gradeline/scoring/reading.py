"""Text as a person reads it. Every comparison of text goes through here, by Unicode's own tables."""

import re
import unicodedata
from functools import cache, lru_cache
from typing import Any, NamedTuple

# A raised or lowered digit, or a fraction, says something else than the plain digits that NFKC would make of it.
_KEPT_FORMS = ("<super>", "<sub>", "<fraction>")
_APOSTROPHES = "\N{MODIFIER LETTER APOSTROPHE}\N{ACUTE ACCENT}\N{PRIME}"
# Scripts with no spaces. Unicode makes a word of each of the first; the words of the second need a dictionary.
_ONE_A_WORD = r"\p{Ideographic}\p{Hiragana}"
_UNSPACED = r"\p{Line_Break=Complex_Context}"
_KATAKANA = r"\p{Word_Break=Katakana}"
_IN_SPACED_WORD = rf"[\w--{_ONE_A_WORD}{_UNSPACED}{_KATAKANA}]"
_WORD = rf"[{_ONE_A_WORD}{_UNSPACED}]\p{{Mark}}*|{_KATAKANA}+|{_IN_SPACED_WORD}+"


@lru_cache(maxsize=1024)
def _pattern(source: str) -> Any:
    import regex

    return regex.compile(source, regex.VERSION1)


@cache
def _plain_form(character: str) -> str:
    if _pattern(r"\p{Default_Ignorable_Code_Point}").match(character):
        return ""
    if unicodedata.decomposition(character).startswith(_KEPT_FORMS):
        return character
    if _pattern(r"\p{Dash}").match(character):
        return "-"
    if character in _APOSTROPHES:
        return "'"
    if _pattern(r"\p{Quotation_Mark}").match(character):
        return "'" if re.search("SINGLE|APOSTROPHE", unicodedata.name(character)) else '"'
    return unicodedata.normalize("NFKC", character)


def as_read(text: str) -> str:
    """The same for all texts that read alike, whatever their quotation marks, dashes, widths and unseen characters."""
    if text.isascii():
        return text
    table = {ord(character): _plain_form(character) for character in set(text) if not character.isascii()}
    return unicodedata.normalize("NFC", text.translate(table))


def caseless(text: str) -> str:
    """For text that `as_read` gave. Turkish has a dotted and a dotless i, which other languages do not tell apart."""
    if text.isascii():
        return text.lower()
    folded = text.casefold().replace("i\N{COMBINING DOT ABOVE}", "i").replace("\N{LATIN SMALL LETTER DOTLESS I}", "i")
    return unicodedata.normalize("NFC", folded)


def is_only_marks(text: str) -> bool:
    """Whether it has no letter or digit. Whoever looks for such a text, as for an em dash, means just that one."""
    return not any(character.isalnum() for character in text)


def words(text: str) -> list[str]:
    """Without punctuation or letter case."""
    text = caseless(as_read(text))
    found: list[str] = re.findall(r"\w+", text) if text.isascii() else _pattern(_WORD).findall(text)
    return found


def holds_as_words(text: str, wanted: str) -> bool:
    """Whether `wanted` stands in the text and is no part of a longer word, as A-1 is of A-10."""
    start = text.find(wanted)
    while start >= 0:
        end = start + len(wanted)
        if not (_are_joined(text[start - 1 : start], wanted[:1]) or _are_joined(text[end : end + 1], wanted[-1:])):
            return True
        start = text.find(wanted, start + 1)
    return False


def _are_joined(outer: str, inner: str) -> bool:
    if (outer + inner).isascii():
        return outer.isalnum() or outer == "_"
    return bool(
        _pattern(rf"{_IN_SPACED_WORD}[^{_ONE_A_WORD}{_UNSPACED}{_KATAKANA}]|{_KATAKANA}{{2}}").match(outer + inner)
    )


class WordCount(NamedTuple):
    """The two differ for scripts such as Thai, where only a dictionary could tell."""

    least: int
    most: int


def count_words(text: str) -> WordCount:
    """What stands between spaces is one word, unless it is in a script that has no spaces."""
    if text.isascii():
        count = len(text.split())
        return WordCount(count, count)
    least = most = 0
    for piece in as_read(text).split():
        if not _pattern(rf"[{_ONE_A_WORD}{_UNSPACED}{_KATAKANA}]").search(piece):
            least, most = least + 1, most + 1
            continue
        most += len(_pattern(_WORD).findall(piece))
        least += len(_pattern(rf"{_UNSPACED}+|{_WORD}").findall(piece))
    return WordCount(least, most)
