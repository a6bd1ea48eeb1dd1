"""Sends calls: concurrently, with retries, within the budget.

Threads only send. The calling thread decides everything, and stores a reply before its slot is used again, so a
killed run loses no more than the calls in flight.
"""

import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress

from gradeline.calls.admission import Admission, Admitted
from gradeline.calls.batches import Batches, BatchModel
from gradeline.calls.budget import Budget
from gradeline.calls.interrupts import Interrupts
from gradeline.calls.lane import Lane
from gradeline.calls.model import Call, Model
from gradeline.calls.senders import Senders
from gradeline.common.errors import GradelineError
from gradeline.core.reply import Reply

POLL_SECONDS = 0.02  # how soon a retry that has become due is noticed
SECONDS_BETWEEN_BURSTS = 0.001  # of calls


class Dispatch:
    def __init__(
        self,
        lane_of: Callable[[Call], Lane],
        budget: Budget,
        look_up: Callable[[Call], Reply | None],
        keep: Callable[[list[Reply]], None],
        optional: Collection[Model],
        *,
        may_batch: bool,
    ) -> None:
        self.lane_of, self.budget, self.keep = lane_of, budget, keep
        self.admission = Admission(budget, look_up)
        self.senders = Senders()
        self.interrupts = Interrupts(lambda: self.senders.in_flight)
        self.optional = optional  # models whose failure must not stop the run
        self.given_up: set[Model] = set()
        self.open_calls: dict[str, Call] = {}  # to optional models
        self.wants_all_calls_first = may_batch
        self.lanes: dict[Model, Lane] = {}
        self.batches: dict[Lane, Batches] = {}
        self.for_batches: dict[Lane, list[Call]] = {}
        self.arrived: list[Reply] = []
        self.fatal: BaseException | None = None  # raised once the calls in flight have come back and been kept

    def add(self, call: Call) -> None:
        if call.model in self.optional:
            self.open_calls[call.key] = call
        if call.model in self.given_up:
            self._give_up(call.model)
            return
        with self._stopping_on_error(call.model):
            lane = self.lanes.get(call.model) or self._open_lane(call)
            if lane in self.batches:
                self.for_batches.setdefault(lane, []).append(call)
            else:
                lane.add(call)
        self._raise_if_stopped()

    def collect(self) -> list[Reply]:
        while self.for_batches and not self.fatal:
            lane, calls = self.for_batches.popitem()
            with self._stopping_on_error(lane.model):
                self._try_batches(lane, calls)
        if not self.arrived:
            has_launched = self._launch()
            patience = SECONDS_BETWEEN_BURSTS if has_launched else POLL_SECONDS
            self._settle_attempts(0 if self.arrived else patience)
        self._raise_if_stopped()
        arrived, self.arrived = self.arrived, []
        return arrived

    def close(self) -> None:
        try:
            while self.senders.in_flight and self.given_up and sys.exc_info()[0] is None:
                self._settle_attempts(POLL_SECONDS)  # they are paid for
            self._settle_attempts(0)  # after a second Ctrl-C, replies that have come back are still kept
        finally:
            self.interrupts.close()
            self.senders.close()
        for lane in self.lanes.values():
            lane.clear()
        if self.lanes:
            self.budget.ledger.release(list(self.budget.ledger.held))
            with suppress(GradelineError), self.budget.ledger.turn():  # it must not hide why the run ended
                self.budget.save()

    # Stopping

    def _raise_if_stopped(self) -> None:
        if self.interrupts.requested:
            self.fatal = KeyboardInterrupt()
        if self.fatal:
            while self.senders.in_flight:
                self._settle_attempts(POLL_SECONDS)
                with suppress(GradelineError), self.budget.ledger.turn():  # shows other runs that this one is alive
                    self.budget.save()
            raise self.fatal

    @contextmanager
    def _stopping_on_error(self, model: Model | None = None) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if model and model in self.optional and isinstance(error, GradelineError):
                self._give_up(model)
            else:
                self.fatal = self.fatal or error

    def _give_up(self, model: Model) -> None:
        """Sends a model nothing more. Replies that are on their way are still kept."""
        self.given_up.add(model)
        for key in [key for key, call in self.open_calls.items() if call.model is model]:
            del self.open_calls[key]
            self.arrived.append(Reply(key=key, error="not sent"))

    # Sending

    def _open_lane(self, call: Call) -> Lane:
        lane = self.lanes[call.model] = self.lane_of(call)
        if isinstance(call.model, BatchModel):
            self.batches[lane] = Batches(call.model, lane, self.budget, self._keep)
        return lane

    def _try_batches(self, lane: Lane, calls: list[Call]) -> None:
        """Picks up the open batches that hold these calls, and sends the rest in new ones or one by one."""
        batches = self.batches[lane]
        batches.pick_up(calls)
        if self.wants_all_calls_first:
            batches.run(calls)
        lane.waiting.extend(call for call in calls if call.key not in batches.settled)

    def _launch(self) -> bool:
        if self.fatal or self.interrupts.requested:
            return False
        admitted = Admitted()
        with self._stopping_on_error():
            admitted = self.admission.admit(list(self._lanes_with_a_turn()))
        self.interrupts.listen()
        for job in admitted.jobs:
            self.senders.send(job)
        self._deliver(admitted.found)
        for lane, reserve in admitted.over_cap.items():
            self._at_the_cap(lane, reserve, may_get_room=admitted.others_are_spending or bool(admitted.found))
        return bool(admitted.jobs)

    def _lanes_with_a_turn(self) -> Iterator[Lane]:
        """Models on one local server take turns, since it would unload one model to load the other."""
        at_server = {lane.model.endpoint: lane for lane in self.lanes.values() if lane.in_flight}
        for lane in self.lanes.values():
            if not lane.unsent or lane.model in self.given_up:
                continue
            if lane.model.hosted or at_server.setdefault(lane.model.endpoint, lane) is lane:
                yield lane

    def _at_the_cap(self, lane: Lane, reserve: float, *, may_get_room: bool) -> None:
        if self.senders.in_flight:
            self.budget.tell_of_slowing(lane.model, reserve, self.senders.in_flight)
        elif lane.model in self.optional:
            self._give_up(lane.model)
        elif not (may_get_room or self.fatal):
            self.fatal = self.budget.exhausted(lane.model, reserve, lane.unsent, is_priced=bool(lane.tariff.price))

    # Receiving

    def _settle_attempts(self, patience: float) -> None:
        replies: dict[Lane, list[Reply]] = {lane: [] for lane in self.lanes.values()}
        for attempt in self.senders.finished(patience):
            lane = self.lanes[attempt.call.model]
            self.budget.settle(attempt.reserved, lane.tariff.charge(attempt.result, attempt.reserved))
            with self._stopping_on_error(lane.model):
                replies[lane] += lane.settle(attempt)
        for lane, lane_replies in replies.items():
            if lane.model not in self.given_up:
                with self._stopping_on_error(lane.model):
                    lane_replies += lane.conclude()
            if lane_replies:
                self._keep(lane_replies)

    def _keep(self, replies: list[Reply]) -> None:
        self.keep(replies)
        self.budget.ledger.release([reply.key for reply in replies])
        self._deliver(replies)

    def _deliver(self, replies: list[Reply]) -> None:
        self.arrived += replies
        for reply in replies:
            self.open_calls.pop(reply.key, None)
