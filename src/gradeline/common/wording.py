"""Users' text inside our sentences, where it must stay text in a terminal and in Markdown."""

import re
from collections.abc import Sequence

# Escape codes, other controls, and the marks that reorder text.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def cut(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[:most]}… [cut]"


def fence_for(text: str, shortest: int) -> str:
    return "`" * max(shortest, 1 + max(map(len, re.findall("`+", text)), default=0))


def code(text: str, most: int = 200) -> str:
    """A code span, in which no link, mention or tag is live."""
    line = printable(" ".join(cut(text, most).split())) or " "
    fence = fence_for(line, 1)
    return f"{fence} {line} {fence}" if "`" in line else f"{fence}{line}{fence}"


def named(names: Sequence[str], most: int = 10) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(code(name, 80) for name in names[:most]) + rest


def counted(count: int, noun: str = "case") -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def one_line(text: bytes | str) -> str:
    """A reply for an error message. It is left whole, since it may be cut only after secrets are taken out."""
    return " ".join((text.decode(errors="replace") if isinstance(text, bytes) else text).split())
