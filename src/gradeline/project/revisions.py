"""Results as they stand in a branch, tag, commit or DVC experiment."""

import posixpath
import shutil
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, Any

from gradeline.common.errors import GradelineError
from gradeline.project.results import Files


class Revision(Files):
    def __init__(self, root: Path, name: str) -> None:
        from dvc.api import DVCFileSystem
        from dvc.exceptions import DvcException, NotDvcRepoError
        from dvc.repo import Repo

        super().__init__(root)
        self.name = name
        self.tree: Any = None
        self._switched = ExitStack()
        try:
            repo = Repo(Repo.find_root(str(root.resolve())))
            self.folder = root.resolve().relative_to(repo.root_dir)
            # Opening a revision directly fails where the DVC project is a sub-folder of the git repository.
            with suppress(NotDvcRepoError):  # a revision from before the suite was made
                self.commit: str = self._switched.enter_context(repo.switch(name))
                self.tree = DVCFileSystem(repo=repo)
        except DvcException as error:
            raise GradelineError(
                f"Cannot read '{name}': {error}. Name a branch, tag, commit or experiment; "
                "in a shallow clone, fetch it first."
            ) from None

    def _in_tree(self, path: Path) -> str:
        return posixpath.normpath(f"/{(self.folder / path).as_posix()}")

    def exists(self, path: Path) -> bool:
        return self.tree is not None and bool(self.tree.exists(self._in_tree(path)))

    def open(self, path: Path) -> IO[bytes]:
        """Gives a scratch copy, since rows are looked up by position and DVC's streams cannot seek."""
        from dvc.exceptions import DvcException

        copy = tempfile.TemporaryFile()  # noqa: SIM115 (the caller closes it)
        try:
            with self.tree.open(self._in_tree(path), "rb") as original:
                shutil.copyfileobj(original, copy)
        except (OSError, DvcException):
            hint = f"If DVC keeps it, run `dvc fetch --all-commits`; otherwise '{self.name}' holds no finished run."
            raise GradelineError(f"Cannot read {path} in '{self.name}'. {hint}") from None
        copy.seek(0)
        return copy
