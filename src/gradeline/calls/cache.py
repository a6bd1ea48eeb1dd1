"""The call store: every billed reply, by key, shared by a repository's experiments and worktrees."""

import logging
import re
import sqlite3
import time
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from gradeline.calls.journals import choose_journal
from gradeline.calls.recovery import replies_in_rows, verified_reply
from gradeline.common.errors import GradelineError
from gradeline.common.hashes import digest_path
from gradeline.core.reads import ReadSet
from gradeline.core.reply import Reply
from gradeline.core.row import FORMAT
from gradeline.project.migrations import require_format
from gradeline.project.project import Project
from gradeline.project.results import has_rows

log = logging.getLogger(__name__)

# Running this on a store of an earlier format brings it up to date.
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS calls (key TEXT PRIMARY KEY, model TEXT, role TEXT, day TEXT, reply BLOB);
CREATE INDEX IF NOT EXISTS calls_by_model ON calls (model, role);
CREATE TABLE IF NOT EXISTS read_sets (id TEXT PRIMARY KEY, read_set BLOB);
CREATE TABLE IF NOT EXISTS failures (key TEXT PRIMARY KEY, tries INTEGER);
CREATE TABLE IF NOT EXISTS refills (path TEXT PRIMARY KEY, digest TEXT);
CREATE TABLE IF NOT EXISTS batches (name TEXT PRIMARY KEY, model TEXT, sent REAL, keys TEXT, id TEXT);
PRAGMA user_version = {FORMAT};
COMMIT;
"""
# REPLACE gives a row a new number, so that among own code's valid replies the one that was put last is found first.
_PUT = "REPLACE INTO calls VALUES (?, ?, ?, ?, ?)"
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_WHOLE_REPLY = re.compile(rb'\{"key":"[0-9a-f]{32}",[^\x00-\x1f]*?,"seal":"[0-9a-f]{16}"\}')
BUSY_SECONDS = 120
REPLIES_A_TRANSACTION = 1000


class OpenBatch(NamedTuple):
    name: str
    sent: float
    keys: set[str]
    id: str | None  # the provider's; None if its answer never arrived


class Holding(NamedTuple):
    """What the store holds of one model in one role."""

    model: str
    role: str
    replies: int
    size: int
    first_day: str
    last_day: str


def cache_path(project: Project) -> Path:
    return project.store_folder / "calls.sqlite"


def is_damage(error: Exception) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in _DAMAGED


def unusable(path: Path, error: Exception) -> GradelineError:
    return GradelineError(
        f"Cannot use the call store {path}: {error}. "
        "What it holds is kept. Free some space, fix the cause or set GRADELINE_STORE, then run the same command."
    )


class Cache:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._connection: sqlite3.Connection | None = None
        self._refilled_from: list[tuple[Path, Path]] = []
        self._only_in_rows: dict[str, Reply] = {}  # where the store has another reply under the same key

    # Replies

    def get(self, storage_key: str) -> Reply | None:
        return self._only_in_rows.get(storage_key) or self._stored(storage_key)

    def _stored(self, storage_key: str) -> Reply | None:
        found = self._execute("SELECT reply FROM calls WHERE key = ?", storage_key)
        return verified_reply(found[0][0]) if found else None

    def read_sets_of(self, key: str) -> list[str]:
        """For a call of own code: the read set of each reply that is stored, newest first."""
        sql = "SELECT key FROM calls WHERE key > ? AND key < ? ORDER BY rowid DESC"
        return [storage_key.removeprefix(key) for (storage_key,) in self._execute(sql, key, f"{key}~")]

    def put(self, replies: Iterable[Reply]) -> None:
        """Stores replies that have just been paid for."""
        paid = list(replies)
        for reply in paid:
            self._only_in_rows.pop(reply.storage_key, None)
        self._write(paid)

    def _write(self, replies: Iterable[Reply]) -> None:
        rows = []
        for reply in replies:
            if reply.read_sets:
                self.put_read_sets(reply.read_sets)
                reply.read_sets = []
            rows.append((reply.storage_key, reply.model, reply.role, reply.day, msgspec.json.encode(reply)))
            if len(rows) == REPLIES_A_TRANSACTION:
                self._execute(_PUT, rows=rows)
                rows = []
        self._execute(_PUT, rows=rows)

    def recent(self, model: str, role: str) -> list[Reply]:
        sql = "SELECT reply FROM calls WHERE model = ? AND role = ? ORDER BY rowid DESC LIMIT 200"
        return [reply for (data,) in self._execute(sql, model, role) if (reply := verified_reply(data))]

    def refill(self, root: Path, row_files: Iterable[Path]) -> None:
        """Takes in the replies that rows hold. While the rows are there they win, so that a team sees the same results.

        They never take the place of a reply that the store has, since anyone can write a row.
        """
        for name in row_files:
            path = root / name
            if (root, name) in self._refilled_from or not has_rows(path):
                continue
            self._refilled_from.append((root, name))
            version = digest_path(path)
            if self._execute("SELECT digest FROM refills WHERE path = ?", str(name)) != [(version,)]:
                self._write(map(self._to_keep, replies_in_rows(path)))
                self.note_refilled(name, version)

    def _to_keep(self, in_row: Reply) -> Reply:
        """Which reply the store should hold. One in a row that differs from the stored one is kept in memory."""
        stored = self._stored(in_row.storage_key)
        if stored is None or stored.checksum == in_row.checksum:
            self._only_in_rows.pop(in_row.storage_key, None)
            return in_row
        stored.read_sets, in_row.read_sets = in_row.read_sets, []
        self._only_in_rows[in_row.storage_key] = in_row
        return stored

    def note_refilled(self, name: Path, version: str | None) -> None:
        """Notes that the store has all that a file holds, so that it need not be read again."""
        self._execute("REPLACE INTO refills VALUES (?, ?)", str(name), None if self._only_in_rows else version)

    def contents(self) -> list[Holding]:
        sql = "SELECT model, role, count(*), sum(length(reply)), min(day), max(day) FROM calls GROUP BY 1, 2"
        return [Holding(*row) for row in self._execute(sql)]

    def keys_before(self, day: str, model: str | None) -> list[str]:
        sql = "SELECT key FROM calls WHERE day < ? AND model = coalesce(?, model)"
        return [key for (key,) in self._execute(sql, day, model)]

    def delete(self, keys: Iterable[str]) -> None:
        self._execute("DELETE FROM calls WHERE key = ?", rows=[(key,) for key in keys])
        self._execute("DELETE FROM refills")
        self._execute("VACUUM")

    # What own code had read

    def get_read_set(self, read_set_id: str) -> ReadSet | None:
        for (data,) in self._execute("SELECT read_set FROM read_sets WHERE id = ?", read_set_id):
            with suppress(msgspec.DecodeError):
                if (read_set := msgspec.json.decode(data, type=ReadSet)).id == read_set_id:
                    return read_set
        return None

    def put_read_sets(self, read_sets: Sequence[ReadSet]) -> None:
        if read_sets:
            rows = [(read_set.id, msgspec.json.encode(read_set)) for read_set in read_sets]
            self._execute("REPLACE INTO read_sets VALUES (?, ?)", rows=rows)

    # Calls that have failed, and have not worked since

    def failures(self) -> dict[str, int]:
        return dict(self._execute("SELECT key, tries FROM failures"))

    def note_failures(self, key: str, tries: int) -> None:
        self._execute("REPLACE INTO failures VALUES (?, ?)", key, tries)

    def forget_failures(self, keys: Iterable[str]) -> None:
        self._execute("DELETE FROM failures WHERE key = ?", rows=[(key,) for key in keys])

    # Batches

    def claim_batch(self, name: str, model: str, keys: Sequence[str]) -> bool:
        """Records a batch before it is sent. Returns False if another run has just recorded the same one."""
        sql = "INSERT OR IGNORE INTO batches VALUES (?, ?, ?, ?, NULL) RETURNING name"
        return bool(self._execute(sql, name, model, time.time(), " ".join(keys)))

    def set_batch_id(self, name: str, batch_id: str) -> None:
        self._execute("UPDATE batches SET id = ? WHERE name = ?", batch_id, name)

    def open_batches(self, model: str | None = None) -> list[OpenBatch]:
        sql = "SELECT name, sent, keys, id FROM batches WHERE model = coalesce(?, model) ORDER BY sent"
        rows = self._execute(sql, model)
        return [OpenBatch(name, sent, set(keys.split()), batch_id) for name, sent, keys, batch_id in rows]

    def forget_batch(self, name: str) -> None:
        self._execute("DELETE FROM batches WHERE name = ?", name)

    # The database

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def _connect(self) -> sqlite3.Connection:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        connection = self._connection = sqlite3.connect(self.path, timeout=BUSY_SECONDS, check_same_thread=False)
        weakref.finalize(self, connection.close)  # at exit too, which folds the write-ahead log into the file
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        require_format(version, f"The call store {self.path}")
        if version < FORMAT:
            choose_journal(connection, self.path)
            connection.executescript(_SCHEMA)
        connection.execute("PRAGMA synchronous = NORMAL")
        return connection

    def _execute(
        self, sql: str, *values: object, rows: Sequence[Sequence[object]] | None = None, may_rebuild: bool = True
    ) -> list[Any]:
        """Runs and commits one statement, for `values` or for each of `rows`. A damaged store is rebuilt first."""
        try:
            with self._connection or self._connect() as connection:
                cursor = connection.execute(sql, values) if rows is None else connection.executemany(sql, rows)
                return cursor.fetchall()
        except (sqlite3.DatabaseError, OSError) as error:
            if not (is_damage(error) and may_rebuild):
                raise unusable(self.path, error) from None
        self._rebuild()
        return self._execute(sql, *values, rows=rows, may_rebuild=False)

    def _rebuild(self) -> None:
        replies = {reply.storage_key: reply for reply in map(verified_reply, self._salvage()) if reply}
        self.close()
        aside = self.path.with_suffix(f".damaged-{time.time_ns()}")
        for suffix in ("", "-wal", "-shm"):
            with suppress(FileNotFoundError):
                Path(f"{self.path}{suffix}").rename(f"{aside}{suffix}")
        self._write(replies.values())
        refilled_from, self._refilled_from = self._refilled_from, []
        for root, name in refilled_from:
            self.refill(root, [name])
        log.warning("The call store was damaged. Rebuilt it with %d replies from %s.", len(replies), aside)

    def _salvage(self) -> Iterator[bytes]:
        """Whatever stands whole in the file's bytes, and what SQLite can still read from either end."""
        for file in self.path.parent.glob(f"{self.path.name}*"):
            yield from _WHOLE_REPLY.findall(file.read_bytes())
        for order in ("ASC", "DESC"):
            with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(self.path)) as connection:
                for (data,) in connection.execute(f"SELECT reply FROM calls ORDER BY rowid {order}"):
                    yield data
