"""The threads that make calls. They decide nothing."""

import time
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Thread

from gradeline.calls.lane import Attempt, Job
from gradeline.core.reply import Reply


class Senders:
    def __init__(self) -> None:
        self.in_flight = 0
        self._jobs: SimpleQueue[Job | None] = SimpleQueue()
        self._attempts: SimpleQueue[Attempt] = SimpleQueue()
        self._threads = 0

    def send(self, job: Job) -> None:
        self._jobs.put(job)
        self.in_flight += 1
        if self._threads < self.in_flight:
            # A daemon, so that a second Ctrl-C need not wait for a slow reply.
            Thread(target=self._work, daemon=True).start()
            self._threads += 1

    def finished(self, patience: float) -> list[Attempt]:
        """Waits for up to `patience` seconds, and returns all that have come back."""
        attempts = []
        with suppress(Empty):
            attempts.append(self._attempts.get(timeout=patience))
            while True:
                attempts.append(self._attempts.get_nowait())
        self.in_flight -= len(attempts)
        return attempts

    def close(self) -> None:
        for _ in range(self._threads):
            self._jobs.put(None)

    def _work(self) -> None:
        while job := self._jobs.get():
            started = time.monotonic()
            result: Reply | Exception
            try:
                result = job.call.model.send(job.call)
            except Exception as error:
                result = error
            self._attempts.put(Attempt(*job, result, time.monotonic() - started))
