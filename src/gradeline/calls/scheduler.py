"""Runs many drivers at once, and gives their results in order as they become ready."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Generic, Protocol, TypeVar

from gradeline.calls.drivers import Driver
from gradeline.calls.model import Call
from gradeline.core.reply import Reply

T = TypeVar("T")

# Drivers are started in bursts: when fewer calls than the first number are open, until the second is reached.
REFILL_BELOW, REFILL_TO = 1000, 2000
MOST_UNFINISHED = 10_000  # bounds the memory that results take while they wait behind a slow one


class Sender(Protocol):
    """Whatever gets the replies that are not stored."""

    wants_all_calls_first: bool

    def add(self, call: Call) -> None: ...

    def collect(self) -> list[Reply]:
        """Waits a short while, and returns the replies that have arrived."""

    def close(self) -> None: ...


class _Task(Generic[T]):
    __slots__ = ("calls", "driver", "is_done", "replies", "result")
    result: T

    def __init__(self, driver: Driver[T]) -> None:
        self.driver = driver
        self.calls: Sequence[Call] = ()
        self.replies: dict[str, Reply] = {}
        self.is_done = False

    def replies_if_all_arrived(self) -> list[Reply] | None:
        if any(call.key not in self.replies for call in self.calls):
            return None
        return [self.replies[call.key] for call in self.calls]


class Scheduler(Generic[T]):
    def __init__(self, look_up: Callable[[Call], Reply | None], sender: Sender, on_progress: Callable[[int], None]):
        self.look_up = look_up
        self.sender = sender
        self.on_progress = on_progress
        self.tasks: deque[_Task[T]] = deque()
        self.waiting: dict[str, list[_Task[T]]] = {}  # by the key of an open call, which many tasks may share

    def run(self, drivers: Iterable[Driver[T]]) -> Iterator[T]:
        try:
            for driver in drivers:
                self.tasks.append(task := _Task(driver))
                self._advance(task, None)
                yield from self._finished()
                if self._is_full(REFILL_TO):
                    while self._is_full(REFILL_BELOW):
                        self._wait()
                        yield from self._finished()
            while self.tasks:
                self._wait()
                yield from self._finished()
        finally:
            self.sender.close()

    def _is_full(self, most_calls: int) -> bool:
        if self.sender.wants_all_calls_first:
            return False
        return len(self.waiting) >= most_calls or len(self.tasks) >= MOST_UNFINISHED

    def _finished(self) -> Iterator[T]:
        while self.tasks and self.tasks[0].is_done:
            yield self.tasks.popleft().result

    def _wait(self) -> None:
        for reply in self.sender.collect():
            for task in self.waiting.pop(reply.key, ()):
                task.replies[reply.key] = reply
                if replies := task.replies_if_all_arrived():
                    self._advance(task, replies)
        self.on_progress(0)

    def _advance(self, task: _Task[T], replies: list[Reply] | None) -> None:
        """Runs a driver until it ends, or needs a reply that is not stored."""
        while True:
            try:
                task.calls = next(task.driver) if replies is None else task.driver.send(replies)
            except StopIteration as end:
                task.result, task.is_done = end.value, True
                task.calls, task.replies = (), {}
                self.on_progress(1)
                return
            task.replies = {}
            for call in {call.key: call for call in task.calls}.values():
                self._request(task, call)
            if (replies := task.replies_if_all_arrived()) is None:
                return

    def _request(self, task: _Task[T], call: Call) -> None:
        if call.key in self.waiting:
            self.waiting[call.key].append(task)
        elif reply := self.look_up(call):
            task.replies[call.key] = reply
        else:
            self.waiting[call.key] = [task]
            self.sender.add(call)
