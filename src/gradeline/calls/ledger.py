"""What the runs that share a call store tell each other: who is making which call, what is spent, and whose turn it is.

Nothing here is a result. It has a file of its own, which may be deleted whenever no run is going on.
"""

import os
import socket
import sqlite3
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from gradeline.calls.cache import BUSY_SECONDS, is_damage, unusable
from gradeline.calls.journals import choose_journal
from gradeline.calls.model import RateLimit

HEARTBEAT_SECONDS = 1.0
SILENCE_SECONDS = 20.0  # after which a run is taken for dead, where its process cannot be asked
CATCH_UP_SECONDS = 0.05  # a turn under a rate limit may be taken this late without delaying the next
ACCOUNT_DAYS = 30

_SCHEMA = f"""
PRAGMA synchronous = OFF;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS runs (id TEXT PRIMARY KEY, host TEXT, pid INTEGER, seen REAL, spending_from TEXT);
CREATE TABLE IF NOT EXISTS claims (key TEXT PRIMARY KEY, run TEXT) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS accounts (name TEXT PRIMARY KEY, usd REAL, used REAL);
CREATE TABLE IF NOT EXISTS turns (name TEXT PRIMARY KEY, next REAL);
DELETE FROM accounts WHERE used < strftime('%s', 'now', '-{ACCOUNT_DAYS} days') + 0;
COMMIT;
"""


class Ledger:
    def __init__(self, folder: Path) -> None:
        self.path = folder / "runs.sqlite"
        self.id = os.urandom(8).hex()
        self.held: set[str] = set()  # the keys that this run has claimed
        self.spending_from: str | None = None  # an account, while calls in flight have a reserve in it
        self._released: list[tuple[str, str]] = []
        self._last_told: tuple[float, str | None] = (0.0, None)
        self._connection: sqlite3.Connection | None = None

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Opens a transaction. All that is done in the block reaches other runs together, as it ends."""
        try:
            with self._connection or self._connect() as connection:
                if self._released:
                    connection.executemany("DELETE FROM claims WHERE key = ? AND run = ?", self._released)
                    self._released = []
                yield
                self._send_heartbeat()
        except sqlite3.DatabaseError as error:
            raise unusable(self.path, error) from None

    # Claims on calls

    def claim(self, key: str) -> bool:
        """Returns False if another run is making the call."""
        sql = "INSERT INTO claims VALUES (?, ?) ON CONFLICT DO UPDATE SET run = run WHERE run = excluded.run"
        if self._execute(sql, key, self.id).rowcount:
            self.held.add(key)
        return key in self.held

    def release(self, keys: Collection[str]) -> None:
        """Gives up the claims on these keys at the next turn. Call it once their replies are in the store."""
        self._released += [(key, self.id) for key in keys if key in self.held]
        self.held.difference_update(keys)

    def claimed_by_others(self) -> set[str]:
        self._forget_dead_runs()
        return {key for (key,) in self._execute("SELECT key FROM claims WHERE run != ?", self.id)}

    # Accounts

    def spent(self, account: str) -> float:
        """An account's total, with the reserves of all calls in flight and of those whose run was killed."""
        return sum(usd for (usd,) in self._execute("SELECT usd FROM accounts WHERE name = ?", account))

    def add_spend(self, account: str, usd: float) -> float:
        """Returns the new total."""
        sql = "INSERT INTO accounts VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET usd = usd + ?2, used = ?3"
        self._execute(sql, account, usd, time.time())
        return self.spent(account)

    def close_account(self, account: str) -> None:
        self._execute("DELETE FROM accounts WHERE name = ?", account)

    def others_are_spending(self, account: str) -> bool:
        self._forget_dead_runs()
        sql = "SELECT 1 FROM runs WHERE spending_from = ? AND id != ?"
        return bool(self._execute(sql, account, self.id).fetchall())

    # Rate limits

    def take_turn(self, limit: RateLimit) -> bool:
        """Returns False if a request now would come too soon after the last, of any run."""
        sql = """INSERT INTO turns VALUES (?1, ?2 + ?3)
            ON CONFLICT DO UPDATE SET next = max(min(next, ?2), ?2 - ?4) + ?3 WHERE next <= ?2 OR next > ?2 + ?3 + 1"""
        return bool(self._execute(sql, limit.name, time.time(), limit.seconds_apart, CATCH_UP_SECONDS).rowcount)

    # Which runs are alive

    def _send_heartbeat(self) -> None:
        """Tells other runs that this one is alive, if that is due or its account has changed."""
        now = time.time()
        told_at, told_account = self._last_told
        if now - told_at >= HEARTBEAT_SECONDS or told_account != self.spending_from:
            values = (self.id, socket.gethostname(), os.getpid(), now, self.spending_from)
            self._execute("REPLACE INTO runs VALUES (?, ?, ?, ?, ?)", *values)
            self._last_told = (now, self.spending_from)

    def _forget_dead_runs(self) -> None:
        self._send_heartbeat()
        for run, host, pid, seen in self._execute("SELECT id, host, pid, seen FROM runs").fetchall():
            if time.time() - seen > SILENCE_SECONDS or (host == socket.gethostname() and not _is_running(pid)):
                self._execute("DELETE FROM runs WHERE id = ?", run)
        self._execute("DELETE FROM claims WHERE run NOT IN (SELECT id FROM runs)")

    def close(self) -> None:
        if self._connection:
            with suppress(sqlite3.DatabaseError), self._connection:
                self._execute("DELETE FROM claims WHERE run = ?", self.id)
                self._execute("DELETE FROM runs WHERE id = ?", self.id)
            self._connection.close()
        self._connection, self._released, self._last_told = None, [], (0.0, None)
        self.held.clear()

    # The database

    def _execute(self, sql: str, *values: Any) -> sqlite3.Cursor:
        assert self._connection, "only within a turn"
        return self._connection.execute(sql, values)

    def _connect(self, *, may_start_afresh: bool = True) -> sqlite3.Connection:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        is_new = not self.path.exists()
        connection = sqlite3.connect(
            self.path, timeout=BUSY_SECONDS, isolation_level="IMMEDIATE", check_same_thread=False
        )
        try:
            if is_new:
                choose_journal(connection, self.path)
            connection.executescript(_SCHEMA)
            connection.execute("SELECT count(*) FROM runs, claims, turns").fetchall()
        except sqlite3.DatabaseError as error:
            connection.close()
            if not (is_damage(error) and may_start_afresh):
                raise
            for file in self.path.parent.glob(f"{self.path.name}*"):
                file.unlink()
            return self._connect(may_start_afresh=False)
        self._connection = connection
        return connection


def _is_running(pid: int) -> bool:
    import psutil

    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
    except psutil.AccessDenied:
        return True
