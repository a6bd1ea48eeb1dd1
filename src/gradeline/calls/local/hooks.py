"""Python hooks, each call in a process apart: a crash or a hang then costs one case, and no hook meets a thread."""

import atexit
import json
import pickle
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any

from gradeline.calls import settings
from gradeline.calls.model import RejectedError
from gradeline.common.errors import GradelineError
from gradeline.project.imports import import_roots
from gradeline.project.project import Project

SHORTEST_LOAD_SECONDS = 120


class _Worker:
    def __init__(self, argv: list[str], folder: Path) -> None:
        self.process = subprocess.Popen(argv, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.answers: SimpleQueue[tuple[bool, str, int] | None] = SimpleQueue()
        Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> None:
        assert self.process.stdout
        with self.process.stdout, suppress(EOFError, pickle.UnpicklingError):
            while True:
                self.answers.put(pickle.load(self.process.stdout))
        self.answers.put(None)

    def ask(self, message: object) -> None:
        assert self.process.stdin
        with suppress(BrokenPipeError):  # the listener reports its end
            pickle.dump(message, self.process.stdin)
            self.process.stdin.flush()

    def answer(self, seconds: float) -> tuple[Any, int]:
        try:
            answer = self.answers.get(timeout=seconds)
        except Empty:
            self.stop(0)
            raise RejectedError(f"timed out after {seconds:g} s (GRADELINE_TIMEOUT)") from None
        if answer is None:
            raise RejectedError(f"the hook's process crashed with status {self.process.wait()}")
        succeeded, content, ms = answer
        if not succeeded:
            raise RejectedError(content)
        return json.loads(content), ms

    def stop(self, patience: float = 2) -> None:
        assert self.process.stdin
        with suppress(BrokenPipeError):
            self.process.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(patience)
        self.process.kill()
        self.process.wait()


class Hook:
    """`FILE:FUNCTION`."""

    def __init__(self, project: Project, spec: str) -> None:
        file, _, self.function = spec.rpartition(":")
        self.spec, self.file, self.folder = spec, Path(file), project.folder
        if not (file and self.function.isidentifier()):
            raise GradelineError(f"'{spec}' is not FILE:FUNCTION")
        if not (self.folder / self.file).is_file():
            raise GradelineError(f"the file '{file}' does not exist")
        self.roots = import_roots(project, self.file)
        self._idle: SimpleQueue[_Worker] = SimpleQueue()
        self._workers: list[_Worker] = []

    def _start(self) -> _Worker:
        script, file = Path(__file__).with_name("worker.py"), (self.folder / self.file).resolve()
        worker = _Worker([sys.executable, "-P", *map(str, (script, file, self.function, *self.roots))], self.folder)
        if not self._workers:
            atexit.register(self.close)
        self._workers.append(worker)
        try:
            worker.answer(max(settings.timeout(), SHORTEST_LOAD_SECONDS))
        except RejectedError as error:
            raise GradelineError(f"Cannot load {self.spec}: {error}") from None
        return worker

    def call(self, arguments: list[Any], options: dict[str, Any]) -> tuple[Any, int]:
        """What the hook returned, and in how many milliseconds."""
        try:
            worker = self._idle.get_nowait()
        except Empty:
            worker = self._start()
        try:
            worker.ask((arguments, options))
            return worker.answer(settings.timeout())
        finally:
            if worker.process.poll() is None:
                self._idle.put(worker)

    def close(self) -> None:
        self._idle = SimpleQueue()
        while self._workers:
            self._workers.pop().stop()
