"""Regular expressions that people wrote, run under a time limit."""

import re
from functools import lru_cache
from typing import Any

from gradeline.scoring.checks.base import UndecidedError

SECONDS = 1.0
MOST_REPEATS = 100_000


@lru_cache(maxsize=1024)
def compiled(pattern: str, ignore_case: bool = False) -> Any:
    import regex

    # The engine unrolls counted repeats as it compiles.
    if any(int(count) > MOST_REPEATS for count in re.findall(r"\{(\d+)[,}]", pattern)):
        raise ValueError(f"bad regex '{pattern}': a repeat count is over the limit of {MOST_REPEATS}")
    try:
        return regex.compile(pattern, regex.IGNORECASE if ignore_case else 0)
    except (regex.error, RecursionError) as error:
        raise ValueError(f"bad regex '{pattern}': {error}") from None


def find(pattern: str, text: str, ignore_case: bool = False, *, every: bool = False) -> list[Any]:
    """The first match, or every match."""
    engine = compiled(pattern, ignore_case)
    try:
        if every:
            return list(engine.finditer(text, timeout=SECONDS))
        return [match] if (match := engine.search(text, timeout=SECONDS)) else []
    except (TimeoutError, MemoryError):
        raise UndecidedError(f"the regex '{pattern}' ran for over {SECONDS:g} s; simplify it") from None
