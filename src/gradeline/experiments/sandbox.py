"""A copy of the workspace in which one variant runs, and which is then recorded as a DVC experiment.

`dvc exp run` stashes and resets the workspace for each experiment, and leaves out what git does not know yet.
"""

import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from gradeline.common.errors import GradelineError
from gradeline.common.file_digests import is_env_file
from gradeline.common.files import write_json, write_text
from gradeline.common.git import git
from gradeline.core.reads import Input
from gradeline.core.stamp import Fingerprint, Stamp
from gradeline.experiments.grid import Settings, write_settings
from gradeline.gate.old_copy import INSTALLED
from gradeline.gate.snapshot import looks_like_credentials
from gradeline.project import layout
from gradeline.project.freshness import STAGES
from gradeline.project.project import Project
from gradeline.project.tree import Tree, is_under

NOT_COMPARED = "NOT_COMPARED"


def _used_by(tree: Tree) -> Iterator[str]:
    """What a suite's stages read and wrote, as far as is known."""
    project = tree.project
    for stage in STAGES:
        yield from map(tree.name_of, [*project.pipeline.deps(stage), *project.pipeline.outs(stage)])
        with suppress(GradelineError):  # it has not run yet
            observed = project.files.record(layout.stamp(stage), Stamp).observed
            yield from (subject for kind, subject in map(Input.named, observed) if kind == "file")
            yield from map(tree.name_of, project.files.record(layout.fingerprint(stage), Fingerprint).files)
    yield from map(tree.name_of, [*project.params.generate.watch, *project.params.judge.watch])
    yield from map(tree.name_of, [layout.PARAMS, layout.PIPELINE, Path("dvc.lock")])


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
        for name in dict.fromkeys([*workspace.not_ignored, *_used_by(workspace)]):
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
        write_json(root / layout.METRICS / "gate.json", {"verdict": NOT_COMPARED, "change": None})
        write_text(root / layout.SUMMARY, "This run was not compared with the baseline. Run `dvc repro`.\n")
        for path in (layout.detail("gate"), layout.stamp("compare")):
            (root / path).unlink(missing_ok=True)

    def record(self, parent: str) -> str:
        """Commits the copy on top of `parent`, under DVC's name for an experiment. Returns that name."""
        from dvc.repo.experiments.refs import ExpRefInfo

        self._git("read-tree", parent)
        self._git("add", "--update")
        self._git("update-index", "--add", "-z", "--stdin", given="".join(f"{name}\0" for name in self._new_files()))
        tree = self._git("write-tree")
        name = f"{self._in_words()}-{tree[:5]}"
        message = " ".join(f"{param}={value}" for param, value in self.settings.items())
        commit = self._git("commit-tree", "--no-gpg-sign", "-p", parent, tree, given=f"Sweep {message}")
        self._git("update-ref", str(ExpRefInfo(parent, name)), commit)
        return name

    def _new_files(self) -> Iterator[str]:
        """Experiments get pushed, so of what git does not know yet they hold only what the run used."""
        used = set(_used_by(Tree(self.project)))
        for name in self._git("ls-files", "-z", "--others", "--exclude-standard").split("\0"):
            is_private = is_env_file(Path(name).name) or looks_like_credentials(Path(name).name)
            if name and is_under(name, used) and not is_private:
                yield name

    def _in_words(self) -> str:
        texts = [str(value).removesuffix(".md").rpartition("/")[2] for value in self.settings.values()]
        return "-".join(re.findall(r"[A-Za-z0-9]+", " ".join(texts)))[:50].strip("-") or "variant"

    def _git(self, *arguments: str, given: str = "") -> str:
        """Runs in the real repository, with the copy's files and an index of its own."""
        environment = {
            "GIT_DIR": git(self.workspace.root, "rev-parse", "--absolute-git-dir") or "",
            "GIT_WORK_TREE": str(self.root),
            "GIT_INDEX_FILE": str(self.root / ".git/experiment-index"),
        }
        if (printed := git(self.root, *arguments, given=given, environment=environment)) is None:
            raise GradelineError(f"`git {arguments[0]}` could not record it. Check git's user.name and user.email.")
        return printed
