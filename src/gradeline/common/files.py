"""Reading and writing whole files. A write lands completely or not at all."""

import io
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, TypeVar

import msgspec

from gradeline.common.errors import GradelineError

FORMAT = 1
MAX_FILE_BYTES = 500_000_000
T = TypeVar("T")


class NewerFormatError(GradelineError):
    pass


def require_format(found: int, what: object) -> None:
    if found > FORMAT:
        raise NewerFormatError(f"{what} has format {found}; this gradeline reads up to {FORMAT}. Upgrade gradeline.")


def require_size(path: Path, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise GradelineError(f"{path}: holds more than the limit of {MAX_FILE_BYTES // 10**6} MB; split it")


def read_text(path: Path) -> str:
    """A file that a person wrote."""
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


def write_rows(path: Path, rows: Iterable[msgspec.Struct]) -> None:
    encode = msgspec.json.Encoder().encode
    with replacing(path) as file:
        file.writelines(encode(row) + b"\n" for row in rows)


def looks_like_formula(text: str) -> bool:
    return text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r"))


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]], encoding: str = "utf-8") -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    import csv
    from itertools import chain

    with replacing(path) as file, io.TextIOWrapper(file, encoding, newline="") as text:
        csv.writer(text).writerows(
            [f"'{cell}" if isinstance(cell, str) and looks_like_formula(cell) else cell for cell in row]
            for row in chain([header], rows)
        )


def _decode(decoder: "msgspec.json.Decoder[T]", data: bytes, path: Path, line: int = 1) -> T:
    try:
        return decoder.decode(data)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        if version := re.search(rb'"format": ?(\d+)', data):
            require_format(int(version[1]), path)
        raise GradelineError(f"{path}:{line}: damaged ({error}). Restore it from git, or run `dvc repro`.") from None


class Files:
    """The files that stages wrote, as they stand in the workspace."""

    def open(self, path: Path) -> IO[bytes]:
        return path.open("rb")

    def exists(self, path: Path) -> bool:
        return path.exists()

    def _open_result(self, path: Path) -> IO[bytes]:
        try:
            return self.open(path)
        except FileNotFoundError:
            raise GradelineError(f"{path} is missing. Run `dvc repro`, after `dvc pull` if DVC keeps it.") from None

    def rows(self, path: Path, kind: type[T]) -> list[T]:
        decoder = msgspec.json.Decoder(kind)
        with self._open_result(path) as file:
            return [_decode(decoder, line, path, number) for number, line in enumerate(file, 1)]

    def record(self, path: Path, kind: type[T]) -> T:
        with self._open_result(path) as file:
            return _decode(msgspec.json.Decoder(kind), file.read(), path)

    def json(self, path: Path) -> dict[str, Any]:
        return self.record(path, dict[str, Any])


WORKSPACE = Files()
