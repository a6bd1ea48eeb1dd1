"""Message batches: half price, picked up again after a kill, and never submitted twice."""

import sys
import time
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import count
from typing import TypeVar

from gradeline.calls.cache import Store
from gradeline.calls.model import Body, Call, ChatModel, RejectedError, TransientError
from gradeline.calls.replies import finish, redact
from gradeline.common.errors import GradelineError
from gradeline.common.hashes import digest
from gradeline.core.rows import Reply

ROUNDS = 4
FIRST_POLL, LONGEST_POLL = 0.25, 60.0
CLOCK_SLACK = 600  # seconds by which the provider's clock may differ from ours
ENVELOPE_BYTES = 100
T = TypeVar("T")


class BatchModel(ChatModel):
    """Its methods raise what `send` raises. RejectedError means that the request had no effect."""

    max_batch_calls: int
    max_batch_bytes: int

    @abstractmethod
    def submit(self, bodies: dict[str, Body]) -> str: ...

    @abstractmethod
    def batches_since(self, moment: float, size: int) -> list[str]: ...

    @abstractmethod
    def has_ended(self, batch: str) -> bool: ...

    @abstractmethod
    def results(self, batch: str) -> dict[str, Reply | Exception]: ...


class Batches:
    """A batch is written to the store before it is sent. If its id never arrives, it is looked for at the provider."""

    def __init__(self, model: BatchModel, store: Store, keep: Callable[[list[Reply]], None]) -> None:
        self.model, self.store, self.keep = model, store, keep
        self.settled: set[str] = set()

    def run(self, calls: Sequence[Call], approve: Callable[[Sequence[Call]], None]) -> None:
        for round_number in count():
            if not (calls := [call for call in calls if call.key not in self.settled]):
                return
            if round_number == ROUNDS:
                raise GradelineError(
                    f"{len(calls)} calls failed in {ROUNDS} batches. The rest is kept; the same command tries again."
                )
            approve(calls)
            for part in self._split(calls):
                self._submit(part)
            self.pick_up(calls)

    def _split(self, calls: Sequence[Call]) -> Iterator[list[Call]]:
        part: list[Call] = []
        size = 0
        for call in calls:
            needs = call.size + ENVELOPE_BYTES
            if part and (len(part) == self.model.max_batch_calls or size + needs > self.model.max_batch_bytes):
                yield part
                part, size = [], 0
            part.append(call)
            size += needs
        yield part

    def _submit(self, calls: list[Call]) -> None:
        keys = " ".join(call.key for call in calls)
        name = digest(keys)
        sql = "INSERT OR IGNORE INTO batches VALUES (?, ?, ?, ?, NULL) RETURNING name"
        if not self.store.execute(sql, name, self.model.identity, time.time(), keys):
            return  # another experiment has just sent the same batch
        try:
            batch = self.model.submit({call.key: call.body for call in calls})
        except TransientError as error:
            time.sleep(min(error.wait or 1, LONGEST_POLL))  # it may have arrived all the same
        except (RejectedError, GradelineError) as error:
            self._forget(name)
            raise GradelineError(redact(f"{self.model.name} refused the batch: {error}")) from None
        else:
            self.store.execute("UPDATE batches SET id = ? WHERE name = ?", batch, name)
            print(f"Sent batch {batch} of {len(calls)} calls. It is safe to stop and come back.", file=sys.stderr)

    def pick_up(self, calls: Sequence[Call]) -> None:
        """Wait for every open batch that holds one of these calls."""
        wanted = {call.key: call for call in calls}
        sql = "SELECT name, sent, keys, id FROM batches WHERE model = ? ORDER BY sent"
        for name, sent, joined, known_id in self.store.execute(sql, self.model.identity):
            keys = set(joined.split())
            if keys.isdisjoint(wanted):
                continue
            search = partial(self.model.batches_since, sent - CLOCK_SLACK, len(keys))
            for batch in [known_id] if known_id else self._patiently(search):
                self._take({key: result for key, result in self._await(batch).items() if key in keys}, wanted)
                if keys <= self.settled:
                    break
            self._forget(name)

    def _forget(self, name: str) -> None:
        self.store.execute("DELETE FROM batches WHERE name = ?", name)

    def _await(self, batch: str) -> dict[str, Reply | Exception]:
        pause = FIRST_POLL
        try:
            while not self._patiently(partial(self.model.has_ended, batch)):
                time.sleep(pause)
                pause = min(LONGEST_POLL, pause * 1.5)
            return self._patiently(partial(self.model.results, batch))
        except RejectedError:
            return {}  # the provider no longer has it

    def _take(self, results: dict[str, Reply | Exception], wanted: dict[str, Call]) -> None:
        # Replies that this run no longer needs were paid for too.
        role = next(iter(wanted.values())).role
        replies = []
        for key, result in results.items():
            if key in self.settled:
                continue
            if isinstance(result, Reply):
                result.batch = True
                replies.append(finish(wanted.get(key) or Call(self.model, role, {}, "", key), result, None))
            elif isinstance(result, RejectedError):
                replies.append(Reply(key=key, text="", model=self.model.name, error=redact(str(result))))
        self.keep(replies)
        self.settled.update(reply.key for reply in replies)

    def _patiently(self, ask: Callable[[], T]) -> T:
        for tries in range(8):
            try:
                return ask()
            except TransientError as error:
                cause = redact(str(error))
                if error.unreachable and tries:
                    break
                time.sleep(min(error.wait or FIRST_POLL * 2**tries, LONGEST_POLL))
        raise GradelineError(f"Cannot follow the batch at {self.model.endpoint} ({cause}). Run the same command again.")
