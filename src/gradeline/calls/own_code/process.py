"""One worker process, as gradeline sees it."""

import os
import pickle
import socket
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import IO, Any, NamedTuple

from gradeline.calls.own_code.context import OwnCode
from gradeline.project import variables
from gradeline.worker.messages import MakeForks, Observed, Request, Response, Start

CAN_FORK = sys.platform == "linux"  # on macOS, system libraries crash in a fork
GRACE_SECONDS = 2.0
# The package's folder is on the path only while the worker's own modules are imported.
_BOOT = """
import sys
sys.path.insert(0, sys.argv.pop())
from gradeline.worker.main import main
del sys.path[0], sys.argv[0]
main()
"""


class Answer(NamedTuple):
    response: Response
    read_set: str  # all that the worker had read by then


class WorkerEndedError(Exception):
    """The process crashed, or was killed because it did not answer."""

    def __init__(self, *, timed_out: bool) -> None:
        super().__init__()
        self.timed_out = timed_out


class Worker:
    def __init__(self, own_code: OwnCode, requests: IO[bytes], responses: IO[bytes], read_set: str) -> None:
        self.own_code, self.guardian = own_code, own_code.guardian
        self.requests, self.responses = requests, responses
        self.read_set = read_set
        self._unobserved_inputs: set[str] = set()
        self.pid = 0
        self.process: subprocess.Popen[bytes] | None = None  # None for a fork, which is not our child
        self.control: socket.socket | None = None
        self.has_ended = False
        self._numbers = count(1)
        self._lock = threading.Lock()
        self._waiting: dict[int, SimpleQueue[Answer | Exception]] = {0: SimpleQueue()}
        self._listener = threading.Thread(target=self._listen, daemon=True)

    @classmethod
    def spawn(cls, own_code: OwnCode, start: Start, read_set: str) -> "Worker":
        """Starts a new process, which loads the hook."""
        parent_end, child_end = socket.socketpair(type=socket.SOCK_SEQPACKET) if CAN_FORK else (None, None)
        argv = [sys.executable, "-P", "-c", _BOOT, start.file, str(Path(__file__).parents[3])]
        passed = [child_end.fileno()] if child_end else []
        pipe = subprocess.PIPE
        process = subprocess.Popen(
            argv,
            cwd=own_code.project.folder,
            env=own_code.environment,
            stdin=pipe,
            stdout=pipe,
            pass_fds=passed,
            start_new_session=True,
        )
        own_code.guardian.guard(process.pid)
        assert process.stdin
        assert process.stdout
        worker = cls(own_code, process.stdin, process.stdout, read_set)
        worker.pid, worker.process, worker.control = process.pid, process, parent_end
        worker._send(start._replace(control_socket=passed[0] if passed else None))
        if child_end:
            child_end.close()
        return worker

    def fork(self, *, may_make_forks: bool) -> "Worker":
        """Asks this process, which makes forks, for one."""
        assert self.control
        (child_input, requests), (responses, child_output) = os.pipe(), os.pipe()
        worker = Worker(self.own_code, os.fdopen(requests, "wb"), os.fdopen(responses, "rb"), self.read_set)
        descriptors = [child_input, child_output]
        if may_make_forks:
            worker.control, child_end = socket.socketpair(type=socket.SOCK_SEQPACKET)
            descriptors.append(child_end.detach())
        with suppress(OSError):  # if this process has ended, the fork's pipes say so
            socket.send_fds(self.control, [b"f"], descriptors)
        for descriptor in descriptors:
            os.close(descriptor)
        return worker

    def start_making_forks(self, patience: float) -> bool:
        """Returns whether it is safe. If so, this worker takes no more calls."""
        try:
            return self._ask(MakeForks, patience).response.can_fork
        except WorkerEndedError:
            return False

    def wait_until_loaded(self, seconds: float) -> Response:
        self._listener.start()
        response = self._wait(0, seconds).response
        self.pid = response.pid
        self.guardian.guard(self.pid)
        return response

    def call(self, arguments: list[Any], options: dict[str, Any], timeout: float, patience: float) -> Answer:
        """Raises WorkerEndedError if no answer comes within `patience` seconds. Any number of threads may call."""
        return self._ask(lambda number: Request(number, arguments, options, timeout), patience)

    def _ask(self, message: Callable[[int], object], patience: float) -> Answer:
        with self._lock:
            if self.has_ended:
                raise WorkerEndedError(timed_out=False)
            number = next(self._numbers)
            self._waiting[number] = SimpleQueue()
        self._send(message(number))
        return self._wait(number, patience)

    def _send(self, message: object) -> None:
        with suppress(OSError, ValueError):  # the listener reports that the process has ended
            self.requests.write(pickle.dumps(message))
            self.requests.flush()

    def _wait(self, number: int, seconds: float) -> Answer:
        try:
            answer = self._waiting[number].get(timeout=seconds)
        except Empty:
            self.kill()
            raise WorkerEndedError(timed_out=True) from None
        finally:
            with self._lock:
                del self._waiting[number]
        if isinstance(answer, Exception):
            raise answer
        return answer

    def _listen(self) -> None:
        end: Exception = WorkerEndedError(timed_out=False)
        try:
            while True:
                response: Response = pickle.load(self.responses)
                self._record(response.observed)
                if waiting := self._waiting.get(response.number):
                    waiting.put(Answer(response, self.read_set))
        except (EOFError, pickle.UnpicklingError):
            pass
        except Exception as error:  # from recording, which the caller must hear of
            end = error
        self.responses.close()
        with self._lock:
            self.has_ended = True
            for waiting in self._waiting.values():
                waiting.put(end)

    def _record(self, observed: Observed) -> None:
        """Adds what the process has newly read to its chain, and takes in its secrets before anything is redacted."""
        own_code, names = self.own_code, list(observed.names)
        own_code.secrets.learn(observed.variables)
        for name in observed.names:
            if name.startswith("file:"):  # of files, only those like .env come unhashed
                own_code.secrets.learn(variables.read_env_file(own_code.tree.root / name.removeprefix("file:")))
        own_code.note_written(observed.written)
        for what, words in observed.unobserved:
            new = set(own_code.unobserved_inputs(what, words)) - self._unobserved_inputs
            self._unobserved_inputs |= new
            names += new
        if names or observed.files or observed.written:
            self.read_set = own_code.tracker.record(self.read_set, names, observed.files, observed.written)

    def ask_to_stop(self) -> None:
        """The process ends by itself once its pipes close."""
        with suppress(OSError):
            self.requests.close()
        if self.control:
            self.control.close()

    def stop(self, patience: float = GRACE_SECONDS) -> None:
        self.ask_to_stop()
        self._listener.join(patience)
        if self.process:
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(patience)
        self.kill()

    def kill(self) -> None:
        """Ends the process and all that it started."""
        self.has_ended = True
        self.guardian.kill(self.pid)
        if self.process:
            self.process.wait()
