"""What a caller shares with all the own code that it runs in one role."""

import logging
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from gradeline.calls.own_code.guardian import Guardian
from gradeline.calls.own_code.tracker import Tracker
from gradeline.calls.secrets import Secrets
from gradeline.common.errors import GradelineError
from gradeline.common.file_digests import Signature, signature
from gradeline.core.reads import input_name
from gradeline.project.project import Project
from gradeline.project.tree import Tree

log = logging.getLogger(__name__)

LARGEST_SCRIPT_BYTES = 1_000_000
_CAPITALS = re.compile(rb"\b[A-Z][A-Z0-9_]{2,80}\b")


@dataclass
class OwnCode:
    project: Project
    section: str  # of the params: generate or judge
    tracker: Tracker
    secrets: Secrets
    guardian: Guardian
    environment: dict[str, str] | None = None  # of its processes; None is this process's own
    on_close: list[Callable[[], None]] = field(default_factory=list)
    _signatures: dict[str, Signature] = field(default_factory=dict)
    _written: set[str] = field(default_factory=set)
    _unobserved_names: dict[tuple[str, ...], list[str]] = field(default_factory=dict)
    _told_unobserved: bool = False
    _first_read_set: str | None = None

    @property
    def tree(self) -> Tree:
        return self.tracker.current.tree

    def first_read_set(self) -> str:
        """Hashes the watched files on its first call. Returns their read set, at which every chain starts."""
        if self._first_read_set is None:
            self._first_read_set = self.tracker.record("", self.tracker.watched_names())
        return self._first_read_set

    def unobserved_inputs(self, what: str, words: Iterable[str] = ()) -> list[str]:
        """All that something may read which cannot be observed. `words` are its command line."""
        named = tuple(self._files_named_in(words))
        if named not in self._unobserved_names:
            names = self._unobserved_names[named] = list(self._possible_inputs(what, named))
            for name in [*names, *self.tracker.watched_names()]:
                if name.startswith("file:") and self.tracker.counts(name):
                    file = name.removeprefix("file:")
                    self._signatures.setdefault(file, signature(self.tree.root / file))
        return self._unobserved_names[named]

    def _possible_inputs(self, what: str, named: Sequence[str]) -> Iterator[str]:
        yield from self._variables_named_in(named)
        files = [*named, *(self.tree.name_of(path) for path in self.project.env_files)]
        if not self.tracker.watch:
            self._tell_unobserved(what)
            files += self.tree.application_files
            yield input_name("repository")
        elif any(file.endswith(".py") for file in named):  # its imports count too, and they could be any of these
            files += [file for file in self.tree.application_files if file.endswith(".py")]
        yield from (input_name("file", file) for file in files)

    def note_written(self, names: Iterable[str]) -> None:
        """Records the files that a hook was seen to write, so that their changes are not taken for edits."""
        for name in names:
            self._written.add(name.removeprefix("file:"))

    def require_unchanged(self) -> None:
        """Stops the run if a file that unobserved code may read was touched, since its replies cannot be told apart."""
        for file, was in list(self._signatures.items()):
            if signature(f"{self.tree.root}/{file}") != was and file not in self._written:
                raise GradelineError(
                    f"{file} changed while your code was running, and your code may read it. Run the same command "
                    f"again. If your code writes that file, ignore it in git, or list it under {self.section}.ignore."
                )

    def close(self) -> None:
        for close in self.on_close:
            close()
        self.tracker.finish()

    def _files_named_in(self, words: Iterable[str]) -> list[str]:
        words = list(words)
        candidates = [word.rpartition("=")[2] for word in words]
        if "-m" in words[:-1]:
            module = words[words.index("-m") + 1].replace(".", "/")
            candidates += [f"{root}{module}{ending}" for root in ("", "src/") for ending in (".py", "/__main__.py")]
        paths = (self.project.folder / candidate for candidate in dict.fromkeys(candidates))
        files = filter(os.path.isfile, paths)  # unlike Path.is_file, it takes a word of any length
        # An interpreter elsewhere, or in a virtual environment, differs between machines.
        own = (file for file in files if file.suffix == ".py" or file.resolve().is_relative_to(self.tree.root))
        return [self.tree.name_of(file) for file in own]

    def _variables_named_in(self, files: Iterable[str]) -> Iterator[str]:
        """Which variables a script reads cannot be seen, so each word in capitals that it holds counts as one."""
        for path in (self.tree.root / file for file in files):
            content = path.read_bytes() if path.stat().st_size <= LARGEST_SCRIPT_BYTES else b""
            if b"\0" not in content:
                yield from (input_name("variable", word.decode()) for word in _CAPITALS.findall(content))

    def _tell_unobserved(self, what: str) -> None:
        if not (self._told_unobserved or self.project.is_old_copy):
            self._told_unobserved = True
            log.warning(
                "What %s reads cannot be observed, so a change to any file that git does not ignore makes new calls. "
                "To narrow that, list the files that it reads under %s.watch.",
                what,
                self.section,
            )

    def import_roots(self, file: Path) -> list[Path]:
        """What a hook can import from. These go first on its path, so an experiment runs its own copy of the code."""
        package = (self.project.folder / file).resolve().parent
        while (package / "__init__.py").exists():
            package = package.parent
        return list(dict.fromkeys([package, self.project.folder, self.tree.root, self.tree.root / "src"]))
