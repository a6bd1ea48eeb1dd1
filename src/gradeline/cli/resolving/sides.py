"""The two commits that git is joining, and taking files from one of them."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from gradeline.common.errors import GradelineError
from gradeline.common.git import git, git_names
from gradeline.project.conflicts import unmerged_files

# While git waits for conflicts to be settled, one of these names the other side.
_IN_PROGRESS = {
    "MERGE_HEAD": "git commit",
    "CHERRY_PICK_HEAD": "git cherry-pick --continue",
    "REVERT_HEAD^": "git revert --continue",
}


class Sides(NamedTuple):
    ours: str
    theirs: str | None  # None after a stash, which git does not name
    command_to_finish: str = "git commit"

    @property
    def commits(self) -> list[str]:
        return [self.ours, self.theirs] if self.theirs else [self.ours]


def commit_of(folder: Path, name: str) -> str | None:
    return git(folder, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")


def _is_rebasing(repository: Path) -> bool:
    """REBASE_HEAD cannot tell, since git may leave it behind."""
    folders = (git(repository, "rev-parse", "--git-path", name) for name in ("rebase-merge", "rebase-apply"))
    return any(folder and (repository / folder).exists() for folder in folders)


def _squashed_commit(repository: Path) -> str | None:
    """Git names it only in the message that it has drafted."""
    draft = repository / (git(repository, "rev-parse", "--git-path", "SQUASH_MSG") or "")
    found = re.search(rb"^commit ([0-9a-f]+)", draft.read_bytes(), re.MULTILINE) if draft.is_file() else None
    return found[1].decode() if found else None


def find_sides(repository: Path) -> Sides:
    if (head := commit_of(repository, "HEAD")) is None:
        raise GradelineError("There is no commit here yet, and so nothing to resolve.")
    if _is_rebasing(repository):
        return Sides(head, commit_of(repository, "REBASE_HEAD"), "git rebase --continue")
    for name, command in _IN_PROGRESS.items():
        if theirs := commit_of(repository, name):
            return Sides(head, theirs, command)
    if squashed := _squashed_commit(repository):
        return Sides(head, squashed)
    merged = commit_of(repository, "HEAD^2")
    if merged and not unmerged_files(repository):  # a merge that is committed, perhaps with its markers
        return Sides(commit_of(repository, "HEAD^1") or head, merged)
    return Sides(head, None)


def _change_index(suite: Path, *arguments: str) -> None:
    if git(suite, "--literal-pathspecs", *arguments) is None:
        raise GradelineError(f"`git {arguments[0]}` failed in {suite}. See `git status`, then run the same command.")


def take_from(suite: Path, commit: str, paths: Iterable[Path]) -> None:
    """Makes these files and folders as that commit has them, in the index too. What git does not track is left."""
    names = [path.as_posix() for path in paths]
    _change_index(suite, "rm", "-r", "--force", "--quiet", "--ignore-unmatch", "--", *names)
    if in_commit := [name for name in names if git(suite, "cat-file", "-e", f"{commit}:./{name}") is not None]:
        _change_index(suite, "checkout", commit, "--", *in_commit)


def stage_files(suite: Path, paths: Iterable[Path]) -> None:
    """Leaves out what git ignores."""
    options = ("--modified", "--others", "--exclude-standard")
    if changed := git_names(suite, "ls-files", *options, paths=[path.as_posix() for path in paths]):
        _change_index(suite, "add", "--", *changed)
