"""Questions to git."""

import subprocess
from pathlib import Path


def git(folder: Path, *arguments: str, given: str = "") -> str | None:
    """Runs git in a folder. Returns what it prints, or None if it fails, as it does outside a repository."""
    command = ["git", "-C", str(folder), *arguments]
    done = subprocess.run(command, input=given.encode(errors="surrogateescape"), capture_output=True, check=False)
    return done.stdout.decode(errors="surrogateescape").removesuffix("\n") if done.returncode == 0 else None


def repository_root(folder: Path) -> Path | None:
    return next((parent for parent in (folder, *folder.parents) if (parent / ".git").exists()), None)
