"""Text and regular expressions as JavaScript has them."""

import re
import sys
from functools import lru_cache

SPACE = r"\t-\r \u00a0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff"
_NOT_SPACE = (
    r"\x00-\x08\x0e-\x1f!-\x9f\u00a1-\u167f\u1681-\u1fff\u200b-\u2027\u202a-\u202e\u2030-\u205e\u2060-\u2fff"
    r"\u3001-\ufefe\uff00-\U0010ffff"
)
_ESCAPE = r"\\(?:u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|c[A-Za-z]|k<\w+>|.)"
_TOKEN = re.compile(rf"{_ESCAPE}|\[(?:\\.|[^\]\\])*\]|\(\?(?:[:=!]|<[=!]?)?|(?:[*+?]|\{{\d+(?:,\d*)?\}})[?+]?|.", re.S)
_IN_SET = re.compile(rf"\\[sSdDwW]-|{_ESCAPE}|.", re.DOTALL)
_SAME_ESCAPES = "dDwWbBfnrtv"
_TOKENS = {
    "$": r"\Z",
    ".": r"[^\n\r\u2028\u2029]",
    "[]": "(?!)",
    "[^]": "(?s:.)",
    "{": r"\{",
    r"\s": f"[{SPACE}]",
    r"\S": f"[^{SPACE}]",
}


def code_units(text: str) -> str:
    """JavaScript takes an emoji for two characters."""
    if text.isascii() or max(text) <= "\uffff":
        return text
    return "".join(map(chr, memoryview(text.encode(f"utf-16-{sys.byteorder[0]}e", "surrogatepass")).cast("H")))


def _escape(token: str) -> str:
    letter = token[1]
    if letter == "c" and len(token) == 3:
        return f"\\x{ord(token[2]) % 32:02x}"
    if letter == "k" and len(token) > 2:
        return f"(?P={token[3:-1]})"
    # Any other letter, as in \A or \p, stands for itself.
    return letter if len(token) == 2 and letter.isalpha() and letter not in _SAME_ESCAPES else token


def _in_set(found: re.Match[str]) -> str:
    token = found[0]
    if re.fullmatch(r"\\.-", token):  # no range starts at a class of characters
        return _IN_SET.sub(_in_set, token[:2]) + r"\-"
    named = {r"\s": SPACE, r"\S": _NOT_SPACE, "[": r"\["}
    return named.get(token) or (_escape(token) if token.startswith("\\") else token)


def _translated(found: re.Match[str]) -> str:
    token = found[0]
    if token == "(?" or (len(token) > 1 and token[0] in "*+?{" and token.endswith("+")):
        raise ValueError(f"JavaScript has no '{found.string[found.start() : found.start() + 4]}' in a regex")
    if token in _TOKENS or len(token) == 1:
        return _TOKENS.get(token, token)
    if token.startswith("["):
        return f"[{_IN_SET.sub(_in_set, token[1:-1])}]"
    return _escape(token) if token.startswith("\\") else token


@lru_cache(maxsize=1024)
def python_pattern(pattern: str) -> str:
    """A pattern that matches what JavaScript's does. Raises ValueError for what JavaScript would refuse."""
    return "(?a)" + _TOKEN.sub(_translated, pattern)
