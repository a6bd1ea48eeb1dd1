"""Why the wire trips. A reason holds ids and numbers but no case text, since it goes to git under either store."""

from collections.abc import Sequence
from typing import Literal, TypedDict

MOST_NAMED = 10


class Reason(TypedDict):
    kind: Literal["target", "judge", "errors", "cases", "limit"]
    text: str


def counted(count: int, noun: str = "case") -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def named(ids: Sequence[str]) -> str:
    rest = f" and {len(ids) - MOST_NAMED:,} more" if len(ids) > MOST_NAMED else ""
    return ", ".join(f"'{name}'" for name in ids[:MOST_NAMED]) + rest
