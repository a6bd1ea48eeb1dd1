"""What the stages that make calls have in common."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from gradeline.calls.caller import Caller
from gradeline.common.files import write_rows
from gradeline.common.hashes import digest_path
from gradeline.common.terminal import say
from gradeline.project.params import read_params
from gradeline.project.runs import Run
from gradeline.suite import Suite


def open_suite(run: Run, overwrites: Path, *, with_cases: bool = True) -> Suite:
    """In a fresh clone the rows are the only copy of what was paid for, so they go into the store first."""
    caller = Caller(in_stage=True)
    caller.store.refill([overwrites])
    return Suite(read_params(), run.cases if with_cases else {}, caller)


def save_rows(suite: Suite, path: Path, rows: Sequence[Struct]) -> None:
    write_rows(path, rows)
    if rows:  # their replies came from the store, so no later stage need read them back in
        suite.caller.store.note_refilled(path, digest_path(path))


def report_calls(suite: Suite, done: str) -> int:
    """Says what the stage did. Returns the number of errors that the next run should try again."""
    caller = suite.caller
    calls = (
        f" Calls: {caller.made:,} new, {caller.replayed:,} from the store." if caller.made or caller.replayed else ""
    )
    retry = f" {caller.to_retry:,} failed, and the next run tries them again." if caller.to_retry else ""
    say(f"{done}.{calls}{retry}")
    return caller.to_retry
