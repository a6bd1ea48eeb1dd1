"""Which versions of its packages the repository asks for.

A clone need not have the packages that own code imported, but it has these files. So `verify` can see an upgrade.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

from gradeline.common.errors import GradelineError
from gradeline.core.reads import Input, Reads
from gradeline.core.stamp import Pins
from gradeline.project.packages import distributions_of
from gradeline.project.tree import Tree

_FILE_NAME = re.compile(r"((requirements|constraints).*\.txt|(pyproject|pylock.*)\.toml|(uv|poetry|pdm)\.lock)$")
_REQUIREMENT = re.compile(r"""(?:^|["'])([\w.-]+)(?:\[[\w,. -]*\])? *\(?((?:[=~!<>]=|[<>]) *\d[^;#"'\\)\n]*)""", re.M)
_LOCKED = re.compile(r'^name = "([\w.-]+)"\nversion = "([^"]+)"', re.M)


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _asked_for(path: Path) -> Iterator[tuple[str, str]]:
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text:
        raise GradelineError(f"{path}: not UTF-8 text; save the file with the encoding UTF-8")
    if path.suffix == ".lock" or path.name.startswith("pylock"):
        return ((name, f"=={version}") for name, version in _LOCKED.findall(text))
    return ((name, "".join(versions.split())) for name, versions in _REQUIREMENT.findall(text))


class RepositoryPins:
    def __init__(self, tree: Tree) -> None:
        self.tree = tree

    @cached_property
    def _versions(self) -> dict[str, set[str]]:
        versions: dict[str, set[str]] = {}
        other_suites = [suite for suite in self.tree.suites if not self.tree.project.folder.is_relative_to(suite)]
        for file in self.tree.not_ignored:
            if _FILE_NAME.search(file) and (path := self.tree.root / file).parent not in other_suites:
                for name, version in _asked_for(path):
                    versions.setdefault(_normal(name), set()).add(version)
        return versions

    def of(self, names: Iterable[str]) -> Pins:
        return {name: " ".join(sorted(self._versions.get(name, ()))) for name in names}

    def of_imported(self, observed: Reads) -> Pins:
        imported = (subject for kind, subject in map(Input.named, observed) if kind == "package")
        return self.of(sorted({_normal(name) for package in imported for name in distributions_of(package)}))

    def changed(self, recorded: Pins) -> list[str]:
        return [name for name, versions in self.of(recorded).items() if versions != recorded[name]]

    def require_installed(self, name: str) -> None:
        """Otherwise the old version's results would be recorded as the new one's."""
        from importlib.metadata import distributions

        from packaging.specifiers import SpecifierSet

        exact = sorted(version for version in self._versions.get(name, ()) if re.fullmatch(r"==\d[\d.]*", version))
        installed = next((each.version for each in distributions(name=name)), None)
        if exact and installed and not any(SpecifierSet(pin).contains(installed, prereleases=True) for pin in exact):
            raise GradelineError(
                f"The repository now asks for {name}{exact[-1]}, which your code imports, and {installed} is "
                "installed. Install that version, then run the same command."
            )
