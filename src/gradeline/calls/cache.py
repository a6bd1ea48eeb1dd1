"""The call store: every billed reply, by key, shared by a repository's experiments and worktrees."""

import os
import sqlite3
import sys
import time
import weakref
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from gradeline.calls.recovery import replies_in_rows, salvage, unseal
from gradeline.common.errors import GradelineError
from gradeline.common.files import FORMAT, require_format
from gradeline.common.git import git
from gradeline.common.hashes import digest_path
from gradeline.core.rows import Reply

_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS calls (key TEXT PRIMARY KEY, model TEXT, role TEXT, day TEXT, reply BLOB);
CREATE INDEX IF NOT EXISTS calls_by_model ON calls (model, role);
CREATE TABLE IF NOT EXISTS refills (path TEXT PRIMARY KEY, digest TEXT);
CREATE TABLE IF NOT EXISTS spend (workspace TEXT PRIMARY KEY, usd REAL);
CREATE TABLE IF NOT EXISTS batches (name TEXT PRIMARY KEY, model TEXT, sent REAL, keys TEXT, id TEXT);
PRAGMA user_version = {FORMAT};
COMMIT;
"""
_PUT = """INSERT INTO calls VALUES (?, ?, ?, ?, ?)
          ON CONFLICT (key) DO UPDATE SET reply = excluded.reply WHERE reply IS NOT excluded.reply"""
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
BUSY_SECONDS = 120


def store_path() -> Path:
    # In a temporary or queued experiment DVC_ROOT is the real checkout, and the current folder a throw-away copy.
    shared = git("rev-parse", "--path-format=absolute", "--git-common-dir", folder=os.environ.get("DVC_ROOT", "."))
    if shared is None:
        from platformdirs import user_cache_path

        return user_cache_path("gradeline") / "calls.sqlite"
    return Path(shared, "gradeline", "calls.sqlite")


class Store:
    def __init__(self, path: Path | None = None) -> None:
        self.path = path or store_path()
        self._connection: sqlite3.Connection | None = None
        self._refilled_from: list[Path] = []

    def _connect(self) -> sqlite3.Connection:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        connection = self._connection = sqlite3.connect(self.path, timeout=BUSY_SECONDS, check_same_thread=False)
        weakref.finalize(self, connection.close)  # at exit too, which folds the write-ahead log into the file
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        require_format(version, f"The call store {self.path}")
        if not version:
            # Two first runs can race for this switch, which does not wait its turn. One is enough.
            with suppress(sqlite3.OperationalError):
                connection.execute("PRAGMA journal_mode = WAL")
            connection.executescript(_SCHEMA)
        connection.execute("PRAGMA synchronous = NORMAL")
        return connection

    def execute(self, sql: str, *values: object, rows: Sequence[Sequence[object]] | None = None) -> list[Any]:
        """One committed statement, for `values` or for each of `rows`."""
        for last_try in (False, True):
            try:
                with self._connection or self._connect() as connection:
                    cursor = connection.execute(sql, values) if rows is None else connection.executemany(sql, rows)
                    return cursor.fetchall()
            except (sqlite3.DatabaseError, OSError) as error:
                if last_try or getattr(error, "sqlite_errorcode", 0) & 0xFF not in _DAMAGED:
                    raise GradelineError(
                        f"Cannot use the call store {self.path}: {error}. "
                        "What it holds is kept. Free some space or mend the cause, then run the same command."
                    ) from None
                self._rebuild()
        raise AssertionError

    def _rebuild(self) -> None:
        replies = salvage(self.path)
        self.close()
        aside = self.path.with_suffix(f".damaged-{time.time_ns()}")
        for suffix in ("", "-wal", "-shm"):
            with suppress(FileNotFoundError):
                Path(f"{self.path}{suffix}").rename(f"{aside}{suffix}")
        self.put(replies)
        row_files, self._refilled_from = self._refilled_from, []
        self.refill(row_files)
        print(f"The call store was damaged. Rebuilt it with {len(replies)} replies from {aside}.", file=sys.stderr)

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def get(self, keys: Iterable[str]) -> dict[str, Reply]:
        wanted = msgspec.json.encode(list(keys)).decode()
        found = self.execute("SELECT reply FROM calls WHERE key IN (SELECT value FROM json_each(?))", wanted)
        return {reply.key: reply for (data,) in found if (reply := unseal(data))}

    def put(self, replies: Iterable[Reply]) -> None:
        encode = msgspec.json.encode
        self.execute(_PUT, rows=[(reply.key, reply.model, reply.role, reply.at, encode(reply)) for reply in replies])

    def recent(self, model: str, role: str) -> list[Reply]:
        sql = "SELECT reply FROM calls WHERE model = ? AND role = ? ORDER BY rowid DESC LIMIT 200"
        return [reply for (data,) in self.execute(sql, model, role) if (reply := unseal(data))]

    def refill(self, row_files: Iterable[Path]) -> None:
        """Take in the replies that rows hold. They win over the store's, so that a team sees one set of results."""
        for path in row_files:
            if path in self._refilled_from or not path.exists() or not path.stat().st_size:
                continue
            self._refilled_from.append(path)
            version = digest_path(path)
            if self.execute("SELECT digest FROM refills WHERE path = ?", str(path)) != [(version,)]:
                self.put(replies_in_rows(path))
                self.note_refilled(path, version)

    def note_refilled(self, path: Path, version: str | None) -> None:
        self.execute("REPLACE INTO refills VALUES (?, ?)", str(path), version)

    def contents(self) -> list[tuple[str, str, int, int, str, str]]:
        """Model, role, replies, bytes, first day and last day."""
        return self.execute(
            "SELECT model, role, count(*), sum(length(reply)), min(day), max(day) FROM calls GROUP BY 1, 2"
        )

    def prune(self, before: str, model: str | None, keep: set[str], *, dry: bool = False) -> int:
        old = self.execute("SELECT key FROM calls WHERE day < ? AND model = coalesce(?, model)", before, model)
        doomed = [(key,) for (key,) in old if key not in keep]
        if not dry:
            self.execute("DELETE FROM calls WHERE key = ?", rows=doomed)
            self.execute("DELETE FROM refills")
            self.execute("VACUUM")
        return len(doomed)
