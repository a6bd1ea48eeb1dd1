"""What the stages that make calls have in common."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from gradeline.calls.caller import Caller, WithReplies
from gradeline.calls.model import Role
from gradeline.common.hashes import digest_in_any_order, digest_path
from gradeline.common.terminal import say
from gradeline.common.wording import counted
from gradeline.core.reads import Reads
from gradeline.project.project import Project
from gradeline.project.results import has_rows, row_writer
from gradeline.project.runs import Run
from gradeline.suite import Suite


class StageResult(NamedTuple):
    """What goes into a stage's stamp."""

    observed: Reads
    to_retry: int = 0  # errors that the next run should try again


def open_suite(project: Project, run: Run, *roles: Role) -> Suite:
    """`roles` says whose watched files the stage depends on."""
    caller = Caller(project, in_stage=True)
    for role in roles:
        caller.watch(role)
    return Suite(caller, run.cases)


@contextmanager
def replacing_rows(suite: Suite, rows: Path) -> Iterator[Callable[[WithReplies], None]]:
    """Gives a function that adds a row to the new version of a file that holds replies."""
    root, cache = suite.project.root, suite.caller.cache
    cache.refill(root, [rows])  # in a fresh clone the old rows are the only copy of what was paid for
    attach_read_sets = suite.caller.read_set_attacher()
    with row_writer(root / rows) as add:
        yield lambda row: add(attach_read_sets(row))
    if has_rows(root / rows):  # the new rows' replies came from the cache, so no stage need read them back in
        cache.note_refilled(rows, digest_path(root / rows))


def short_hash(value: object) -> str:
    """For an input that a summary names when it changes, without showing it."""
    return f"#{digest_in_any_order(value)[:8]}"


def finish_stage(suite: Suite, done: str) -> StageResult:
    """Ends own code's processes, and says what the stage did."""
    suite.caller.close()
    caller, sentences = suite.caller, [f"{done}."]
    if caller.made or caller.replayed:
        sentences.append(f"Calls: {caller.made:,} new, {caller.replayed:,} from the store.")
    if caller.made_optional:
        sentences.append(f"The judge was asked about them as they arrived, in {counted(caller.made_optional, 'call')}.")
    if caller.to_retry:
        sentences.append(f"{caller.to_retry:,} failed, and the next run tries them again.")
    say(" ".join(sentences))
    return StageResult(caller.reads("target") | caller.reads("judge"), caller.to_retry)
