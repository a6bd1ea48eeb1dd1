"""Watches which files a hook reads and writes, through Python's audit events and a few wrapped functions."""

import os
import sys
import sysconfig
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import Any

from gradeline.common.file_digests import CHANGED_DURING_RUN, FOLDER, Signature, content_digest, is_env_file, signature
from gradeline.worker.imports import ImportWatcher
from gradeline.worker.messages import Observed
from gradeline.worker.variables import VariableWatcher

_INSTALLED = tuple({f"{sysconfig.get_path(name)}{os.sep}" for name in ("stdlib", "platstdlib", "purelib", "platlib")})
_NEVER_INPUTS = tuple(f"{os.sep}{name}{os.sep}" for name in ("__pycache__", ".git", "site-packages", "dist-packages"))
_ENVIRONMENT = f"{sys.prefix}{os.sep}"
# These list the folders of sys.path, in which only modules matter.
_FINDERS = ("importlib._bootstrap", "_frozen_importlib", "importlib.metadata", "importlib_metadata", "pkg_resources")
# These run programs such as `uname`, which only ask about the machine.
_ASK_THE_MACHINE = ("platform", "uuid", "ctypes.util", "distro", "distro.distro", "numpy.testing._private.utils")
_STARTS_A_PROGRAM = {"subprocess.Popen": 1, "os.exec": 1, "os.posix_spawn": 1, "os.spawn": 2, "os.system": 0}


def is_installed(path: str) -> bool:
    return path.startswith(_INSTALLED) or f"-packages{os.sep}" in path


def _modules_on_stack() -> Iterator[str]:
    frame = sys._getframe(1)
    while frame.f_back:
        frame = frame.f_back
        yield str(frame.f_globals.get("__name__"))


class Observer:
    """It collects for the whole process, since a cache or a thread can carry what one call read into another."""

    def __init__(self, repositories: list[str], *, may_write_outside: bool) -> None:
        self.may_write_outside = may_write_outside
        self.root = repositories[0]
        self.prefixes = tuple(f"{repository}{os.sep}" for repository in repositories)
        self.is_in_environment = _ENVIRONMENT.startswith(self.prefixes) and _ENVIRONMENT not in self.prefixes
        self.lock = threading.RLock()
        self.local = threading.local()
        self.signatures: dict[str, Signature] = {}  # of every file that was hashed
        self.own: set[str] = set()  # files that the hook made before it read them
        self.changed: set[str] = set()  # files that it has written to
        self.told: set[str] = set()
        self._clear_news()
        self.imports = ImportWatcher(self.name_of, self.read_natively)
        self.variables = VariableWatcher()
        self.handlers: dict[str, Callable[..., None]] = {
            "open": self._opened,
            "os.listdir": self._listed,
            "os.scandir": self._listed,
            "os.mkdir": lambda path, *_: self._wrote(path, makes_it=True),
            "os.remove": lambda path, *_: self._wrote(path, makes_it=False),
            "os.rename": self._renamed,
            "sqlite3.connect": self._connected,
            "ctypes.dlopen": self._read,
            "import": lambda _, native_file, *__: self._read(native_file),
            "os.fork": lambda: self.unobserved.append(("a process that your code forks", [])),
        }
        for name in ("stat", "lstat", "access"):  # these raise no audit event
            setattr(os, name, self._watching(getattr(os, name)))
        sys.addaudithook(self._audit)

    def _clear_news(self) -> None:
        self.files: dict[str, str | None] = {}
        self.only_looked_at: set[str] = set()
        self.names: list[str] = []
        self.written: list[str] = []
        self.unobserved: list[tuple[str, list[str]]] = []

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Stops observing this thread for the block, in which the observer does its own work."""
        was_paused, self.local.paused = getattr(self.local, "paused", False), True
        try:
            yield
        finally:
            self.local.paused = was_paused

    def take_news(self) -> Observed:
        """Returns what the process has read and written since this was last called."""
        with self.lock, self.paused():
            modules = self.imports.take_news(is_installed)
            for file in modules.files_elsewhere:
                self._hash(file, Path(os.path.relpath(file, self.root)).as_posix())
            variables = self.variables.take_news(modules.own_files)
            # Code often looks whether its log exists before it writes to it. That is no read.
            files = {
                f"file:{name}": digest
                for name, digest in self.files.items()
                if not (name in self.only_looked_at and name in self.changed)
            }
            names = [*self.names, *modules.names, *variables.names]
            unobserved = self.unobserved + [(what, []) for what in modules.unobserved]
            news = Observed(files, names, self.written, unobserved, variables.newly_set)
            self._clear_news()
            return news

    def name_of(self, path: object) -> str | None:
        """A path from the repository's root, or None for what lies outside it or is installed in it."""
        if not isinstance(path, str | bytes | os.PathLike):
            return None
        absolute = os.path.abspath(os.fsdecode(path)) + os.sep  # noqa: PTH100 (links must stay as they are)
        if not absolute.startswith(self.prefixes) or any(part in absolute for part in _NEVER_INPUTS):
            return None
        if self.is_in_environment and absolute.startswith(_ENVIRONMENT):
            return None
        return os.path.relpath(absolute, self.root).replace(os.sep, "/")

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in self.handlers:
            self._handle(self.handlers[event], *arguments)
        elif event in _STARTS_A_PROGRAM:
            self._handle(self._started, arguments[_STARTS_A_PROGRAM[event]])

    def _handle(self, handler: Callable[..., None], *arguments: Any) -> None:
        if not getattr(self.local, "paused", False):
            with self.lock, self.paused():
                handler(*arguments)

    def _watching(self, function: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(function)
        def watched(path: Any, *arguments: Any, **options: Any) -> Any:
            self._handle(self._looked_at, path)
            return function(path, *arguments, **options)

        # Libraries such as shutil ask these sets what the function can do.
        for able in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks, os.supports_effective_ids):
            if function in able:
                able.add(watched)
        return watched

    def _report_once(self, names: list[str], name: str, key: str) -> None:
        if key not in self.told:
            self.told.add(key)
            names.append(name)

    def _hash(self, path: str, name: str) -> None:
        """Hashes a file before its first read, and again if someone else has changed it since."""
        now = signature(path)
        if name in self.signatures and (self.signatures[name] == now or name in self.changed):
            return
        self.signatures[name] = now
        if is_env_file(name.rpartition("/")[2]):
            self.names.append(f"file:{name}")  # gradeline hashes it without its secrets
        elif (digest := content_digest(Path(path))) != FOLDER:
            self.files[name] = digest if self.files.get(name, digest) == digest else CHANGED_DURING_RUN

    def _read(self, path: object) -> None:
        if (name := self.name_of(path)) and name not in self.own:
            if name in self.only_looked_at:
                self.only_looked_at.remove(name)
            self._hash(f"{self.root}/{name}", name)

    def _looked_at(self, path: object) -> None:
        """A look at a file counts as a read, because native readers, such as that of pandas, do no more in Python."""
        if (name := self.name_of(path)) and name not in self.own and name not in self.changed:
            if name not in self.signatures:
                self.only_looked_at.add(name)
            self._hash(f"{self.root}/{name}", name)

    def read_natively(self, path: object) -> None:
        self._handle(self._read_whole, path)

    def _read_whole(self, path: object) -> None:
        if name := self.name_of(path):
            self._read(path)
            for folder, _, files in os.walk(f"{self.root}/{name}"):
                self._listed(folder)
                for file in files:
                    self._read(f"{folder}/{file}")

    def _wrote(self, path: object, *, makes_it: bool) -> None:
        if not (name := self.name_of(path)):
            return
        if name.startswith("../") and not self.may_write_outside:
            raise PermissionError("the baseline's code may not write outside its copy")
        if name in self.only_looked_at:
            self.signatures.pop(name, None)  # so that a real read later on still counts
        if makes_it and name not in self.signatures:
            self.own.add(name)
        self.changed.add(name)
        for written in (f"file:{name}", f"listing:{name.rpartition('/')[0] or '.'}"):
            self._report_once(self.written, written, key=f"wrote {written}")

    def _opened(self, path: object, _mode: object, flags: int) -> None:
        replaces_content = bool(flags & (os.O_TRUNC | os.O_EXCL))
        if not (flags & os.O_WRONLY or replaces_content):
            self._read(path)
        if flags & (os.O_WRONLY | os.O_RDWR):
            self._wrote(path, makes_it=replaces_content)

    def _renamed(self, source: object, destination: object, *_: object) -> None:
        self._wrote(source, makes_it=False)
        self._wrote(destination, makes_it=True)

    def _listed(self, path: object) -> None:
        callers = (module for module in _modules_on_stack() if module != __name__)
        if not next(callers, "").startswith(_FINDERS) and (name := self.name_of("." if path is None else path)):
            self._report_once(self.names, f"listing:{name}", key=f"listed {name}")

    def _connected(self, database: Any) -> None:
        """SQLite's own reads and writes cannot be seen, so a database counts as both unless it is opened read-only."""
        path, options = os.fsdecode(database), ""
        if path.startswith("file:"):
            from urllib.parse import unquote, urlsplit

            path, options = unquote(urlsplit(path).path), urlsplit(path).query
        if path in ("", ":memory:"):
            return
        self._read(path)
        if "mode=ro" not in options and "immutable=1" not in options:
            self._wrote(path, makes_it=False)

    def _started(self, command: Any) -> None:
        if any(module in _ASK_THE_MACHINE for module in _modules_on_stack()):
            return
        parts = [command] if isinstance(command, str | bytes | os.PathLike) else list(command)
        whole = [os.fsdecode(part) for part in parts]
        words = [*whole, *(word for part in whole for word in part.split())]  # a shell's command is one argument
        self.unobserved.append(("a program that your code starts", words))
