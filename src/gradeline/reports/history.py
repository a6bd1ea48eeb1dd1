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
from gradeline.project.results import decode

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


def _versions(project: Project) -> Iterator[_Version]:
    path = f"./{layout.BASELINE.as_posix()}"
    log = git(project.root, "log", f"-{MOST_COMMITS}", "--reverse", "--format=%h %cs", "--", path) or ""
    last_text = None
    for line in log.splitlines():
        commit, day = line.split()
        last_text = git(project.root, "show", f"{commit}:{path}") or ""
        yield _Version(commit, day, last_text)
    if project.files.exists(layout.BASELINE):
        text = (project.root / layout.BASELINE).read_text(encoding="utf-8").removesuffix("\n")
        if text != last_text:
            yield _Version("workspace", "not committed", text)


def accepted_baselines(project: Project) -> list[Accepted]:
    """Oldest first, ending with one that is not committed yet."""
    history = []
    for commit, day, text in _versions(project):
        try:
            metrics = decode(text.encode(), Acceptance, layout.BASELINE).metrics
        except GradelineError:
            continue  # a commit that removed the baseline, or left a conflict in it
        cost = total([metrics.generate.cost_usd, metrics.grade.judge_cost_usd])
        history.append(Accepted(commit, day, str(metrics.generate.inputs["model"]), metrics.grade, cost))
    return history
