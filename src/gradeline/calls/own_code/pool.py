"""The workers of one hook: which of them takes a call, and when another is started."""

import os
import threading
import time
from contextlib import suppress
from dataclasses import dataclass

from gradeline.calls.errors import RejectedError
from gradeline.calls.own_code import memory
from gradeline.calls.own_code.process import GRACE_SECONDS, Worker
from gradeline.calls.own_code.starter import Starter
from gradeline.common.errors import GradelineError
from gradeline.worker.messages import Response

CORES = os.cpu_count() or 1
MOST_PROCESSES = 128  # each takes two of the 1,024 files that a process may usually have open


@dataclass(eq=False)
class Slot:
    worker: Worker
    questions: set[str]  # those that it may remember
    calls: int = 0  # in flight
    most_calls: int = 0
    is_exclusive: bool = False


class Pool:
    """Sync code gets one call at a time in a process, and async code shares one.

    No process is asked the same question twice. It may have remembered its answer, which would be no new sample.
    """

    def __init__(self, starter: Starter) -> None:
        self.starter = starter
        self._slots: list[Slot] = []
        self._sessions: dict[str, Slot] = {}  # a hook may keep a conversation in its memory
        self._starting = 0
        self._is_closed = False
        self._changed = threading.Condition()

    def start_loading(self, *, expect_many: bool) -> None:
        """Starts the first worker in the background. If it cannot load, the first call says why."""
        self.starter.wants_warm_template = expect_many
        with self._changed:
            self._starting += 1
        threading.Thread(target=self._start_ahead, args=[1], daemon=True).start()

    def fork_ahead(self, count: int) -> None:
        """Makes forks in the background until there are so many workers, while the calls in flight are waiting."""
        if self._reserve_fork(count):
            threading.Thread(target=self._start_ahead, args=[count], daemon=True).start()

    def take(self, question: str, *, alone: bool = False) -> Slot:
        """Waits for a worker. `alone` gives async code a process that it shares with no other call."""
        with self._changed:
            while (slot := self._free_slot(question, alone)) is None and not self._may_start(alone):
                self._changed.wait()
            if slot:
                return self._occupy(slot, question, alone)
            # An idle worker that could not take this question gives way, so that serial code has one process.
            if retired := self._idle_slot():
                self._slots.remove(retired)
            self._starting += 1
        try:
            if retired:
                retired.worker.stop()
            slot = self._occupy(Slot(*self.starter.start(question)), question, alone)
        finally:
            self._end_start(slot)
        return slot

    def resume(self, session: str) -> Slot | None:
        """Waits for the worker that had a session's earlier turns, if it has had any."""
        with self._changed:
            if (slot := self._sessions.get(session)) is None:
                return None
            self._changed.wait_for(lambda: not slot.is_exclusive)
            if slot not in self._slots or slot.worker.has_ended:
                raise RejectedError("the process that had the conversation's earlier turns has ended")
            return self._occupy(slot, "", alone=False)

    def end_session(self, session: str) -> None:
        with self._changed:
            self._sessions.pop(session, None)

    def _holds_session(self, slot: Slot) -> bool:
        with self._changed:
            return slot in self._sessions.values()

    def give_back(self, slot: Slot, response: Response | None, session: str = "") -> None:
        """`response` is None if the worker gave none."""
        is_spent = response is None or response.is_spent
        if session and not is_spent:
            with self._changed:
                self._sessions[session] = slot
        is_template = not (is_spent or self._holds_session(slot)) and self.starter.offer(slot.worker, slot.questions)
        with self._changed:
            slot.calls -= 1
            slot.is_exclusive = False
            if (is_spent or is_template) and slot in self._slots:
                self._slots.remove(slot)
            should_end = not (slot.calls or is_template) and slot not in self._slots
            if self._sessions:
                self._changed.notify_all()  # some may wait for this very worker
            else:
                self._changed.notify()
        if should_end:
            slot.worker.kill()

    def give_back_unused(self, slot: Slot) -> None:
        with self._changed:
            slot.calls -= 1
            slot.is_exclusive = False
            self._changed.notify()

    def close(self) -> None:
        with self._changed:
            slots, self._slots, self._is_closed = self._slots, [], True
        for slot in slots:
            if slot.calls:
                slot.worker.kill()
        workers = [*(slot.worker for slot in slots), *self.starter.take_templates()]
        for worker in workers:
            worker.ask_to_stop()
        deadline = time.monotonic() + GRACE_SECONDS
        for worker in workers:
            worker.stop(max(0.0, deadline - time.monotonic()))

    def _occupy(self, slot: Slot, question: str, alone: bool) -> Slot:
        slot.calls += 1
        slot.most_calls = max(slot.most_calls, slot.calls)
        slot.is_exclusive = alone or not self.starter.is_async
        if question:
            slot.questions.add(question)
        return slot

    def _free_slot(self, question: str, alone: bool) -> Slot | None:
        for slot in self._slots:
            is_free = not slot.calls or not (alone or slot.is_exclusive)
            if is_free and question not in slot.questions and not slot.worker.has_ended:
                return slot
        return None

    def _idle_slot(self) -> Slot | None:
        return next((slot for slot in self._slots if not slot.calls and not self._holds_session(slot)), None)

    def _may_start(self, alone: bool) -> bool:
        # The first worker shows what the hook is like. After it, each start takes a core, and shared calls need one.
        needs_many = bool(self._slots) and (alone or not self.starter.is_async)
        if self._starting >= (CORES if needs_many else 1):
            return False
        has_unused_worker = any(not slot.calls for slot in self._slots)
        return not self._slots or has_unused_worker or self._has_room()

    def _has_room(self) -> bool:
        if len(self._slots) + self._starting >= MOST_PROCESSES:
            return False
        example = self.starter.template or self._slots[0].worker
        return memory.has_room_for(self._starting + 1, example.pid)

    def _reserve_fork(self, count: int) -> bool:
        with self._changed:
            can_fork = self.starter.template and not (self.starter.is_async or self._is_closed)
            if not (can_fork and len(self._slots) + self._starting < count and self._has_room()):
                return False
            self._starting += 1
            return True

    def _start_ahead(self, count: int) -> None:
        """The first of these starts is counted in `_starting` already."""
        while True:
            slot = None
            with suppress(GradelineError):
                try:
                    slot = Slot(*self.starter.start(""))
                finally:
                    self._end_start(slot)
            if slot is None or not self._reserve_fork(count):
                return

    def _end_start(self, slot: Slot | None) -> None:
        with self._changed:
            if slot:
                self._slots.append(slot)
            self._starting -= 1
            self._changed.notify_all()
