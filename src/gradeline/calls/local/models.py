"""Python hooks and commands, as things that the call path can call."""

import json
import shlex
import subprocess
import time
from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import msgspec

from gradeline.calls import settings
from gradeline.calls.local.hooks import Hook
from gradeline.calls.model import Body, Call, Model, RejectedError
from gradeline.calls.replies import reply_from_own_code
from gradeline.calls.secrets import Secrets
from gradeline.common.errors import GradelineError
from gradeline.common.hashes import digest
from gradeline.core.reply import Reply
from gradeline.core.row import FORMAT
from gradeline.project.imports import source_digest
from gradeline.project.project import Project


class LocalModel(Model):
    """Runs one call at a time unless told otherwise: ordinary code may share files, ports or a GPU."""

    def __init__(self, project: Project, name: str, watch: list[str], role: str = "target") -> None:
        self.name, self.watch, self.role = name, [Path(path) for path in watch], role
        self.project = project
        self.spec = name.partition(":")[2].strip()
        self._run: Callable[[Body], Reply] = self.run

    @property
    @abstractmethod
    def sources(self) -> list[Path]:
        """The files that it names."""

    @abstractmethod
    def run(self, body: Body) -> Reply: ...

    @cached_property
    def origin(self) -> str:
        return digest(FORMAT, [source_digest(self.project, path) for path in (*self.sources, *self.watch)])

    def connect(self, secrets: Secrets) -> None:
        if self.role == "target" and self._run == self.run and (address := settings.dask_scheduler()):
            from gradeline.calls.local.cluster import Cluster

            cluster = Cluster(self.project, address, type(self), self.name, self.sources, self.watch)
            self._run, self.concurrency = cluster.run, (cluster.slots, cluster.slots)

    def send(self, call: Call) -> Reply:
        return self._run(call.body_to_send())


class PythonModel(LocalModel):
    def __init__(self, project: Project, name: str, watch: list[str], role: str = "target") -> None:
        super().__init__(project, name, watch, role)
        self.hook = Hook(project, self.spec)

    def close(self) -> None:
        self.hook.close()

    @property
    def sources(self) -> list[Path]:
        return [self.hook.file]

    def run(self, body: Body) -> Reply:
        value, ms = self.hook.call(body["arguments"], body["options"])
        reply = reply_from_own_code(value)
        reply.ms = ms
        return reply


class CommandModel(LocalModel):
    """Gets one JSON object on standard input and prints JSON. No shell stands between."""

    def __init__(self, project: Project, name: str, watch: list[str], role: str = "target") -> None:
        super().__init__(project, name, watch, role)
        self.argv, self.folder = shlex.split(self.spec), project.folder
        if not self.argv:
            raise GradelineError("'command:' names no command")

    @property
    def sources(self) -> list[Path]:
        words = [word.rpartition("=")[2] for word in self.argv]
        if "-m" in self.argv[:-1]:
            module = self.argv[self.argv.index("-m") + 1].replace(".", "/")
            words += [f"{root}{module}{ending}" for root in ("", "src/") for ending in (".py", "/__main__.py")]
        named = [Path(word) for word in words if len(word) < 256 and (self.folder / word).is_file()]
        # An interpreter elsewhere, or in a virtual environment, differs between machines.
        return [
            f for f in named if f.suffix == ".py" or (self.folder / f).resolve().is_relative_to(self.project.repository)
        ]

    def run(self, body: Body) -> Reply:
        given, seconds, started = msgspec.json.encode(body), settings.timeout(), time.monotonic()
        try:
            done = subprocess.run(
                self.argv, input=given + b"\n", cwd=self.folder, capture_output=True, timeout=seconds, check=False
            )
        except subprocess.TimeoutExpired:
            raise RejectedError(f"timed out after {seconds:g} s (GRADELINE_TIMEOUT)") from None
        except OSError as error:
            raise GradelineError(f"Cannot start '{self.argv[0]}': {error.strerror}. Check generate.model.") from None
        if done.returncode:
            last_words = done.stderr.decode(errors="replace").strip().rpartition("\n")[2][-300:]
            raise RejectedError(f"the command ended with status {done.returncode}: {last_words}")
        try:
            reply = reply_from_own_code(json.loads(done.stdout))
        except ValueError:
            shown = done.stdout[:80].decode(errors="replace")
            raise RejectedError(f'the command must print JSON such as {{"text": "..."}}, not {shown!r}') from None
        reply.ms = round(1000 * (time.monotonic() - started))
        return reply
