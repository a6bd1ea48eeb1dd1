"""The baselines that a repository has accepted."""

from collections.abc import Iterator
from typing import NamedTuple

from gradeline.calls.prices import total
from gradeline.common.errors import GradelineError
from gradeline.common.git import git
from gradeline.core.gate import Acceptance
from gradeline.core.metrics import GradeMetrics
from gradeline.project import layout
from gradeline.project.project import Project
from gradeline.project.results import Files, decode
from gradeline.project.revisions import Revision
from gradeline.project.tree import Tree

MOST_COMMITS = 40


class Accepted(NamedTuple):
    commit: str
    day: str
    model: str
    grade: GradeMetrics
    cost: float | None


class _Version(NamedTuple):
    commit: str
    day: str
    text: str


def _path_in_last_commit(project: Project, path: str) -> str:
    """It differs after a `git mv` that is not committed yet."""
    renames = git(project.repository, "diff", "--cached", "-z", "--name-status", "-M", "--diff-filter=R") or ""
    fields = renames.split("\0")
    return dict(zip(fields[2::3], fields[1::3], strict=False)).get(path, path)


def _committed(project: Project, commit: str, path: str) -> Iterator[_Version]:
    """Newest first, and through every move of the suite."""
    options = (f"-{MOST_COMMITS}", "--follow", "-z", "--name-status", "--format=%x01%h %cs")
    log = git(project.repository, "log", *options, commit, "--", f":(literal){path}") or ""
    for entry in log.split("\x01")[1:]:
        heading, status, *names = entry.removesuffix("\0").split("\0")
        short, day = heading.split()
        yield _Version(short, day, git(project.repository, "show", f"{short}:{names[-1]}") or "")
        if status.strip().startswith("C"):  # git takes another suite's baseline for the original of this one
            return


def _versions(project: Project, files: Files) -> list[_Version]:
    path = Tree(project).name_of(layout.BASELINE)
    if isinstance(files, Revision):
        return list(_committed(project, files.commit, path))[::-1]
    versions = list(_committed(project, "HEAD", _path_in_last_commit(project, path)))[::-1]
    if files.exists(layout.BASELINE):
        text = (project.root / layout.BASELINE).read_text(encoding="utf-8").removesuffix("\n")
        versions.append(_Version("workspace", "not committed", text))
    return versions


def accepted_baselines(project: Project, files: Files) -> list[Accepted]:
    """Oldest first, up to the one that these files have."""
    history, last_text = [], None
    for commit, day, text in _versions(project, files):
        if text == last_text:
            continue
        last_text = text
        try:
            metrics = decode(text.encode(), Acceptance, layout.BASELINE).metrics
        except GradelineError:
            continue  # a commit that removed the baseline, or left a conflict in it
        cost = total([metrics.generate.cost_usd, metrics.grade.judge_cost_usd])
        history.append(Accepted(commit, day, str(metrics.generate.inputs["model"]), metrics.grade, cost))
    return history
