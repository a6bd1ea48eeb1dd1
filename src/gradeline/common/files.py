"""Reading and writing whole files. A write lands completely or not at all."""

import io
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import msgspec

from gradeline.common.errors import GradelineError

MAX_FILE_BYTES = 500_000_000


def require_size(path: Path, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise GradelineError(f"{path}: holds more than the limit of {MAX_FILE_BYTES // 10**6} MB; split it")


def read_text(path: Path) -> str:
    """Reads a file that a person wrote."""
    try:
        require_size(path, path.stat().st_size)
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise GradelineError(f"{path}:{line}: not UTF-8 text; save the file with the encoding UTF-8") from None
    except OSError as error:
        raise GradelineError(f"{path}: {error.strerror}") from None


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Opens a draft, which takes the file's place when the block ends without an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.draft")
    try:
        with draft.open("wb") as file:
            yield file
        draft.replace(path)
    except OSError as error:
        raise GradelineError(f"Could not write {path}: {error.strerror}. The file is as it was.") from None
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode())


def write_json(path: Path, value: object) -> None:
    write_text(path, msgspec.json.format(msgspec.json.encode(value)).decode() + "\n")


def looks_like_formula(text: str) -> bool:
    return text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r"))


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]], encoding: str = "utf-8") -> None:
    """Writes a table. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    import csv
    from itertools import chain

    with replacing(path) as file, io.TextIOWrapper(file, encoding, newline="") as text:
        csv.writer(text).writerows(
            [f"'{cell}" if isinstance(cell, str) and looks_like_formula(cell) else cell for cell in row]
            for row in chain([header], rows)
        )
