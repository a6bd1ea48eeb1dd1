"""Python hooks. Each runs in processes apart, so that a crash or a hang costs one case and no hook meets a thread."""

import json
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from gradeline.calls import settings
from gradeline.calls.errors import RejectedError
from gradeline.calls.own_code.context import OwnCode
from gradeline.calls.own_code.pool import Pool
from gradeline.calls.own_code.process import GRACE_SECONDS, Answer, Worker, WorkerEndedError
from gradeline.calls.own_code.starter import Starter
from gradeline.common.errors import GradelineError
from gradeline.core.reads import input_name
from gradeline.parsing.values import TOO_DEEP
from gradeline.worker.messages import Response, Start
from gradeline.worker.values import timed_out

SHORTEST_LOAD_SECONDS = 120


class Returned(NamedTuple):
    value: Any
    ms: int
    cpu_ms: int
    read_set: str


class HookError(RejectedError):
    """The hook raised. `status_code` is set if what it raised was an HTTP error."""

    def __init__(self, cause: str, status_code: int | None) -> None:
        super().__init__(cause)
        self.status_code = status_code


def file_and_function(own_code: OwnCode, spec: str) -> tuple[Path, str]:
    file, _, function = spec.rpartition(":")
    if not (file and function.isidentifier()):
        raise GradelineError(f"'{spec}' is not FILE:FUNCTION")
    if not (own_code.project.folder / file).is_file():
        raise GradelineError(f"the file '{file}' does not exist")
    return own_code.project.folder / file, function


class Hook:
    """`FILE:FUNCTION`. Any number of threads may call it."""

    def __init__(self, own_code: OwnCode, spec: str) -> None:
        self.own_code, self.spec = own_code, spec
        self.file, self.function = file_and_function(own_code, spec)
        self.team_files = [self.file]
        self.pool = Pool(Starter(self._spawn, self._load))
        own_code.on_close.append(self.pool.close)

    def call(self, arguments: list[Any], options: dict[str, Any], question: str = "", session: str = "") -> Returned:
        """Raises RejectedError if the hook fails.

        Calls with the same `question` go to different processes, and those of one `session` to the same.
        """
        response, read_set = self._answer(arguments, options, question, session, alone=False)
        self.own_code.require_unchanged()
        if response.error is not None:
            raise HookError(response.error, response.status_code)
        try:
            return Returned(json.loads(response.value), response.ms, response.cpu_ms, read_set)
        except RecursionError:
            raise RejectedError(f"the answer is {TOO_DEEP}") from None

    def load(self) -> None:
        """Raises GradelineError if the hook cannot be loaded."""
        self.pool.give_back_unused(self.pool.take(""))

    def _answer(
        self, arguments: list[Any], options: dict[str, Any], question: str, session: str, *, alone: bool
    ) -> Answer:
        timeout, answer = settings.timeout(), None
        slot = self.pool.resume(session) or self.pool.take(question, alone=alone)
        is_shared = not slot.is_exclusive
        # An event loop ends a call that waits too long by itself. Only one that is blocked has to be killed.
        patience = timeout + GRACE_SECONDS if self.pool.starter.is_async else timeout
        try:
            answer = slot.worker.call(arguments, options, timeout, patience)
        except WorkerEndedError as end:
            if not (is_shared and slot.most_calls > 1):
                raise RejectedError(timed_out(timeout) if end.timed_out else _crash(slot.worker)) from None
        finally:
            self.pool.give_back(slot, answer.response if answer else None, session)
        # Any of the calls that shared the process may be to blame, so each gets a process of its own.
        return answer or self._answer(arguments, options, question, session, alone=True)

    def _spawn(self, reseed: bool) -> Worker:
        own_code = self.own_code
        repositories = dict.fromkeys([own_code.project.repository, own_code.project.checkout])
        files = self.team_files or [own_code.project.folder / "inline.py"]
        roots = [root for file in files for root in own_code.import_roots(file)]
        start = Start(
            file=str(self.file.resolve()),
            function=self.function,
            import_roots=list(dict.fromkeys(map(str, roots))),
            repositories=[str(repository) for repository in repositories],
            control_socket=None,
            reseed=reseed,
            is_old_copy=own_code.project.is_old_copy,
        )
        # The worker reports these files too, but only if they lie in the repository.
        names = [input_name("file", own_code.tree.name_of(file)) for file in self.team_files]
        return Worker.spawn(own_code, start, own_code.tracker.record(own_code.first_read_set(), names))

    def _load(self, worker: Worker) -> Response:
        seconds = max(settings.timeout(), SHORTEST_LOAD_SECONDS)
        try:
            response = worker.wait_until_loaded(seconds)
            cause = response.error
        except WorkerEndedError as end:
            cause = timed_out(seconds) if end.timed_out else _crash(worker)
        if cause is not None:
            worker.kill()
            raise GradelineError(f"Cannot load {self.spec}: {self.own_code.secrets.redact_error(cause)}")
        return response


class BuiltInHook(Hook):
    """The function `run` of one of gradeline's own modules, which in turn runs the team's code in `team_files`."""

    def __init__(self, own_code: OwnCode, module: ModuleType, team_files: list[Path]) -> None:
        super().__init__(own_code, f"{module.__file__}:run")
        self.team_files = team_files


def _crash(worker: Worker) -> str:
    worker.kill()
    status = f" with status {worker.process.returncode}" if worker.process else ""
    return f"the hook's process crashed{status}"
