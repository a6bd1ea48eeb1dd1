"""Brings the workflows and `src/run.py` up to date, by merging this release's changes with the team's."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from gradeline.cli import starter
from gradeline.common.files import read_text, write_text
from gradeline.common.git import git
from gradeline.project.project import Project

RELEASED = Path(__file__).with_name("released")  # the files as 0.1 wrote them
RUN_SCRIPT = "src/run.py"


def _merged(edited: str, released: str, current: str) -> str | None:
    """None if both changed the same lines."""
    with tempfile.TemporaryDirectory(prefix="gradeline-") as scratch:
        texts = {"edited": edited, "released": released, "current": current}
        for name, text in texts.items():
            write_text(Path(scratch, name), text)
        merged = git(Path(scratch), "merge-file", "--stdout", *texts)
    return None if merged is None else f"{merged}\n"


def _upgrade_copy(path: Path, released: str, current: str, only_in_current: str) -> Iterator[str]:
    """A file that the team has deleted stays so."""
    if not path.exists() or only_in_current in (edited := read_text(path)):
        return
    if merged := _merged(edited, released, current):
        write_text(path, merged)
        yield f"Updated {path.name}."
    else:
        write_text(beside := path.with_name(f"{path.name}.new"), current)
        yield f"Kept {path.name}, since your edits clash with this release's. Move them to {beside}, and rename that."


def upgrade_copies(project: Project) -> Iterator[str]:
    root, suite = project.repository, project.folder.relative_to(project.repository)
    script = read_text(starter.starter_folder() / RUN_SCRIPT)
    yield from _upgrade_copy(project.root / RUN_SCRIPT, read_text(RELEASED / "run.txt"), script, "ModuleNotFoundError")
    workflow, drift = (root / starter.workflow_path(name, suite) for name in (starter.WORKFLOW, starter.DRIFT_WORKFLOW))
    was_of_0_1 = workflow.exists() and "EVALUATE" not in read_text(workflow)
    released = starter.for_suite(read_text(RELEASED / "workflow.yml"), suite)
    yield from _upgrade_copy(workflow, released, starter.workflow_text(starter.WORKFLOW, root, suite), "EVALUATE")
    if was_of_0_1 and not drift.exists():
        write_text(drift, starter.workflow_text(starter.DRIFT_WORKFLOW, root, suite))
        yield f"Added {drift.name}, which checks for drift each night. Give it its keys, or delete it."
