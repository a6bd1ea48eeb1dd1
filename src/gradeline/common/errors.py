"""Errors that are shown to people as they stand, with no traceback."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

MOST_FAULTS_SHOWN = 200


class GradelineError(Exception):
    """Says what happened and what to do next."""


class UnfinishedError(GradelineError):
    """Nothing is wrong with the suite, and the same command can finish the job later."""


class SetupError(GradelineError):
    """Something that many cases need is missing. It is said once."""


def is_time_out(cause: str) -> bool:
    return TIME_OUT_MARK in cause


TIME_OUT_MARK = "(GRADELINE_TIMEOUT)"
CAUSES = (ValueError, GradelineError)  # what readers raise for a fault


class Faults:
    """Collects what is wrong with people's files, so that all of it is reported at once."""

    def __init__(self) -> None:
        self.found: dict[str, None] = {}

    def add(self, place: str, cause: object) -> None:
        self.found[f"{place}: {cause}" if place else str(cause)] = None

    @contextmanager
    def at(self, place: str = "") -> Iterator[None]:
        """Records a fault that the block raises, and goes on after the block."""
        try:
            yield
        except CAUSES as cause:
            self.add(place, cause)

    def raise_any(self) -> None:
        if not self.found:
            return
        lines = list(self.found)[:MOST_FAULTS_SHOWN]
        if hidden := len(self.found) - len(lines):
            lines.append(f"... and {hidden} more")
        raise GradelineError("\n".join(lines))


def nearest(word: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    from difflib import get_close_matches

    return next(iter(get_close_matches(word.lower(), list(known), 1, cutoff)), None)


def unknown(kind: str, word: object, known: Iterable[str]) -> str:
    """Says that a word is not known, and suggests the nearest one that is."""
    choices = sorted(known)
    guess = nearest(str(word), choices)
    hint = f"did you mean '{guess}'?" if guess else f"known: {', '.join(choices[:40]) or 'none'}"
    return f"unknown {kind} '{word}' ({hint})"
