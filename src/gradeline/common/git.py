"""Questions to git."""

import os
import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path


def git(folder: Path, *arguments: str, given: str = "", environment: Mapping[str, str] | None = None) -> str | None:
    """Runs git in a folder. Returns what it prints, or None if it fails, as it does outside a repository."""
    printed = git_bytes(folder, *arguments, given=given.encode(errors="surrogateescape"), environment=environment)
    return None if printed is None else printed.decode(errors="surrogateescape").removesuffix("\n")


def git_names(folder: Path, *arguments: str, paths: Iterable[str] = ()) -> list[str]:
    """For a git command that lists files, perhaps only those under some paths."""
    return list(filter(None, (git(folder, *arguments, "-z", "--", *paths) or "").split("\0")))


def repository_root(folder: Path) -> Path | None:
    return next((parent for parent in (folder, *folder.parents) if (parent / ".git").exists()), None)


def git_bytes(
    folder: Path, *arguments: str, given: bytes = b"", environment: Mapping[str, str] | None = None
) -> bytes | None:
    command = ["git", "-C", str(folder), *arguments]
    variables = {**os.environ, **environment} if environment else None
    done = subprocess.run(command, input=given, env=variables, capture_output=True, check=False)
    return done.stdout if done.returncode == 0 else None
