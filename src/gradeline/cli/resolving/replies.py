"""Puts the replies that either side's rows hold into the call store, before those rows are replaced."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import closing
from io import BytesIO
from pathlib import Path
from typing import IO

from gradeline.calls.cache import Cache, cache_path
from gradeline.calls.recovery import ROW_FILES
from gradeline.cli.resolving.sides import Sides
from gradeline.common.errors import GradelineError
from gradeline.common.files import replacing
from gradeline.common.git import git_bytes
from gradeline.common.terminal import say
from gradeline.project import layout
from gradeline.project.project import Project
from gradeline.project.revisions import Revision

ROWS = list(dict.fromkeys(path for paths in ROW_FILES.values() for path in paths))
THEIRS_IN_INDEX = ":3"


def _kept_by_dvc(suite: Project, commit: str) -> Iterator[tuple[Path, IO[bytes]]]:
    revision = Revision(suite.root, commit)
    try:
        yield from ((path, revision.open(path)) for path in ROWS if revision.exists(path))
    except GradelineError:
        say(f"The rows of {commit[:8]} are in no DVC remote. Unless its author runs `dvc push`, they are paid again.")


def _rows_in(suite: Project, side: str) -> Iterator[tuple[Path, IO[bytes]]]:
    in_git = {path: git_bytes(suite.root, "cat-file", "blob", f"{side}:./{path.as_posix()}") for path in ROWS}
    if in_git[layout.OUTPUTS] is None and side != THEIRS_IN_INDEX:
        yield from _kept_by_dvc(suite, side)
    else:
        yield from ((path, BytesIO(rows)) for path, rows in in_git.items() if rows)


def _open_store(suite: Project) -> Cache:
    """A suite's `.env` may name its store, and must not reach the runs of the other suites."""
    added = suite.load_env_files()
    cache = Cache(cache_path(suite))
    for name in added:
        del os.environ[name]
    return cache


def keep_replies(suite: Project, sides: Sides) -> None:
    with closing(_open_store(suite)) as cache, tempfile.TemporaryDirectory(prefix="gradeline-") as scratch:
        for number, side in enumerate([sides.ours, sides.theirs or THEIRS_IN_INDEX]):
            root = Path(scratch, str(number))
            for path, rows in _rows_in(suite, side):
                with rows, replacing(root / path) as copy:
                    shutil.copyfileobj(rows, copy)
            cache.refill(root, ROWS)
        cache.refill(suite.root, ROWS)
