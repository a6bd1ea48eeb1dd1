"""Which local files a Python file runs, found without running it.

A file too many costs a repeated call, and a file too few replays a stale one. So where an import cannot be
followed for sure, more is included.
"""

import ast
import hashlib
import sys
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from gradeline.common.git import git
from gradeline.common.hashes import digest, digest_path
from gradeline.project.project import Project

_BY_NAME = {"import_module", "__import__", "run_module"}
_BY_PATH = {"spec_from_file_location", "SourceFileLoader", "run_path", "exec", "iter_modules", "walk_packages"}
_ANYTHING = "*"


def import_roots(project: Project, entry: Path) -> list[Path]:
    """What a hook can import from. These go first on its path, so an experiment runs its own copy of the code."""
    package = (project.folder / entry).resolve().parent
    while (package / "__init__.py").exists():
        package = package.parent
    roots = [package, project.folder, project.repository, project.repository / "src"]
    return list(dict.fromkeys(roots))


def _imports(file: Path) -> Iterator[tuple[int, str]]:
    """Each import as its number of leading dots and its name."""
    try:
        tree = ast.parse(file.read_bytes())
    except (SyntaxError, ValueError):
        return  # running it will say so, if it is ever run
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((0, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ((node.level, f"{node.module or ''}.{alias.name}".strip(".")) for alias in node.names)
        elif isinstance(node, ast.Call):
            called = getattr(node.func, "attr", None) or getattr(node.func, "id", None)
            name = getattr(node.args[0], "value", None) if node.args else None
            if called in _BY_NAME and isinstance(name, str) and not name.startswith("."):
                yield 0, name
            elif called in _BY_NAME or (called in _BY_PATH and not (called == "exec" and hasattr(node.func, "attr"))):
                yield 0, _ANYTHING


def _along(root: Path, name: str) -> Iterator[Path]:
    """The files that importing `name` from `root` runs."""
    for part in name.split("."):
        if part == "*":
            yield from root.glob("*.py")
            return
        yield from filter(Path.is_file, (root / f"{part}.py", root / part / "__init__.py"))
        root /= part


class _Finder:
    def __init__(self, project: Project, entry: Path) -> None:
        installed = (sys.prefix, sys.base_prefix)
        elsewhere = [Path(p) for p in sys.path if p and not p.startswith(installed) and "-packages" not in p]
        self.roots, self.elsewhere = import_roots(project, entry), elsewhere
        self.repository = project.repository

    @cached_property
    def project_files(self) -> list[Path]:
        root = self.repository
        listed = git(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard", "*.py") or ""
        names = [
            name for name in listed.split("\0") if name and not {"gradeline", "site-packages"} & {*name.split("/")}
        ]
        return [root / name for name in names if (root / name).is_file()]

    @cached_property
    def possible_roots(self) -> dict[str, set[Path]]:
        """For each top-level name, the folders from which code that edits sys.path could import it."""
        roots: dict[str, set[Path]] = {}
        for file in self.project_files:
            for path in (file.with_suffix(""), *file.parents[: len(file.relative_to(self.repository).parts) - 1]):
                roots.setdefault(path.name, set()).add(path.parent)
        return roots

    def resolve(self, importer: Path, dots: int, name: str) -> list[Path]:
        if dots:
            package = importer.parents[dots - 1]
            return [*_along(package, name), *filter(Path.is_file, [package / "__init__.py"])]
        if name == _ANYTHING:
            return [*self.project_files, *importer.parent.glob("*.py")]
        top = name.partition(".")[0]
        if top == "gradeline":
            return []  # an upgrade must cost no call
        near = [file for root in (*self.roots, importer.parent) for file in _along(root, name)]
        if near or top in sys.stdlib_module_names:
            return near
        found = [file for root in self.possible_roots.get(top, ()) for file in _along(root, name)]
        return found or [file for root in self.elsewhere for file in _along(root, name)]


def local_files(project: Project, entry: Path) -> set[Path]:
    finder, found = _Finder(project, entry), {(project.folder / entry).resolve()}
    unread = list(found)
    while unread:
        importer = unread.pop()
        for dots, name in set(_imports(importer)):
            new = {file.resolve() for file in finder.resolve(importer, dots, name)} - found
            found |= new
            unread += new
    return found


def source_digest(project: Project, entry: Path) -> str | None:
    """Of a file and, for Python, of the local code that it runs, whatever the checkout's place and line endings."""
    entry = project.folder / entry
    if entry.suffix != ".py" or not entry.is_file():
        return digest_path(entry)
    contents = ((file.name, file.read_bytes().replace(b"\r\n", b"\n")) for file in local_files(project, entry))
    return digest(sorted((name, hashlib.sha256(content).hexdigest()) for name, content in contents))
