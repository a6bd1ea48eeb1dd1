"""Records a sandbox as a DVC experiment, without touching the workspace or git's index."""

import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from gradeline.common.errors import GradelineError
from gradeline.common.file_digests import is_env_file
from gradeline.common.git import git
from gradeline.experiments.grid import Settings, in_words
from gradeline.experiments.sandbox import Sandbox, used_by, written_by
from gradeline.gate.snapshot import looks_like_credentials
from gradeline.project.tree import Tree, is_under

LONGEST_NAME = 50


class _Index:
    """The real repository, with some folder's files and an index of its own."""

    def __init__(self, git_folder: str, files: Path, index: Path) -> None:
        self.files = files
        self.environment = {"GIT_DIR": git_folder, "GIT_WORK_TREE": str(files), "GIT_INDEX_FILE": str(index)}

    def git(self, *arguments: str, given: str = "") -> str:
        if (printed := git(self.files, *arguments, given=given, environment=self.environment)) is None:
            advice = " Check git's user.name and user.email." if arguments[0] == "commit-tree" else ""
            raise GradelineError(f"`git {arguments[0]}` failed, so no experiment could be recorded.{advice}")
        return printed

    def names(self, *kinds: str) -> list[str]:
        return list(filter(None, self.git("ls-files", "-z", "--exclude-standard", *kinds).split("\0")))

    def update(self, names: Iterable[str]) -> None:
        self.git("update-index", "--add", "--remove", "-z", "--stdin", given="".join(f"{name}\0" for name in names))


def _name(settings: Settings, tree: str) -> str:
    """The hash keeps a later sweep of other files from replacing this one."""
    texts = [str(value).removesuffix(".md").rpartition("/")[2] for value in settings.values()]
    words = "-".join(re.findall(r"[A-Za-z0-9]+", " ".join(texts)))
    return f"{words[:LONGEST_NAME].strip('-') or 'variant'}-{tree[:5]}"


def _may_be_shared(name: str) -> bool:
    return not (is_env_file(Path(name).name) or looks_like_credentials(Path(name).name))


class Recorder:
    """An experiment holds the workspace as it is when this is made, and what its own run wrote."""

    def __init__(self, workspace: Tree) -> None:
        if (parent := git(workspace.root, "rev-parse", "--verify", "HEAD")) is None:
            raise GradelineError("DVC hangs experiments on a commit, and there is none yet. Commit the suite first.")
        self.parent = parent
        self.git_folder = git(workspace.root, "rev-parse", "--absolute-git-dir") or ""
        with self._index(workspace.root, parent) as index:
            index.git("add", "--update")
            self.workspace_tree, self.untracked = index.git("write-tree"), index.names("--others")

    @contextmanager
    def _index(self, files: Path, tree: str) -> Iterator[_Index]:
        with tempfile.TemporaryDirectory() as scratch:
            index = _Index(self.git_folder, files, Path(scratch, "index"))
            index.git("read-tree", tree)
            yield index

    def record(self, sandbox: Sandbox) -> str:
        """Returns the experiment's name."""
        from dvc.repo.experiments.refs import ExpRefInfo

        copy = Tree(sandbox.project)
        used, written = set(used_by(copy)), set(written_by(copy))
        with self._index(sandbox.root, self.workspace_tree) as index:
            # Experiments get pushed, so of what git does not know yet they hold only what the run used.
            index.update(name for name in self.untracked if is_under(name, used) and _may_be_shared(name))
            index.update(name for name in index.names("--cached", "--others") if is_under(name, written))
            tree = index.git("write-tree")
            message = f"Sweep {in_words(sandbox.settings)}"
            commit = index.git("commit-tree", "--no-gpg-sign", "-p", self.parent, tree, given=message)
            name = _name(sandbox.settings, tree)
            index.git("update-ref", str(ExpRefInfo(self.parent, name)), commit)
        return name
