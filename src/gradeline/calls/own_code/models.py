"""Python hooks and commands, as things that the call path can call."""

import json
import logging
import os
import subprocess
import tempfile
import threading
import time
from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import msgspec

from gradeline.calls import settings
from gradeline.calls.errors import RateLimitError, RejectedError
from gradeline.calls.model import Body, Call, Model
from gradeline.calls.own_code.context import OwnCode
from gradeline.calls.own_code.hook import Hook, HookError, Returned
from gradeline.calls.own_code.pool import MOST_PROCESSES
from gradeline.calls.own_code.tracker import Tracker
from gradeline.calls.replies import reply_from_own_code
from gradeline.calls.secrets import Secrets
from gradeline.common.commands import split_command
from gradeline.common.errors import GradelineError
from gradeline.common.hashes import digest
from gradeline.common.wording import one_line
from gradeline.core.reply import Reply
from gradeline.parsing.values import TOO_DEEP
from gradeline.project.params import Concurrency
from gradeline.worker.values import timed_out

log = logging.getLogger(__name__)

WAITING_WORTH_A_HINT_MS, MOST_CPU_SHARE = 3000, 0.3
MOST_ASYNC_CALLS = 256


class OwnCodeModel(Model):
    """Its code is in no key. A stored reply is valid while all that its process had read is unchanged."""

    is_own_code = True
    may_use_cluster = True
    default_concurrency: Concurrency = 1  # ordinary code may share files, ports or a GPU

    def __init__(self, own_code: OwnCode, name: str) -> None:
        self.own_code, self.name = own_code, name
        self.spec = name.partition(":")[2].strip()
        self.tracker: Tracker = own_code.tracker
        # What is watched is in the key, since replies from before an entry was added would not depend on it.
        self.origin = digest("observed", sorted(own_code.tracker.watch))
        self._run: Callable[[Body, str], Reply] = self.run
        self._ms = self._cpu_ms = 0
        self._may_hint = settings.concurrency(own_code.project, own_code.section) is None

    @abstractmethod
    def run(self, body: Body, question: str) -> Reply:
        """Runs the code on this machine."""

    def connect(self, secrets: Secrets) -> None:
        if self.may_use_cluster and self.own_code.section == "generate" and (address := settings.dask_scheduler()):
            from gradeline.calls.own_code.cluster import Cluster

            cluster = Cluster(address, self.own_code, type(self), self.name)
            self._run, self.default_concurrency, self._may_hint = cluster.run, cluster.slots, False

    def send(self, call: Call) -> Reply:
        return self._run(call.body_to_send(), call.request)

    def note_time(self, ms: int, cpu_ms: int) -> None:
        """Says once how to speed up serial code that mostly waits."""
        self._ms, self._cpu_ms = self._ms + ms, self._cpu_ms + cpu_ms
        if self._may_hint and self._ms >= WAITING_WORTH_A_HINT_MS and self._cpu_ms < MOST_CPU_SHARE * self._ms:
            self._may_hint = False
            log.warning(
                "%s gets one call at a time, and spends most of that time waiting. "
                "If its calls can run side by side, set %s.concurrency to auto.",
                self.name,
                self.own_code.section,
            )


class PythonModel(OwnCodeModel):
    def __init__(self, own_code: OwnCode, name: str, hook: Hook | None = None) -> None:
        super().__init__(own_code, name)
        self.hook = hook or Hook(own_code, self.spec)
        self._retries_refusals = settings.concurrency(own_code.project, own_code.section) == "auto"

    def connect(self, secrets: Secrets) -> None:
        super().connect(secrets)
        if self._run == self.run:
            is_serial = settings.concurrency(self.own_code.project, self.own_code.section) in (None, 1)
            self.hook.pool.start_loading(expect_many=not is_serial)

    def get_ready_for(self, in_flight: int) -> None:
        self.hook.pool.fork_ahead(in_flight)

    def most_in_flight(self) -> int:
        return MOST_ASYNC_CALLS if self.hook.pool.starter.is_async else MOST_PROCESSES

    def end_session(self, session: str) -> None:
        self.hook.pool.end_session(session)

    def call_hook(self, arguments: list[Any], options: Body, question: str = "", session: str = "") -> Returned:
        try:
            returned = self.hook.call(arguments, options, question, session)
        except HookError as error:
            if error.status_code == 429 and self._retries_refusals:  # our load ran into the rate limit behind it
                raise RateLimitError(str(error)) from None
            raise
        self.note_time(returned.ms, returned.cpu_ms)
        return returned

    def run(self, body: Body, question: str) -> Reply:
        returned = self.call_hook(body["arguments"], body["options"], question, body.get("session", ""))
        reply = reply_from_own_code(returned.value)
        reply.ms, reply.read_set = returned.ms, returned.read_set
        return reply


class CommandModel(OwnCodeModel):
    """Gets one JSON object on standard input and prints JSON. No shell stands between."""

    def __init__(self, own_code: OwnCode, name: str) -> None:
        super().__init__(own_code, name)
        self._read_set: str | None = None
        self.argv = split_command(self.spec)
        if not self.argv:
            raise GradelineError("'command:' names no command")

    def most_in_flight(self) -> int:
        return MOST_PROCESSES

    def connect(self, secrets: Secrets) -> None:
        super().connect(secrets)
        self._hash_inputs()  # before the first call starts

    def _hash_inputs(self) -> str:
        """Hashes all that the command may read, once. Returns the read set."""
        if self._read_set is None:
            watched = self.own_code.first_read_set()
            self._read_set = self.tracker.record(watched, self.own_code.unobserved_inputs("a command", self.argv))
        return self._read_set

    def run(self, body: Body, question: str) -> Reply:
        read_set = self._hash_inputs()
        started, cpu_before = time.monotonic(), _children_cpu_seconds()
        printed = self._execute(msgspec.json.encode(body) + b"\n")
        ms = round(1000 * (time.monotonic() - started))
        self.own_code.require_unchanged()
        self.note_time(ms, round(1000 * (_children_cpu_seconds() - cpu_before)))
        try:
            value = json.loads(printed)
        except ValueError:
            raise RejectedError(
                f'the command must print JSON such as {{"text": "..."}}, not: {one_line(printed)}'
            ) from None
        except RecursionError:
            raise RejectedError(f"the answer is {TOO_DEEP}") from None
        reply = reply_from_own_code(value)
        reply.ms, reply.read_set = ms, read_set
        return reply

    def _execute(self, given: bytes) -> bytes:
        """Uses files and not pipes, which a child that the command leaves behind would hold open."""
        guardian, seconds = self.own_code.guardian, settings.timeout()
        with tempfile.TemporaryFile() as stdin, tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
            stdin.write(given)
            stdin.seek(0)
            try:
                folder = self.own_code.project.folder
                process = subprocess.Popen(
                    self.argv,
                    cwd=folder,
                    env=self.own_code.environment,
                    stdin=stdin,
                    stdout=stdout,
                    stderr=stderr,
                    start_new_session=True,
                )
            except OSError as error:
                raise GradelineError(
                    f"Cannot start '{self.argv[0]}': {error.strerror}. Check generate.model."
                ) from None
            guardian.guard(process.pid)
            deadline = time.monotonic() + seconds
            alarm = threading.Timer(seconds, guardian.kill, [process.pid])
            alarm.daemon = True
            alarm.start()
            status = process.wait()
            alarm.cancel()
            guardian.release_if_empty(process.pid)
            if status and time.monotonic() >= deadline:
                raise RejectedError(timed_out(seconds))
            if status:
                stderr.seek(0)
                last_line = stderr.read().strip().rpartition(b"\n")[2]
                raise RejectedError(f"the command ended with status {status}: {one_line(last_line)}")
            stdout.seek(0)
            return stdout.read()


def _children_cpu_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system
