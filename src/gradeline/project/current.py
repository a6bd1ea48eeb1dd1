"""The present value of each input that own code can read."""

import os
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from gradeline.common.file_digests import content_digest, is_env_file
from gradeline.common.hashes import digest, files_under
from gradeline.core.reads import Input, LeftBehind
from gradeline.project import variables
from gradeline.project.left_behind import known_left_behind
from gradeline.project.packages import package_digest
from gradeline.project.project import Project
from gradeline.project.tree import Tree, is_clutter, is_under

_EXTENSIONS = (".py", ".so", ".pyd")


def _short(value: object) -> str:
    return digest(value)[:16]


class CurrentInputs:
    """One look at the repository, the environment and the installed packages. Each input is hashed once."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.tree = Tree(project)
        self.digests: dict[str, str | None] = {}

    def digest(self, name: str) -> str | None:
        if name not in self.digests:
            self.digests[name] = self.measure(name)
        return self.digests[name]

    def holds(self, name: str, recorded: str | None) -> bool:
        """Whether an input is as it was recorded, or as own code itself then left it."""
        now = self.digest(name)
        return now == recorded or (recorded or "") in self._earlier_values(name)

    def left_behind(self) -> list[LeftBehind]:
        """How own code's writes led to the present values. With these, a clone can tell them from edits."""
        names = {name for name, _ in self._befores}
        return sorted(
            LeftBehind(name, before, self.digest(name) or "") for name in names for before in self._earlier_values(name)
        )

    def _earlier_values(self, name: str) -> set[str]:
        """The values from which runs of own code, and nothing else, led to the present one."""
        reached, unvisited = set[str](), [self.digest(name) or ""]
        while unvisited:
            befores = self._befores.get((name, unvisited.pop()), set()) - reached
            reached |= befores
            unvisited += befores
        return reached

    def note_left_behind(self, changes: Iterable[LeftBehind]) -> None:
        for change in changes:
            self._befores.setdefault((change.name, change.after), set()).add(change.before)

    @cached_property
    def _befores(self) -> dict[tuple[str, str], set[str]]:
        befores: dict[tuple[str, str], set[str]] = {}
        for change in known_left_behind(self.project):
            befores.setdefault((change.name, change.after), set()).add(change.before)
        return befores

    def measure(self, name: str) -> str | None:
        """Hashes an input afresh."""
        kind, subject = Input.named(name)
        ways = {
            "file": self._file,
            "listing": self._listing,
            "tree": self._tree,
            "repository": lambda _: _short(self.tree.application_files),
            "modules": self._modules,
            "variable": self._variable,
            "variables": self._variables,
            "package": package_digest,
        }
        return ways[kind](subject)

    def _file(self, name: str) -> str | None:
        path = self.tree.root / name
        if is_env_file(path.name) and path.is_file():
            return self._settings(variables.read_env_file(path))
        return content_digest(path)

    def _settings(self, values: dict[str, str]) -> str | None:
        """Of variables less their secrets. With only secrets it is None, as if there were no variables."""
        not_secret = self.project.params.generate.not_secret
        settings = {name: variables.without_secrets(name, value, not_secret) for name, value in values.items()}
        counted = sorted(item for item in settings.items() if item[1] is not None)
        return _short(counted) if counted else None

    def _variable(self, name: str) -> str | None:
        """In any letter case, since some libraries of settings look them up that way."""
        return self._settings({key: value for key, value in os.environ.items() if key.upper() == name.upper()})

    def _variables(self, prefix: str) -> str | None:
        matching = (name for name in os.environ if name.upper().startswith(prefix.upper()))
        return self._settings({name: os.environ[name] for name in matching if not variables.is_of_machine(name)})

    def _names(self, paths: Iterable[str]) -> str | None:
        """Two digests: of all these names, and of those that a clone has too."""
        names = sorted(path for path in paths if not is_under(path, self.tree.results))
        if not names:
            return None
        in_clones = [name for name in names if name in self.tree.in_every_clone]
        return f"{_short(names)}/{_short(in_clones) if in_clones else ''}"

    def _listing(self, folder: str) -> str | None:
        path = self.tree.root / folder
        children = path.iterdir() if path.is_dir() else ()
        return self._names(Path(folder, child.name).as_posix() for child in children if not is_clutter(child.name))

    def _tree(self, folder: str) -> str | None:
        return self._names(self.files_under(folder))

    def files_under(self, folder: str) -> list[str]:
        path = self.tree.root / folder
        files = [Path(folder, file.relative_to(path)).as_posix() for file in files_under(path)] if path.exists() else []
        return [name for name in files if not is_under(name, self.tree.results)]

    def _modules(self, subject: str) -> str | None:
        folder, _, wanted = subject.partition("|")
        path, names = self.tree.root / folder, set(wanted.split(","))
        children = path.iterdir() if path.is_dir() else ()
        provided = (child for child in children if child.name.partition(".")[0] in names and _is_module(child))
        return self._names(Path(folder, child.name).as_posix() for child in provided)


def _is_module(path: Path) -> bool:
    if path.is_dir():
        return any(child.suffix in _EXTENSIONS for child in path.iterdir())
    return path.suffix in _EXTENSIONS
