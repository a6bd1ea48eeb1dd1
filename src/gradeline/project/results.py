"""The files that stages write. Rows are streamed or looked up on disk, so a run is never in memory whole."""

import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import IO, Generic, TypeVar

import msgspec

from gradeline.common.errors import GradelineError
from gradeline.common.files import replacing
from gradeline.core.row import FORMAT
from gradeline.project.migrations import migrate, require_format

T = TypeVar("T")
NO_ROWS = b"\n"  # DVC warns of an empty file, at every stage that reads it
_UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError)
_encode = msgspec.json.Encoder().encode


@cache
def _decoder(kind: type[T]) -> "msgspec.json.Decoder[T]":
    return msgspec.json.Decoder(kind)


class _CaseId(msgspec.Struct):
    id: str
    is_ungraded: bool = False


def decode(data: bytes, kind: type[T], path: Path, line: int = 1) -> T:
    """Decodes a row or record of this or any earlier format."""
    try:
        try:
            record: T = _decoder(kind).decode(data)  # type: ignore[arg-type]
        except msgspec.ValidationError:
            fields = msgspec.json.decode(data)
            if not isinstance(fields, dict) or not isinstance(fields.get("format"), int) or fields["format"] == FORMAT:
                raise
            require_format(fields["format"], path)
            record = msgspec.convert(migrate(fields, kind), kind, str_keys=True)
    except _UNREADABLE as error:
        raise GradelineError(f"{path}:{line}: damaged ({error}). Restore it from git, or run `dvc repro`.") from None
    return record


class Files:
    """A suite's result files, as they stand on disk. Paths are relative to the suite's root."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def exists(self, path: Path) -> bool:
        return (self.root / path).exists()

    def open(self, path: Path) -> IO[bytes]:
        try:
            return (self.root / path).open("rb")
        except FileNotFoundError:
            raise GradelineError(f"{path} is missing. Run `dvc repro`, after `dvc pull` if DVC keeps it.") from None

    def rows(self, path: Path, kind: type[T]) -> Iterator[T]:
        with self.open(path) as file:
            for number, line in enumerate(file, 1):
                if line != NO_ROWS:
                    yield decode(line, kind, path, number)

    def record(self, path: Path, kind: type[T]) -> T:
        with self.open(path) as file:
            return decode(file.read(), kind, path)


class RowsByCase(Mapping[str, list[T]], Generic[T]):
    """The rows of each case, read from their file when asked for. A case's rows must follow each other."""

    def __init__(self, files: Files, path: Path, kind: type[T]) -> None:
        self._path, self._kind = path, kind
        self._file = files.open(path)
        weakref.finalize(self, self._file.close)
        self._spans: dict[str, tuple[int, int, int]] = {}  # the first line's number, and where the rows start and end
        self.ungraded: list[str] = []  # cases that are in no run, and so not among these
        position = 0
        for number, line in enumerate(self._file, 1):
            start_of_line, position = position, position + len(line)
            if line == NO_ROWS and number == 1:
                continue
            row = decode(line, _CaseId, path, number)
            if row.is_ungraded:
                self.ungraded.append(row.id)
                continue
            first_line, start, _ = self._spans.get(row.id) or (number, start_of_line, position)
            self._spans[row.id] = first_line, start, position

    def __getitem__(self, case_id: str) -> list[T]:
        first_line, start, end = self._spans[case_id]
        self._file.seek(start)
        lines = self._file.read(end - start).splitlines()
        return [decode(line, self._kind, self._path, number) for number, line in enumerate(lines, first_line)]

    def __contains__(self, case_id: object) -> bool:
        return case_id in self._spans

    def __iter__(self) -> Iterator[str]:
        return iter(self._spans)

    def __len__(self) -> int:
        return len(self._spans)


class RowByCase(Mapping[str, T], Generic[T]):
    """The same, for a file with one row a case."""

    def __init__(self, files: Files, path: Path, kind: type[T]) -> None:
        self._rows = RowsByCase(files, path, kind)
        self.ungraded = self._rows.ungraded

    def __getitem__(self, case_id: str) -> T:
        return self._rows[case_id][0]

    def __contains__(self, case_id: object) -> bool:
        return case_id in self._rows

    def __iter__(self) -> Iterator[str]:
        return iter(self._rows)

    def __len__(self) -> int:
        return len(self._rows)


def has_rows(path: Path) -> bool:
    return path.exists() and path.stat().st_size > len(NO_ROWS)


@contextmanager
def row_writer(path: Path) -> Iterator[Callable[[msgspec.Struct], None]]:
    """Gives a function that adds a row. The file is replaced only when the block ends without an error."""
    with replacing(path) as file:

        def add(row: msgspec.Struct) -> None:
            file.write(_encode(row) + b"\n")

        yield add
        if not file.tell():
            file.write(NO_ROWS)


def write_rows(path: Path, rows: Iterable[msgspec.Struct]) -> None:
    with row_writer(path) as add:
        for row in rows:
            add(row)
