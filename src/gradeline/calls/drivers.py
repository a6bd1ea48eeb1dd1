"""Drivers: the work for one sample, written as a generator that yields calls and is sent their replies.

A driver may make any number of calls, each depending on the replies before it. The scheduler runs many drivers at
once, so no sample waits for another, and a driver knows nothing of the cache, retries, concurrency or the spend cap.

    def ask_twice(call: Call) -> Driver[str]:
        reply = yield from ask(call)
        second = yield from ask(follow_up(reply))
        return second.text
"""

from collections.abc import Generator, Sequence
from typing import TypeAlias, TypeVar

from gradeline.calls.model import Call
from gradeline.core.reply import Reply

T = TypeVar("T")
Driver: TypeAlias = Generator[Sequence[Call], Sequence[Reply], T]


def ask(call: Call) -> Driver[Reply]:
    """Makes one call."""
    (reply,) = yield [call]
    return reply


def without_calls(result: T) -> Driver[T]:
    """A driver that has its result already."""
    yield from ()
    return result


def together(drivers: Sequence[Driver[T]]) -> Driver[list[T]]:
    """Runs several drivers side by side, and returns their results in order."""
    results: dict[int, T] = {}
    replies_due: dict[int, Sequence[Reply] | None] = dict.fromkeys(range(len(drivers)))
    while True:
        wanted: dict[int, Sequence[Call]] = {}
        for index, replies in replies_due.items():
            try:
                wanted[index] = next(drivers[index]) if replies is None else drivers[index].send(replies)
            except StopIteration as end:
                results[index] = end.value
        if not wanted:
            return [results[index] for index in range(len(drivers))]
        arrived = iter((yield [call for calls in wanted.values() for call in calls]))
        replies_due = {index: [next(arrived) for _ in calls] for index, calls in wanted.items()}
