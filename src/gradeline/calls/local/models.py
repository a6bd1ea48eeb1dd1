"""Python hooks and commands, as things that the call path can call."""

import json
import shlex
import subprocess
import time
from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from gradeline.calls import settings
from gradeline.calls.local.hooks import Hook
from gradeline.calls.local.imports import project_root, source_digest
from gradeline.calls.model import Body, Model, RejectedError
from gradeline.common.errors import GradelineError
from gradeline.common.hashes import digest
from gradeline.core.rows import Action, Reply


class _Answer(msgspec.Struct):
    text: Any
    actions: list[str | dict[str, Any]] | None = None
    turns: int | None = None
    tokens_in: int | None = None
    tokens_out: int | None = None


def _text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _action(action: str | dict[str, Any]) -> Action:
    if isinstance(action, str):
        return Action(action)
    name_key = "name" if "name" in action else "tool"
    rest = {key: value for key, value in action.items() if key != name_key}
    return Action(
        str(action[name_key]), next((rest[key] for key in ("arguments", "args", "input") if key in rest), rest)
    )


def reply_of(value: object) -> Reply:
    """From what a team's own code gave: text, a mapping with `text`, or any other JSON, which becomes the text."""
    if value is None or (isinstance(value, dict) and value.get("text", "") is None and not value.get("actions")):
        raise RejectedError("the answer is empty (None or null)")
    if not (isinstance(value, dict) and {"text", "actions"} & value.keys()):
        return Reply(text=_text(value))
    try:
        answer = msgspec.convert({"text": None} | value, _Answer)
        actions = [_action(action) for action in answer.actions or []]
    except msgspec.ValidationError as error:
        raise RejectedError(f"the answer is malformed: {error}") from None
    except KeyError:
        raise RejectedError("the answer holds an action with no name") from None
    text = "" if answer.text is None else _text(answer.text)
    return Reply(
        text=text, actions=actions, turns=answer.turns, tokens_in=answer.tokens_in, tokens_out=answer.tokens_out
    )


class LocalModel(Model):
    """Runs one call at a time unless told otherwise: ordinary code may share files, ports or a GPU."""

    def __init__(self, name: str, watch: list[str], role: str = "target") -> None:
        self.name, self.watch, self.role = name, [Path(path) for path in watch], role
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
        return digest([source_digest(path) for path in (*self.sources, *self.watch)])

    def connect(self) -> None:
        if self.role == "target" and self._run == self.run and (address := settings.dask_scheduler()):
            from gradeline.calls.local.cluster import Cluster

            cluster = Cluster(address, type(self), self.name, self.sources, self.watch)
            self._run, self.concurrency = cluster.run, (cluster.slots, cluster.slots)

    def send(self, body: Body) -> Reply:
        return self._run(body)


class PythonModel(LocalModel):
    def __init__(self, name: str, watch: list[str], role: str = "target") -> None:
        super().__init__(name, watch, role)
        self.hook = Hook(self.spec)

    @property
    def sources(self) -> list[Path]:
        return [self.hook.file]

    def run(self, body: Body) -> Reply:
        value, ms = self.hook.call(body["arguments"], body["options"])
        reply = reply_of(value)
        reply.ms = ms
        return reply


class CommandModel(LocalModel):
    """Gets one JSON object on standard input and prints JSON. No shell stands between."""

    def __init__(self, name: str, watch: list[str], role: str = "target") -> None:
        super().__init__(name, watch, role)
        self.argv, self.folder = shlex.split(self.spec), Path.cwd()
        if not self.argv:
            raise GradelineError("'command:' names no command")

    @property
    def sources(self) -> list[Path]:
        words = [word.rpartition("=")[2] for word in self.argv]
        if "-m" in self.argv[:-1]:
            module = self.argv[self.argv.index("-m") + 1].replace(".", "/")
            words += [f"{root}{module}{ending}" for root in ("", "src/") for ending in (".py", "/__main__.py")]
        named = [Path(word) for word in words if len(word) < 256 and Path(word).is_file()]
        # An interpreter elsewhere, or in a virtual environment, differs between machines.
        return [f for f in named if f.suffix == ".py" or f.resolve().is_relative_to(project_root())]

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
            reply = reply_of(json.loads(done.stdout))
        except ValueError:
            shown = done.stdout[:80].decode(errors="replace")
            raise RejectedError(f'the command must print JSON such as {{"text": "..."}}, not {shown!r}') from None
        reply.ms = round(1000 * (time.monotonic() - started))
        return reply
