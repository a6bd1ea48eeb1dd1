"""One Node.js process, which runs a team's JavaScript assertions and transforms in turn."""

import json
import shutil
import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from gradeline.calls import settings
from gradeline.calls.errors import RejectedError
from gradeline.calls.own_code.context import OwnCode
from gradeline.common.errors import SetupError
from gradeline.worker.values import timed_out

PROGRAM = Path(__file__).parents[2] / "worker" / "scripts.cjs"


def node_program() -> str:
    if not (program := shutil.which("node")):
        raise SetupError("JavaScript needs Node.js, and there is no `node` on the PATH. Install it, then run again")
    return program


class Node:
    def __init__(self, own_code: OwnCode) -> None:
        self.own_code = own_code
        self._process: subprocess.Popen[bytes] | None = None
        own_code.on_close.append(self.close)

    def ask(self, request: dict[str, Any]) -> dict[str, Any]:
        """Raises RejectedError if the process hangs or ends. The next request starts another."""
        process, seconds = self._process or self._start(), settings.timeout()
        assert process.stdin
        assert process.stdout
        deadline = time.monotonic() + seconds
        alarm = threading.Timer(seconds, self.own_code.guardian.kill, [process.pid])
        alarm.daemon = True
        alarm.start()
        line = b""
        with suppress(OSError):
            process.stdin.write(json.dumps(request).encode() + b"\n")
            process.stdin.flush()
            line = process.stdout.readline()
        alarm.cancel()
        try:
            return dict(json.loads(line))
        except (ValueError, TypeError):
            self.close()
            is_late = time.monotonic() >= deadline
            raise RejectedError(timed_out(seconds) if is_late else "the script ended its process") from None

    def _start(self) -> "subprocess.Popen[bytes]":
        self._process = subprocess.Popen(
            [node_program(), str(PROGRAM)],
            cwd=self.own_code.project.folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        self.own_code.guardian.guard(self._process.pid)
        return self._process

    def close(self) -> None:
        if self._process:
            self.own_code.guardian.kill(self._process.pid)
            with suppress(OSError):
                self._process.communicate()
        self._process = None
