"""Sends calls: concurrently, with retries, within the budget.

Threads only send. The calling thread decides everything, and stores a reply before its slot is used again, so a
killed run loses no more than the calls in flight.
"""

import sys
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from queue import Empty, SimpleQueue
from threading import Thread

from gradeline.calls.batches import Batches, BatchModel
from gradeline.calls.budget import Budget, charge
from gradeline.calls.lane import Attempt, Lane
from gradeline.calls.model import Call, Model
from gradeline.calls.throttle import Ticket
from gradeline.common.errors import GradelineError
from gradeline.core.reply import Reply

POLL_SECONDS = 0.02  # how soon a retry that has become due is noticed


class Dispatch:
    def __init__(
        self,
        lane_of: Callable[[Call], Lane],
        budget: Budget,
        keep: Callable[[list[Reply]], None],
        optional: Collection[Model],
        *,
        may_batch: bool,
    ) -> None:
        self.lane_of, self.budget, self.keep = lane_of, budget, keep
        self.optional = optional  # models whose failure must not stop the run
        self.given_up: set[Model] = set()
        self.open_calls: dict[str, Call] = {}  # to optional models
        self.wants_all_calls_first = may_batch
        self.lanes: dict[Model, Lane] = {}
        self.batches: dict[Lane, Batches] = {}
        self.for_batches: dict[Lane, list[Call]] = {}
        self.arrived: list[Reply] = []
        self.jobs: SimpleQueue[tuple[Call, Ticket] | None] = SimpleQueue()
        self.attempts: SimpleQueue[Attempt] = SimpleQueue()
        self.threads = 0
        self.fatal: Exception | None = None

    @property
    def in_flight(self) -> int:
        return sum(lane.in_flight for lane in self.lanes.values())

    def add(self, call: Call) -> None:
        if call.model in self.optional:
            self.open_calls[call.key] = call
        if call.model in self.given_up:
            self._give_up(call.model)
            return
        with self._giving_up_if_optional(call.model):
            lane = self.lanes.get(call.model) or self._open_lane(call)
            if lane in self.batches:
                self.for_batches.setdefault(lane, []).append(call)
            else:
                lane.add(call)

    def collect(self) -> list[Reply]:
        while self.for_batches:
            lane, calls = self.for_batches.popitem()
            with self._giving_up_if_optional(lane.model):
                self._try_batches(lane, calls)
        if not self.arrived:
            for lane in self.lanes.values():
                with self._giving_up_if_optional(lane.model):
                    self._launch(lane)
            self._settle_attempts(POLL_SECONDS)
        if self.fatal and not self.in_flight:
            raise self.fatal
        arrived, self.arrived = self.arrived, []
        return arrived

    def close(self) -> None:
        while self.in_flight and self.given_up and sys.exc_info()[0] is None:
            self._settle_attempts(POLL_SECONDS)  # they are paid for
        self._settle_attempts(0)  # after Ctrl-C, replies that have come back are still kept
        for _ in range(self.threads):
            self.jobs.put(None)
        for lane in self.lanes.values():
            lane.clear()
        if self.lanes:
            self.budget.save()

    @contextmanager
    def _giving_up_if_optional(self, model: Model) -> Iterator[None]:
        try:
            yield
        except GradelineError:
            if model not in self.optional:
                raise
            self._give_up(model)

    def _give_up(self, model: Model) -> None:
        """Sends a model nothing more. Replies that are on their way are still kept."""
        self.given_up.add(model)
        for key in [key for key, call in self.open_calls.items() if call.model is model]:
            del self.open_calls[key]
            self.arrived.append(Reply(key=key, error="not sent"))

    def _open_lane(self, call: Call) -> Lane:
        lane = self.lanes[call.model] = self.lane_of(call)
        if isinstance(call.model, BatchModel):
            self.batches[lane] = Batches(call.model, call.role, lane.cache, lane.secrets, partial(self._keep, lane))
        return lane

    def _keep(self, lane: Lane, replies: list[Reply]) -> None:
        self.keep(replies)
        self.budget.add(lane.bill(replies))
        self.arrived += replies
        for reply in replies:
            self.open_calls.pop(reply.key, None)

    def _try_batches(self, lane: Lane, calls: list[Call]) -> None:
        """Picks up the open batches that hold these calls, and sends the rest in new ones or one by one."""
        batches = self.batches[lane]
        batches.pick_up(calls)
        if self.wants_all_calls_first:
            batches.run(calls, partial(self._approve_batch, lane))
        lane.waiting.extend(call for call in calls if call.key not in batches.settled)

    def _approve_batch(self, lane: Lane, calls: Sequence[Call]) -> None:
        estimate = lane.estimate(calls, batch=True)
        usd = charge(lane.model, estimate) * len(calls)
        if not self.budget.allows(usd):
            raise self.budget.exhausted(lane.model, estimate is not None, f"a batch of about ${usd:.2f}")

    def _launch(self, lane: Lane) -> None:
        while lane.unsent and not self.fatal and self._has_turn(lane) and self._can_afford(lane):
            if not (job := lane.take_next()):
                return
            self.jobs.put(job)
            if self.threads < self.in_flight:
                # A daemon, so that Ctrl-C need not wait for a slow reply.
                Thread(target=self._work, daemon=True).start()
                self.threads += 1

    def _has_turn(self, lane: Lane) -> bool:
        """Models on one local server take turns, since it would unload one model to load the other."""
        if lane.model in self.given_up:
            return False
        others = (other for other in self.lanes.values() if other is not lane and other.in_flight)
        return lane.model.hosted or all(other.model.endpoint != lane.model.endpoint for other in others)

    def _can_afford(self, lane: Lane) -> bool:
        reserved = sum(other.in_flight * other.usd_a_call for other in self.lanes.values() if other.in_flight)
        if not lane.usd_a_call or self.budget.allows(reserved + lane.usd_a_call):
            return True
        if self.in_flight:
            return False
        if lane.model in self.optional:
            self._give_up(lane.model)
            return False
        if not lane.billed and self.budget.spent < self.budget.cap:
            return True  # one call may test the estimate, so that a small cap still makes progress
        raise self.budget.exhausted(lane.model, lane.first_estimate is not None, f"at least {lane.unsent:,} calls")

    def _work(self) -> None:
        while job := self.jobs.get():
            call, ticket = job
            started = time.monotonic()
            result: Reply | Exception
            try:
                result = call.model.send(call)
            except Exception as error:
                result = error
            self.attempts.put(Attempt(call, ticket, result, time.monotonic() - started))

    def _settle_attempts(self, patience: float) -> None:
        attempts = []
        with suppress(Empty):
            attempts.append(self.attempts.get(timeout=patience))
            while True:
                attempts.append(self.attempts.get_nowait())
        replies: dict[Lane, list[Reply]] = {}
        for attempt in attempts:
            lane = self.lanes[attempt.call.model]
            try:
                with self._giving_up_if_optional(lane.model):
                    replies.setdefault(lane, []).extend(lane.settle(attempt))
            except Exception as error:
                self.fatal = self.fatal or error  # raised once the calls in flight have come back and been kept
        for lane, own in replies.items():
            self._keep(lane, own)
