"""Runs Python and command targets on a Dask cluster.

The code and watched files that make up the call key are sent along, so a worker cannot run another version.
"""

import tempfile
import threading
from concurrent.futures import CancelledError
from pathlib import Path
from typing import Any, NamedTuple

from gradeline.calls.model import Body, RejectedError, TransientError
from gradeline.common.errors import GradelineError
from gradeline.common.hashes import digest, files_under
from gradeline.core.reply import Reply
from gradeline.project.imports import local_files
from gradeline.project.project import Project


class Bundle(NamedTuple):
    kind: Any
    name: str
    folder: str
    files: dict[str, tuple[bytes, int]]  # content and mode, by path from the project's root
    version: str


_unpacked: dict[str, tuple[Any, tempfile.TemporaryDirectory[str]]] = {}
_unpacking = threading.Lock()


def run_on_worker(bundle: Bundle, body: Body) -> Reply:
    with _unpacking:
        if bundle.version not in _unpacked:
            scratch = tempfile.TemporaryDirectory(prefix="gradeline-")
            root = Path(scratch.name).resolve()
            for folder in (".git", bundle.folder):  # .git marks the root that imports start from
                (root / folder).mkdir(parents=True, exist_ok=True)
            for name, (content, mode) in bundle.files.items():
                (root / name).parent.mkdir(parents=True, exist_ok=True)
                (root / name).write_bytes(content)
                (root / name).chmod(mode)
            _unpacked[bundle.version] = bundle.kind(Project(root / bundle.folder), bundle.name, []), scratch
    reply: Reply = _unpacked[bundle.version][0].run(body)
    return reply


class Cluster:
    def __init__(
        self, project: Project, address: str, kind: type, name: str, sources: list[Path], watch: list[Path]
    ) -> None:
        try:
            import distributed
        except ImportError:
            raise GradelineError("GRADELINE_DASK needs Dask. Install gradeline with its `dask` extra.") from None
        connect: Any = distributed.Client
        try:
            self.client = connect(address, timeout=10, set_as_default=False)
        except (OSError, ValueError):
            raise GradelineError(f"Cannot reach the Dask scheduler at {address}. Check GRADELINE_DASK.") from None
        self.slots = max(1, sum(self.client.nthreads().values()))
        code = {file for source in sources if source.suffix == ".py" for file in local_files(project, source)}
        named = {file.resolve() for path in (*sources, *watch) for file in files_under(project.folder / path)}
        root = project.repository
        files = {
            file.relative_to(root).as_posix(): (file.read_bytes(), file.stat().st_mode)
            for file in sorted(code | named)
            if file.is_relative_to(root)
        }
        folder = project.folder.relative_to(root).as_posix()
        # As a task and not scattered data, so that the scheduler can make it again when a worker dies.
        self.bundle = self.client.submit(Bundle, kind, name, folder, files, digest(name, folder, files))

    def run(self, body: Body) -> Reply:
        from distributed import KilledWorker

        try:
            reply: Reply = self.client.submit(run_on_worker, self.bundle, body, pure=False).result()
        except KilledWorker:
            raise RejectedError("the call killed every Dask worker that tried it") from None
        except (CancelledError, OSError) as error:
            raise TransientError(f"the Dask cluster lost the call: {type(error).__name__}") from None
        return reply
