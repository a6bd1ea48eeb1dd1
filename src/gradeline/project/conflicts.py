"""What a merge or a rebase has left unsettled."""

import re
from pathlib import Path

from gradeline.common.errors import GradelineError
from gradeline.common.git import git_names
from gradeline.common.wording import named
from gradeline.project import layout
from gradeline.project.project import Project
from gradeline.project.tree import is_under

_MARKER = re.compile(rb"^<{7} ", re.MULTILINE)


def unmerged_files(folder: Path) -> list[str]:
    """Those under a folder, named from there."""
    entries = git_names(folder, "ls-files", "--unmerged")
    return list(dict.fromkeys(entry.partition("\t")[2] for entry in entries))


def has_markers(path: Path) -> bool:
    return path.is_file() and bool(_MARKER.search(path.read_bytes()))


def results_in_conflict(suite: Path, unmerged: list[str]) -> list[str]:
    """Those among the suite's unmerged files, or else those that were added or committed with their markers."""
    results = [path.as_posix() for path in (*layout.GENERATED, layout.BASELINE.parent)]
    unmerged_results = [name for name in unmerged if is_under(name, results)]
    telling = (layout.LOCK, layout.STAMPS, layout.BASELINE)
    return unmerged_results or [path.as_posix() for path in telling if has_markers(suite / path)]


def refuse_conflicts(project: Project) -> None:
    """A run now would pay again for what the other branch has, or send a prompt with markers to a model."""
    unmerged = unmerged_files(project.root)
    if results := results_in_conflict(project.root, unmerged):
        raise GradelineError(f"The results have a merge conflict, in {named(results, 3)}. Run `gradeline resolve`.")
    if marked := [name for name in unmerged if has_markers(project.root / name)]:
        raise GradelineError(f"There is a merge conflict in {named(marked)}. Settle it, then run `gradeline resolve`.")
