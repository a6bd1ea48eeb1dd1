"""Runs Python and command targets on a Dask cluster.

Each Dask worker gets a copy of the repository's files and of this machine's settings, and runs the target there as it
would run here. What the target read comes back with each reply, so the same rules say when the reply is stale.
"""

import os
import tempfile
import threading
from concurrent.futures import CancelledError
from pathlib import Path
from typing import Any, NamedTuple

from gradeline.calls.errors import RejectedError, TransientError
from gradeline.calls.model import Body
from gradeline.calls.own_code.context import OwnCode
from gradeline.calls.own_code.guardian import Guardian
from gradeline.calls.own_code.tracker import Tracker
from gradeline.calls.replies import without_secrets
from gradeline.calls.secrets import Secrets
from gradeline.common.errors import GradelineError
from gradeline.common.file_digests import is_env_file
from gradeline.common.git import git
from gradeline.common.hashes import digest
from gradeline.core.reads import Input
from gradeline.core.reply import Reply
from gradeline.project import variables
from gradeline.project.current import CurrentInputs
from gradeline.project.params import Params
from gradeline.project.project import Project
from gradeline.project.tree import is_under


class Bundle(NamedTuple):
    kind: Any  # the model's class
    name: str
    params: Params
    folder: str  # the suite's, from the repository's root
    files: dict[str, tuple[bytes, int]]  # content and mode
    settings: dict[str, str]  # variables, less secrets and the machine's own
    version: str


class _Unpacked:
    """A bundle on a Dask worker."""

    def __init__(self, bundle: Bundle) -> None:
        self.scratch = tempfile.TemporaryDirectory(prefix="gradeline-")
        root = Path(self.scratch.name).resolve()
        (root / bundle.folder).mkdir(parents=True, exist_ok=True)
        if git(root, "init", "--quiet") is None:
            (root / ".git").mkdir()  # it marks the root that imports start from
        for name, (content, mode) in bundle.files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(content)
            (root / name).chmod(mode)
        project, generate = Project(root / bundle.folder, bundle.params), bundle.params.generate
        tracker = Tracker(CurrentInputs(project), generate.watch, generate.ignore, load=lambda _: None)
        self.own_code = OwnCode(project, "generate", tracker, Secrets(generate.not_secret), Guardian())
        self.own_code.environment = os.environ | bundle.settings
        self.model = bundle.kind(self.own_code, bundle.name)


_unpacked: dict[str, _Unpacked] = {}
_unpacking = threading.Lock()


def run_on_worker(bundle: Bundle, body: Body, question: str) -> tuple[Reply, list[str]]:
    """Returns the reply, and the names of all that the target had read."""
    with _unpacking:
        if bundle.version not in _unpacked:
            _unpacked[bundle.version] = _Unpacked(bundle)
    own_code, model = _unpacked[bundle.version].own_code, _unpacked[bundle.version].model
    try:
        reply: Reply = model.run(body, question)
    except RejectedError as error:
        raise RejectedError(own_code.secrets.redact_error(error)) from None  # this machine has keys of its own
    chain = own_code.tracker.chain(reply.read_set or "", stop_at=lambda _: False)
    names = [name for _, read_set in chain if read_set for name in read_set.reads]
    return without_secrets(reply, own_code.secrets), names


class Cluster:
    def __init__(self, address: str, own_code: OwnCode, kind: type, name: str) -> None:
        try:
            import distributed
        except ImportError:
            raise GradelineError("GRADELINE_DASK needs Dask. Install gradeline with its `dask` extra.") from None
        connect: Any = distributed.Client
        try:
            self.client = connect(address, timeout=10, set_as_default=False)
        except (OSError, ValueError):
            raise GradelineError(f"Cannot reach the Dask scheduler at {address}. Check GRADELINE_DASK.") from None
        self.own_code = own_code
        self.slots = max(1, sum(self.client.nthreads().values()))
        self.files = self._files_to_send()
        self._recorded: set[str] = set()
        self._read_set = own_code.first_read_set()
        self._lock = threading.Lock()
        project = own_code.project
        settings = variables.settings_in(os.environ, project.params.generate.not_secret)
        parts = (kind, name, project.params, own_code.tree.name_of("."), self.files, settings)
        # As a task and not scattered data, so that the scheduler can make it again when a worker dies.
        self.bundle = self.client.submit(Bundle, *parts, digest(parts[1:]))

    def _files_to_send(self) -> dict[str, tuple[bytes, int]]:
        tracker, tree = self.own_code.tracker, self.own_code.tree
        names = [name for name in tree.not_ignored if not is_under(name, tree.results)]
        names += [Input.named(name).subject for name in tracker.watched_names() if name.startswith("file:")]
        names += [tree.name_of(path) for path in self.own_code.project.env_files if path.is_file()]
        files = {}
        for name in names:
            if not name.startswith(".."):
                tracker.current.digest(f"file:{name}")  # as it is sent, in case it is edited during the run
                files[name] = self._content(tree.root / name), (tree.root / name).stat().st_mode
        return files

    def _content(self, path: Path) -> bytes:
        if not is_env_file(path.name):
            return path.read_bytes()
        settings = variables.settings_in(
            variables.read_env_file(path), self.own_code.project.params.generate.not_secret
        )
        return variables.env_file_text(settings).encode()

    def run(self, body: Body, question: str) -> Reply:
        from distributed import KilledWorker

        try:
            result: tuple[Reply, list[str]] = self.client.submit(
                run_on_worker, self.bundle, body, question, pure=False
            ).result()
        except KilledWorker:
            raise RejectedError("the call killed every Dask worker that tried it") from None
        except (CancelledError, OSError) as error:
            raise TransientError(f"the Dask cluster lost the call: {type(error).__name__}") from None
        reply, names = result
        with self._lock:
            new = [name for name in names if name not in self._recorded]
            self._refuse_unsent(new)
            self._recorded.update(new)
            reply.read_set = self._read_set = self.own_code.tracker.record(self._read_set, new)
        return reply

    def _refuse_unsent(self, names: list[str]) -> None:
        """Stops the run if the target looked for a file that was not sent. With it, the answer might differ."""
        root = self.own_code.tree.root
        for name in filter(self.own_code.tracker.counts, names):
            for file in self._files_behind(name):
                if file not in self.files and not file.startswith("..") and (root / file).is_file():
                    raise GradelineError(
                        f"The target reads {file}, which git ignores, so it was not sent to the Dask cluster. "
                        "List it under generate.watch, or under generate.ignore if the target can do without it."
                    )

    def _files_behind(self, name: str) -> list[str]:
        """The file that an input names, or the files of the folder that it lists."""
        kind, path = Input.named(name)
        if kind == "file":
            return [path]
        if kind == "listing" and path != ".":
            return self.own_code.tracker.current.files_under(path)
        return []
