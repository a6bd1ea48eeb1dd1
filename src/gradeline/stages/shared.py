"""What the stages that make calls have in common."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec import Struct

from gradeline.calls.caller import Caller
from gradeline.common.hashes import digest_in_any_order, digest_path
from gradeline.common.terminal import say
from gradeline.project.project import Project
from gradeline.project.results import row_writer
from gradeline.project.runs import Run
from gradeline.suite import Suite


def open_suite(project: Project, run: Run) -> Suite:
    return Suite(Caller(project, in_stage=True), run.cases)


@contextmanager
def replacing_rows(suite: Suite, rows: Path) -> Iterator[Callable[[Struct], None]]:
    """Gives a function that adds a row to the new version of a file that holds replies."""
    root, cache = suite.project.root, suite.caller.cache
    cache.refill(root, [rows])  # in a fresh clone the old rows are the only copy of what was paid for
    with row_writer(root / rows) as add:
        yield add
    if (root / rows).stat().st_size:  # the new rows' replies came from the cache, so no stage need read them back in
        cache.note_refilled(rows, digest_path(root / rows))


def short_hash(value: object) -> str:
    """For an input that a summary names when it changes, without showing it."""
    return f"#{digest_in_any_order(value)[:8]}"


def report_calls(suite: Suite, done: str) -> int:
    """Says what the stage did. Returns the number of errors that the next run should try again."""
    caller, sentences = suite.caller, [f"{done}."]
    if caller.made or caller.replayed:
        sentences.append(f"Calls: {caller.made:,} new, {caller.replayed:,} from the store.")
    if caller.to_retry:
        sentences.append(f"{caller.to_retry:,} failed, and the next run tries them again.")
    say(" ".join(sentences))
    return caller.to_retry
