"""Message batches: half price, picked up again after a kill, and never submitted twice."""

import logging
import time
from abc import abstractmethod
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import accumulate
from typing import TYPE_CHECKING, TypeVar

from gradeline.calls.budget import Budget
from gradeline.calls.chat import ChatModel
from gradeline.calls.errors import RejectedError, TransientError, seconds_before_retry
from gradeline.calls.lane import Lane
from gradeline.calls.model import Body, Call
from gradeline.calls.replies import finish, rejection
from gradeline.common.errors import GradelineError
from gradeline.common.hashes import digest
from gradeline.core.reply import Reply

if TYPE_CHECKING:
    from tenacity import RetryCallState

log = logging.getLogger(__name__)

ROUNDS = 4
TRIES_TO_FOLLOW = 8
FIRST_POLL, LONGEST_POLL = 0.25, 60.0
CLOCK_SLACK = 600  # seconds by which the provider's clock may differ from ours
ENVELOPE_BYTES = 100
T = TypeVar("T")


class BatchGoneError(Exception):
    """The provider says that it has no such batch."""


class BatchModel(ChatModel):
    """Its methods raise what `send` raises, or BatchGoneError. RejectedError means that the request had no effect."""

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

    def __init__(self, model: BatchModel, lane: Lane, budget: Budget, keep: Callable[[list[Reply]], None]) -> None:
        self.model, self.budget, self.keep = model, budget, keep
        self.role, self.cache, self.secrets, self.tariff = lane.role, lane.cache, lane.secrets, lane.tariff
        self.settled: set[str] = set()
        self._tries: Counter[str] = Counter()

    def run(self, calls: Sequence[Call]) -> None:
        """Sends the calls in batches that fit under the cap, and waits for them. Those that expire or err go again."""
        while to_send := [call for call in self._unsettled(calls) if self._tries[call.key] < ROUNDS]:
            affordable, reserved = self._reserve(to_send)
            try:
                for part in self._split(affordable):
                    self._submit(part)
                self._tries.update(call.key for call in affordable)
                self.pick_up(to_send)
            finally:
                self.budget.settle(reserved, reserved if self.cache.open_batches(self.model.identity) else 0.0)
        if failed := len(self._unsettled(calls)):
            raise GradelineError(
                f"{failed} calls failed in {ROUNDS} batches. The rest is kept; the same command tries again."
            )

    def _reserve(self, calls: Sequence[Call]) -> tuple[Sequence[Call], float]:
        """The first calls, as many as are sure to fit, and what was set aside for them."""
        totals = list(accumulate(self.tariff.reserve(call, batch=True) for call in calls))
        with self.budget.ledger.turn():
            count = bisect_right(totals, max(0.0, self.budget.left()))
            fits = count > 0 and self.budget.reserve(totals[count - 1])
        if not fits:
            raise self.budget.exhausted(self.model, totals[0], len(calls), is_priced=bool(self.tariff.price))
        if count < len(calls):
            log.warning("The spend cap has room for %d of %d calls, so the batch goes in parts.", count, len(calls))
        return calls[:count], totals[count - 1]

    def _unsettled(self, calls: Sequence[Call]) -> list[Call]:
        return [call for call in calls if call.key not in self.settled]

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
        keys = [call.key for call in calls]
        name = digest(" ".join(keys))
        if not self.cache.claim_batch(name, self.model.identity, keys):
            return
        try:
            batch = self.model.submit({call.key: call.body_to_send() for call in calls})
        except TransientError as error:
            time.sleep(min(error.wait or 1, LONGEST_POLL))  # it may have arrived all the same
        except (RejectedError, GradelineError) as error:
            self.cache.forget_batch(name)
            raise GradelineError(f"{self.model.name} refused the batch: {self.secrets.redact_error(error)}") from None
        else:
            self.cache.set_batch_id(name, batch)
            log.warning("Sent batch %s of %d calls. It is safe to stop and come back.", batch, len(calls))

    def pick_up(self, calls: Sequence[Call]) -> None:
        """Waits for every open batch that holds one of these calls."""
        wanted = {call.key: call for call in calls}
        for batch in self.cache.open_batches(self.model.identity):
            if batch.keys.isdisjoint(wanted):
                continue
            search = partial(self.model.batches_since, batch.sent - CLOCK_SLACK, len(batch.keys))
            for batch_id in [batch.id] if batch.id else self._with_retries(search):
                results = self._await(batch_id)
                self._take({key: result for key, result in results.items() if key in batch.keys}, wanted)
                if batch.keys <= self.settled:
                    break
            self.cache.forget_batch(batch.name)

    def _await(self, batch: str) -> dict[str, Reply | Exception]:
        pause = FIRST_POLL
        try:
            while not self._with_retries(partial(self.model.has_ended, batch)):
                time.sleep(pause)
                pause = min(LONGEST_POLL, pause * 1.5)
            return self._with_retries(partial(self.model.results, batch))
        except BatchGoneError:
            return {}

    def _take(self, results: dict[str, Reply | Exception], wanted: dict[str, Call]) -> None:
        replies = []
        for key, result in results.items():
            if key in self.settled:
                continue
            # Replies that this run no longer needs were paid for too.
            call = wanted.get(key) or Call(self.model, self.role, {}, "", key)
            self.budget.settle(0.0, self.tariff.charge(result, self.tariff.reserve(call, batch=True)))
            if isinstance(result, Reply):
                replies.append(finish(call, result, self.secrets))
            elif isinstance(result, RejectedError):
                replies.append(rejection(call, result, self.secrets))
        self.keep(replies)
        self.settled.update(reply.key for reply in replies)

    def _with_retries(self, request: Callable[[], T]) -> T:
        from tenacity import Retrying, retry_if_exception_type

        retry = retry_if_exception_type((TransientError, RejectedError))
        try:
            return Retrying(retry=retry, wait=_wait, stop=_should_give_up, reraise=True)(request)
        except (TransientError, RejectedError) as error:
            cause = self.secrets.redact_error(error)
        raise GradelineError(f"Cannot follow the batch at {self.model.endpoint} ({cause}). Run the same command again.")


def _last_error(state: "RetryCallState") -> BaseException | None:
    return state.outcome.exception() if state.outcome else None


def _wait(state: "RetryCallState") -> float:
    return min(seconds_before_retry(_last_error(state), state.attempt_number), LONGEST_POLL)


def _should_give_up(state: "RetryCallState") -> bool:
    error = _last_error(state)
    may_pass = isinstance(error, TransientError) and not error.unreachable
    return state.attempt_number >= (TRIES_TO_FOLLOW if may_pass else 2)
