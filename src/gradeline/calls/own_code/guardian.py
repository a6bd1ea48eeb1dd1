"""Ends own code's processes, and their children, when this process ends for any reason.

Each of them leads a process group. A small process apart is told of the groups through a pipe, and kills them when
the pipe closes, which it does even if this process is killed.
"""

import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress

HAS_PROCESS_GROUPS = hasattr(os, "killpg")
_PROGRAM = """
import os, signal, sys
groups = set()
for line in sys.stdin:
    groups.symmetric_difference_update([int(line)])
for group in groups:
    try:
        os.killpg(group, signal.SIGKILL)
    except OSError:
        pass
"""


def _signal_group(leader: int, number: int) -> bool:
    """Returns whether any process was left to get the signal."""
    try:
        (os.killpg if HAS_PROCESS_GROUPS else os.kill)(leader, number)
    except OSError:
        return False
    return True


class Guardian:
    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._groups: set[int] = set()
        self._lock = threading.Lock()

    def guard(self, leader: int) -> None:
        with self._lock:
            if HAS_PROCESS_GROUPS and self._process is None:
                argv = [sys.executable, "-I", "-S", "-c", _PROGRAM]
                self._process = subprocess.Popen(argv, stdin=subprocess.PIPE, bufsize=0, start_new_session=True)
            if leader not in self._groups:
                self._toggle(leader)

    def kill(self, leader: int) -> None:
        """Ends a process and all that it started."""
        with self._lock:
            if leader in self._groups:
                _signal_group(leader, getattr(signal, "SIGKILL", signal.SIGTERM))
                self._toggle(leader)

    def release_if_empty(self, leader: int) -> None:
        """Forgets a group whose processes have all ended, since the system may use its number again."""
        with self._lock:
            if leader in self._groups and not (HAS_PROCESS_GROUPS and _signal_group(leader, 0)):
                self._toggle(leader)

    def close(self) -> None:
        for leader in list(self._groups):
            self.kill(leader)
        with self._lock:
            if self._process:
                self._process.communicate()
            self._process = None

    def _toggle(self, leader: int) -> None:
        self._groups ^= {leader}
        if self._process and self._process.stdin:
            with suppress(BrokenPipeError):
                self._process.stdin.write(b"%d\n" % leader)
