"""Content hashes. Call keys are made of these, so changing one makes every user pay again."""

import hashlib
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePath
from typing import TypeVar

import msgspec

P = TypeVar("P", bound=PurePath)
_encode = msgspec.json.Encoder().encode
_CLUTTER = {"__pycache__", "Thumbs.db", "desktop.ini"}


def digest(*parts: object) -> str:
    return hashlib.sha256(_encode(parts)).hexdigest()[:32]


def digest_in_any_order(value: object) -> str:
    """The same whatever the order of its mappings' keys."""
    return digest(msgspec.to_builtins(value, order="sorted"))


def in_order(paths: Iterable[P]) -> list[P]:
    """The same order on every system. Windows compares paths without regard to case."""
    return sorted(paths, key=lambda path: path.parts)


def files_under(path: Path) -> Iterator[Path]:
    """A file, or every file of a folder tree in a stable order, less what editors and systems leave there."""
    if not path.is_dir():
        yield path
        return
    for child in in_order(path.iterdir()):
        if not child.name.startswith((".", "~$")) and child.name not in _CLUTTER:
            yield from files_under(child)


def digest_path(path: Path) -> str | None:
    if path.is_dir():
        return digest([(file.relative_to(path).as_posix(), digest_path(file)) for file in files_under(path)])
    if not path.exists():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]
