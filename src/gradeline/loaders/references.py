"""`file://` in a file of cases."""

import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from gradeline.common.file_digests import is_env_file
from gradeline.common.files import read_text
from gradeline.common.git import repository_root
from gradeline.common.hashes import in_order
from gradeline.parsing.documents import read_document

SCHEME = "file://"
DOCUMENT_SUFFIXES = (".json", ".yaml", ".yml")


def is_reference(value: object) -> bool:
    return isinstance(value, str) and value.startswith(SCHEME)


class References:
    """Finds the files that cases name, and keeps track of them: results depend on them, and they are no cases."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.suite = root.resolve()
        self.repository = repository_root(self.suite) or self.suite
        self.files: set[Path] = set()
        self.searched: set[Path] = set()  # the folders under which a pattern was looked for
        self.text: Callable[[Path], str] = cache(read_text)
        self.document: Callable[[Path], Any] = cache(read_document)

    def find(self, reference: str, folder: Path) -> Path:
        """Looks from the folder of the file that names it, and then from the suite's."""
        name = reference.removeprefix(SCHEME)
        if path := next((start / name for start in (folder, self.root) if (start / name).is_file()), None):
            return self._noted(path, reference)
        raise ValueError(f"'{reference[:200]}' names no file in {folder}")

    def find_all(self, reference: str, folder: Path) -> list[Path]:
        """For a name that may be a pattern."""
        name = reference.removeprefix(SCHEME)
        if "*" not in name or Path(name).is_absolute():
            return [self.find(reference, folder)]
        self.searched.add((folder / name.partition("*")[0].rpartition("/")[0]).resolve())
        if not (paths := in_order(path for path in folder.glob(name) if path.is_file())):
            raise ValueError(f"'{reference[:200]}' matches no file in {folder}")
        return [self._noted(path, reference) for path in paths]

    def _noted(self, path: Path, reference: str) -> Path:
        """A borrowed set of cases must not be able to send a key to a model, or commit it."""
        real = path.resolve()
        if not real.is_relative_to(self.repository):
            raise ValueError(f"'{reference}' is outside the repository; copy it in")
        if is_env_file(real.name) or ".git" in real.relative_to(self.repository).parts:
            raise ValueError(f"'{reference}' may hold secrets, and is not read")
        self.files.add(real)
        return path

    def from_suite(self, path: Path) -> str:
        """The name by which a check finds a file."""
        return Path(os.path.relpath(path.resolve(), self.suite)).as_posix()

    def content(self, value: Any, folder: Path) -> Any:
        """What a reference stands for: a JSON or YAML file's data, or any other's text. Other values stay."""
        if not is_reference(value):
            return value
        path = self.find(value, folder)
        return self.document(path) if path.suffix.lower() in DOCUMENT_SUFFIXES else self.text(path).removesuffix("\n")

    def read_into(self, written: dict[str, Any], folder: Path) -> dict[str, Any]:
        """For the input, the reference answer and the vars of one of gradeline's own cases."""
        for name in ("input", "expected", "vars", "state"):
            if is_reference(written.get(name)):
                written = written | {name: self.content(written[name], folder)}
        variables = written.get("vars")
        if variables and isinstance(variables, dict) and any(map(is_reference, variables.values())):
            written = written | {"vars": {name: self.content(value, folder) for name, value in variables.items()}}
        return written
