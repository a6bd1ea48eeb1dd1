"""Ctrl-C while calls are in flight. They are paid for, so the first one waits for them, and the second quits."""

import os
import signal
import threading
from collections.abc import Callable


class Interrupts:
    def __init__(self, in_flight: Callable[[], int]) -> None:
        self.in_flight = in_flight
        self.requested = False
        self._is_listening = False

    def listen(self) -> None:
        """A handler that the program has set is left alone, and only the main thread gets signals."""
        if self._is_listening or self.requested or threading.current_thread() is not threading.main_thread():
            return
        if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            signal.signal(signal.SIGINT, self._on_first)
            self._is_listening = True

    def close(self) -> None:
        if self._is_listening and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, signal.default_int_handler)
            self._is_listening = False

    def _on_first(self, *_: object) -> None:
        self.close()
        if not (count := self.in_flight()):
            raise KeyboardInterrupt
        self.requested = True
        # Not `print`, which the signal may have interrupted.
        os.write(2, f"\nWaiting for the calls in flight ({count:,}). Press Ctrl-C again to lose them.\n".encode())
