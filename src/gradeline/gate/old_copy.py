"""The repository as the baseline recorded it, in a scratch folder.

Files are copied and never linked, so that old code can neither find today's files beside them nor write to those.
"""

import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import structs

from gradeline.common.file_digests import content_digest, is_env_file
from gradeline.common.git import git, git_bytes
from gradeline.core.gate import RecordedFile, Snapshot
from gradeline.core.reads import Input, Reads
from gradeline.gate.snapshot import folder_of
from gradeline.project import layout
from gradeline.project.params import Generate, Provider
from gradeline.project.project import Project
from gradeline.project.tree import Tree, is_clutter, is_under

INSTALLED = ("node_modules", ".venv", "venv")


class OldCopy:
    def __init__(self, today: Tree, snapshot: Snapshot, reads: Reads) -> None:
        self.today, self.snapshot = today, snapshot
        self._scratch = tempfile.TemporaryDirectory(prefix="gradeline-old-", ignore_cleanup_errors=True)
        self.root = Path(self._scratch.name).resolve()
        self._workspaces = list(dict.fromkeys([today.root, today.project.checkout]))
        if git(self.root, "init", "--quiet") is None:
            (self.root / ".git").mkdir()  # it marks the root that imports start from
        for folder in (today.name_of("."), *snapshot.folders, *snapshot.subfolders):
            (self.root / folder).mkdir(parents=True, exist_ok=True)
        self.restored = {name for name, file in snapshot.files.items() if self._restore(name, file)}
        self._link_what_is_not_recorded(reads)
        self._fill_listings(reads)
        self.project = self._project(today.project)

    def remove(self) -> None:
        self._scratch.cleanup()

    def _project(self, today: Project) -> Project:
        judge = structs.replace(today.params.judge, rubric=self.snapshot.rubric)
        params = structs.replace(today.params, generate=msgspec.convert(self.snapshot.generate, Generate), judge=judge)
        params.providers = today.params.providers | msgspec.convert(self.snapshot.providers, dict[str, Provider])
        project = Project(self.root / self.today.name_of("."), params)
        project.checkout, project.store_folder, project.is_old_copy = today.checkout, self.root / ".git", True
        return project

    def _restore(self, name: str, file: RecordedFile) -> bool:
        path = self.root / name
        if ".." in Path(name).parts or Path(name).is_absolute():
            return False
        path.parent.mkdir(parents=True, exist_ok=True)
        kept = self.today.project.root / layout.BASELINE_FILES / file.digest
        sources = (kept, *(workspace / name for workspace in self._workspaces))
        if source := next((source for source in sources if content_digest(source) == file.digest), None):
            shutil.copyfile(source, path)
            with suppress(FileNotFoundError):  # the digest of an SQLite database covers its log too
                shutil.copyfile(f"{source}-wal", f"{path}-wal")
        elif file.blob:
            checkout = self.today.project.checkout
            path.write_bytes(git_bytes(checkout, "cat-file", "--filters", f"--path={name}", file.blob) or b"")
        if content_digest(path) != file.digest:
            path.unlink(missing_ok=True)
            return False
        path.chmod(0o755 if file.is_executable else 0o644)
        return True

    def _link_what_is_not_recorded(self, reads: Reads) -> None:
        """`.env` files, which must leave no secret behind, and installed packages. Both are known to be unchanged."""
        files = [subject for kind, subject in map(Input.named, reads) if kind == "file"]
        names = [name for name in files if is_env_file(Path(name).name) and not name.startswith("..")]
        names += [f"{folder}/{name}" for folder in {".", *self.snapshot.folders} for name in INSTALLED]
        for name in names:
            source = next((ws / name for ws in self._workspaces if (ws / name).exists()), None)
            if source and (self.root / name).parent.is_dir() and not (self.root / name).exists():
                (self.root / name).symlink_to(source)

    def _fill_listings(self, reads: Reads) -> None:
        """Puts an empty stand-in for each file that a listing showed and that is not restored."""
        listed = {subject for kind, subject in map(Input.named, reads) if kind == "listing"} & {*self.snapshot.folders}
        names = [name for name in self.snapshot.files if folder_of(name) in listed]
        for folder in listed:
            children = (self.today.root / folder).glob("*")
            today = (Path(folder, child.name).as_posix() for child in children if not is_clutter(child.name))
            names += [n for n in today if n not in self.today.in_every_clone and not is_under(n, self.today.results)]
        for name in names:
            path = self.root / name
            if (self.today.root / name).is_dir():
                path.mkdir(exist_ok=True)
            elif not path.exists():
                path.touch()

    def is_as_recorded(self, name: str, value: str | None) -> bool:
        """For an input that old code read here, though the baseline's samples did not."""
        kind, subject = Input.named(name)
        if kind == "modules":
            return True  # a module that it finds is also read as a file
        if kind == "listing":
            return subject in self.snapshot.folders
        if kind != "file":
            return False
        if value is not None:
            return subject in self.restored
        if subject.startswith(".."):
            return True
        was_absent = folder_of(subject) in self.snapshot.folders and subject not in self.snapshot.files
        return was_absent and not ((self.today.root / subject).exists() and subject in self.today.ignored([subject]))
