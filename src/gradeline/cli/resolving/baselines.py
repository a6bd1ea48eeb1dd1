"""Which baseline to keep, where both sides accepted one."""

import sys

import click

from gradeline.cli.resolving.sides import Sides, commit_of
from gradeline.common.errors import GradelineError
from gradeline.common.git import git, git_bytes
from gradeline.common.terminal import say
from gradeline.core.gate import Acceptance
from gradeline.experiments.diff import compare_runs
from gradeline.project import layout
from gradeline.project.project import Project
from gradeline.project.results import decode
from gradeline.project.revisions import Revision
from gradeline.project.runs import Baseline
from gradeline.project.tree import is_under
from gradeline.reports.figures import pass_rate

FOLDER = layout.BASELINE.parent.as_posix()


def _is_as_in(suite: Project, commit: str) -> bool:
    return git(suite.root, "diff", "--cached", "--quiet", commit, "--", FOLDER) is not None


def _both_moved_it(suite: Project, sides: Sides, conflicts: list[str]) -> bool:
    """Git may also have joined two baselines with no conflict, into one that nobody accepted."""
    if any(is_under(name, [FOLDER]) for name in conflicts):
        return True
    return sides.theirs is not None and not any(_is_as_in(suite, commit) for commit in sides.commits)


def _stored(suite: Project, commit: str) -> bytes | None:
    return git_bytes(suite.root, "cat-file", "blob", f"{commit}:./{layout.BASELINE.as_posix()}")


def _name_of(suite: Project, commit: str) -> str:
    options = ("--points-at", commit, "--format=%(refname:short)", "refs/heads", "refs/remotes")
    branches = (git(suite.root, "for-each-ref", *options) or "").split()
    return next((branch for branch in branches if not branch.endswith("/HEAD")), commit[:8])


def _describe(suite: Project, commit: str) -> str:
    if (stored := _stored(suite, commit)) is None:
        return "it has no baseline"
    last_change = git(suite.root, "log", "-1", '--format=accepted on %as in "%s"', commit, "--", FOLDER)
    return f"{last_change}, at {pass_rate(decode(stored, Acceptance, layout.BASELINE).metrics.grade)}"


def _named_by_option(suite: Project, sides: Sides, name: str) -> str:
    commit = commit_of(suite.root, name)
    if commit is None or (stored := _stored(suite, commit)) is None:
        raise GradelineError(f"--baseline needs a branch or commit that has a baseline, and '{name}' is none.")
    if sides.theirs and stored not in (_stored(suite, side) for side in sides.commits):
        names = " or ".join(_name_of(suite, side) for side in sides.commits)
        raise GradelineError(f"'{name}' has the baseline of neither side. It may be behind. Name {names}.")
    return commit


def lost_with_the_other_baseline(suite: Project, sides: Sides) -> list[str]:
    """The cases that fail now and always passed in a baseline that was not kept. No gate will compare those again."""
    ancestor = git(suite.root, "merge-base", *sides.commits) if sides.theirs else None
    if ancestor is None or not suite.files.exists(layout.BASELINE):
        return []
    not_discarded = (None, _stored(suite, ancestor), (suite.root / layout.BASELINE).read_bytes())
    run, lost = suite.run(), list[str]()
    for commit in sides.commits:
        if _stored(suite, commit) not in not_discarded:
            other = Baseline(Revision(suite.root, commit))
            newly_failing = compare_runs(other, run).cases["broke"]
            lost += [name for name in newly_failing if all(grade.status == "pass" for grade in other.grades[name])]
    return lost


def choose_baseline(suite: Project, sides: Sides, conflicts: list[str], option: str | None) -> str | None:
    """The commit whose baseline is to be kept, or None if there is nothing to choose."""
    if not _both_moved_it(suite, sides, conflicts):
        return None
    if option:
        return _named_by_option(suite, sides, option)
    choices = {_name_of(suite, commit): commit for commit in sides.commits}
    say(f"Both sides accepted a baseline in {suite.folder.name}. The run is compared with the one that you keep.")
    for name, commit in choices.items():
        say(f"  {name}: {_describe(suite, commit)}")
    if sides.theirs is None or not sys.stdin.isatty():
        raise GradelineError("Choose one with `gradeline resolve --baseline REV`.")
    return choices[click.prompt("Keep the baseline of", type=click.Choice(list(choices)))]
