"""Showing how far a long stage has got: a bar in a terminal, and a line now and then in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

SECONDS_BETWEEN_LINES = 10.0


@contextmanager
def progress(title: str, total: int | None) -> Iterator[Callable[[int], None]]:
    """Gives a function to call with the number of samples just finished, which may be 0."""
    if not sys.stderr.isatty():
        yield _Lines(title, total).advance
        return
    from tqdm import tqdm

    with tqdm(desc=title, total=total, unit="sample", leave=False, delay=0.5) as bar:

        def advance(count: int) -> None:
            bar.update(count)

        yield advance


class _Lines:
    def __init__(self, title: str, total: int | None) -> None:
        self.title, self.total = title, total
        self.done = 0
        self.started = self.last_line = time.monotonic()

    def advance(self, count: int) -> None:
        self.done += count
        now = time.monotonic()
        if now - self.last_line >= SECONDS_BETWEEN_LINES:
            self.last_line = now
            out_of = "" if self.total is None else f" of {self.total:,}"
            line = f"{self.title}: {self.done:,}{out_of} done after {now - self.started:.0f} s."
            print(line, file=sys.stderr, flush=True)
