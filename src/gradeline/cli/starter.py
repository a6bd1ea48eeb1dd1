"""The files that `init` copies. They are this repository's own, and a wheel holds them under `starter/`."""

import re
import sys
from collections.abc import Iterable
from pathlib import Path

from gradeline.common.errors import GradelineError
from gradeline.common.git import git
from gradeline.common.hashes import files_under

SHARED = ("dvc.yaml", "src/run.py", "data/prompts/judge.md", ".gitattributes", ".gitignore", ".dvcignore")
SUPPORT = ("params.yaml", "prices.yaml", "data/cases", "data/labels", "data/prompts", "rubrics")
SUPPORT_CODE = ("src/assistant.py", "src/stand_in.py")
WORKFLOW, DRIFT_WORKFLOW = ".github/workflows/gradeline.yml", ".github/workflows/gradeline-drift.yml"
ALL = (*SHARED, *SUPPORT, *SUPPORT_CODE, WORKFLOW, DRIFT_WORKFLOW, "constraints.txt", "examples")
PACKAGE = Path(__file__).parents[1]


def starter_folder() -> Path:
    return PACKAGE / "starter" if (PACKAGE / "starter").is_dir() else PACKAGE.parents[1]


def read_files(root: Path, names: Iterable[str]) -> dict[str, bytes]:
    """The files of these names, and under folders of these names."""
    return {file.relative_to(root).as_posix(): file.read_bytes() for name in names for file in files_under(root / name)}


def _as_yaml(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _slug(suite: Path) -> str:
    words = re.sub(r"\W+", "-", suite.as_posix()).strip("-")
    return f"gradeline-{words}" if words else "gradeline"


def workflow_path(template: str, suite: Path) -> str:
    """GitHub reads workflows at the repository's root alone, so each suite gets its own there."""
    return template.replace("gradeline", _slug(suite))


def for_suite(workflow: str, suite: Path) -> str:
    """`suite` is its folder, from the repository's root."""
    if suite == Path():
        return workflow
    if "${{" in suite.as_posix():
        raise GradelineError(f"GitHub would read the folder name '{suite}' as an expression. Choose another.")
    workflow = workflow.replace("SUITE: .", f"SUITE: {_as_yaml(suite.as_posix())}")
    return workflow.replace("\nname: gradeline", f"\nname: {_slug(suite)}", 1)


def workflow_text(template: str, repository: Path, suite: Path) -> str:
    text = for_suite((starter_folder() / template).read_text(encoding="utf-8"), suite)
    remote_head = git(repository, "symbolic-ref", "--short", "refs/remotes/origin/HEAD") or "origin/main"
    if (default := remote_head.removeprefix("origin/")) not in ("main", "master"):
        text = text.replace("[main, master]", f"[{_as_yaml(default)}]")
    return text


def with_this_python(workflow: str) -> str:
    version = f"{sys.version_info.major}.{sys.version_info.minor}"
    return workflow.replace('python-version: "3.11"', f'python-version: "{version}"')
