"""How a file that own code reads is hashed. The worker imports this, so it needs only the standard library."""

import hashlib
import os
from pathlib import Path

FOLDER, UNREADABLE = "folder", "unreadable"
CHANGED_DURING_RUN = "changed during the run"  # a digest that no input can have
_CHUNK_BYTES = 1 << 20
Signature = tuple[int, ...] | None


def content_digest(path: Path) -> str | None:
    """None if there is no such file. Line endings in text do not count, since git may convert them in a clone."""
    try:
        if path.is_dir():
            return FOLDER
        digest = hashlib.sha256()
        _add(digest, path)
        # What was committed to an SQLite database can sit in this file beside it.
        if (log := Path(f"{path}-wal")).is_file():
            _add(digest, log)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError:
        return UNREADABLE
    return digest.hexdigest()[:16]


def _add(digest: "hashlib._Hash", path: Path) -> None:
    if not path.is_file() and path.exists():
        return  # a pipe or a socket, whose reading would never end
    with path.open("rb") as file:
        chunk = file.read(_CHUNK_BYTES)
        is_text = b"\0" not in chunk
        while chunk:
            if is_text and chunk.endswith(b"\r"):
                chunk += file.read(1)
            digest.update(chunk.replace(b"\r\n", b"\n") if is_text else chunk)
            chunk = file.read(_CHUNK_BYTES)


def signature(path: Path | str) -> Signature:
    """Changes whenever a file is written, even by an edit that is then undone."""
    try:
        status = os.stat(path)  # noqa: PTH116 (this runs for every file on every call)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def is_env_file(name: str) -> bool:
    """Whether it is a `.env` file, which holds secrets and so is hashed by its other variables alone."""
    return name.endswith(".env") or name.startswith(".env.")
