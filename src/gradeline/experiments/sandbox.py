"""A copy of the workspace in which one variant runs.

`dvc exp run` stashes and resets the workspace for each experiment, and leaves out what git does not know yet.
"""

import shutil
from collections.abc import Iterator
from pathlib import Path

from gradeline.common.files import write_json, write_text
from gradeline.common.git import git
from gradeline.core.reads import Input
from gradeline.experiments.grid import Settings, write_settings
from gradeline.gate.old_copy import INSTALLED
from gradeline.project import layout
from gradeline.project.project import Project
from gradeline.project.stamps import read_stamps
from gradeline.project.tree import Tree

NOT_COMPARED = "NOT_COMPARED"


def written_by(tree: Tree) -> Iterator[str]:
    """What a variant's run may change."""
    pipeline = tree.project.pipeline
    yield from map(tree.name_of, [layout.PARAMS, layout.LOCK, layout.STAMPS])
    for stage in pipeline.stages:  # with a team's own
        yield from map(tree.name_of, pipeline.outs(stage))
        yield from (tree.name_of(f"{dep}.dvc") for dep in pipeline.deps(stage))


def used_by(tree: Tree) -> Iterator[str]:
    """What a suite's stages read, as far as is known."""
    project = tree.project
    yield tree.name_of(layout.PIPELINE)
    yield from map(tree.name_of, [*project.params.generate.watch, *project.params.judge.watch])
    stamps = read_stamps(project.files)
    for stage in layout.STAGES:
        yield from map(tree.name_of, project.pipeline.deps(stage))
        yield from (subject for kind, subject in map(Input.named, stamps.observed(stage)) if kind == "file")
        yield from map(tree.name_of, stamps.fingerprint(stage).files)


def _copy(source: Path, to: Path) -> None:
    if source.is_dir():
        shutil.copytree(source, to, dirs_exist_ok=True)
    elif source.exists() and not to.exists():
        to.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, to)


class Sandbox:
    def __init__(self, workspace: Tree, root: Path, settings: Settings, dvc_cache: str) -> None:
        self.workspace, self.root, self.settings = workspace, root, settings
        self._fill()
        self.project = Project(root / workspace.name_of("."))
        self.project.checkout = workspace.project.checkout
        write_settings(self.project.root / layout.PARAMS, settings)
        dvc_folder = next(
            up / ".dvc" for up in (self.project.root, *self.project.root.parents) if (up / ".dvc").is_dir()
        )
        write_text(dvc_folder / "config.local", f'[cache]\ndir = "{dvc_cache}"\n')

    def _fill(self) -> None:
        workspace = self.workspace
        for name in dict.fromkeys([*workspace.not_ignored, *used_by(workspace), *written_by(workspace)]):
            if name != "." and not name.startswith(".."):
                _copy(workspace.root / name, self.root / name)
        folders = {Path(name).parent for name in workspace.not_ignored}
        for installed in (folder / name for folder in folders for name in INSTALLED):
            if (workspace.root / installed).exists() and not (self.root / installed).exists():
                (self.root / installed).symlink_to(workspace.root / installed)
        git(self.root, "init", "--quiet")

    def mark_as_not_compared(self) -> None:
        """Otherwise the experiment would show the workspace's verdict as its own."""
        root = self.project.root
        write_json(root / layout.HEADLINES["compare"], {"verdict": NOT_COMPARED, "change": None})
        write_text(root / layout.SUMMARY, "This run was not compared with the baseline. Run `dvc repro`.\n")
        (root / layout.detail("gate")).unlink(missing_ok=True)
