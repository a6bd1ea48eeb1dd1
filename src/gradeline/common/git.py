"""Questions to git."""

import subprocess
from pathlib import Path


def git(*arguments: str, folder: Path | str = ".") -> str | None:
    """What the command prints, or None where it fails, as outside a repository."""
    done = subprocess.run(["git", "-C", str(folder), *arguments], capture_output=True, check=False)
    return done.stdout.decode(errors="surrogateescape").removesuffix("\n") if done.returncode == 0 else None


def repository_root(folder: Path) -> Path | None:
    return next((parent for parent in (folder, *folder.parents) if (parent / ".git").exists()), None)
