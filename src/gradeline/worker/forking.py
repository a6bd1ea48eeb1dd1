"""Making workers by forking a process that has loaded the hook, which is far quicker than loading it again."""

import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from typing import Any

# Their native threads do not survive a fork, and a fork that waits for them hangs.
_UNSAFE_WITH_THREADS = ("torch", "tensorflow", "jax", "faiss", "sklearn", "onnxruntime", "polars", "grpc", "tokenizers")
# HTTP clients keep idle connections in these, and open new ones when this method has closed them.
# A library's name stands here without the digits at its end.
_CONNECTION_POOLS = {("httpcore", "ConnectionPool"): "close", ("urllib", "PoolManager"): "clear"}


def open_descriptors() -> set[int]:
    if sys.platform != "linux":
        return set()
    names = os.listdir("/proc/self/fd")  # noqa: PTH208
    return {int(name) for name in names if os.path.exists(f"/proc/self/fd/{name}")}  # noqa: PTH110 (less the listing's own)


def is_safe(own_descriptors: set[int]) -> bool:
    """Whether the hook has started no thread, and holds open nothing that forks would then share."""
    import fcntl

    threading = sys.modules.get("threading")
    if threading and threading.active_count() > 1:
        return False
    has_native_threads = len(os.listdir("/proc/self/task")) > 1  # noqa: PTH208
    if has_native_threads and any(name in sys.modules for name in _UNSAFE_WITH_THREADS):
        return False
    # A log that is open for appending can be shared.
    return all(fcntl.fcntl(number, fcntl.F_GETFL) & os.O_APPEND for number in open_descriptors() - own_descriptors)


class LiveObjects:
    """The open files, random number generators and pools of connections that the hook holds."""

    def __init__(self) -> None:
        self.files: list[Any] = []
        self.generators: list[Any] = []
        self.pool_closers: list[Callable[[], None]] = []

    def find_new(self) -> None:
        """Looks through what has been made since the collector was last frozen, and freezes that too."""
        random, numpy = sys.modules.get("random"), sys.modules.get("numpy.random")
        generator_types: tuple[type, ...] = ()
        if random:
            generator_types += (random.Random,)
        if numpy:
            generator_types += (numpy.BitGenerator,)
        by_type: dict[type, list[Any]] = {}
        for item in gc.get_objects():
            by_type.setdefault(type(item), []).append(item)
        for kind, items in by_type.items():
            library = str(kind.__module__).partition(".")[0].rstrip("0123456789") if "Pool" in kind.__name__ else ""
            if kind in (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom):
                self.files += items
            elif issubclass(kind, generator_types):
                self.generators += items
            elif method := _CONNECTION_POOLS.get((library, kind.__name__)):
                self.pool_closers += [getattr(item, method) for item in items]
        del by_type
        gc.freeze()  # the collector would otherwise also touch, and so copy, every page in every fork

    def flush(self) -> None:
        for file in self.files:
            with suppress(OSError, ValueError):
                file.flush()

    def close_idle_connections(self) -> None:
        for close in self.pool_closers:
            close()

    def reseed(self) -> None:
        """Seeds each generator afresh, or every worker would draw the same numbers and repeat the same samples."""
        for generator in self.generators:
            if hasattr(generator, "seed"):
                generator.seed()
            else:
                generator.state = type(generator)().state

    def finish(self) -> None:
        """Does what a hook may rely on at a process's end. The rest of Python's way out is slow in a large process."""
        atexit._run_exitfuncs()
        self.find_new()
        self.flush()


def fork_on_request(
    control_socket: int, unobserved: Callable[[], AbstractContextManager[None]]
) -> tuple[list[int], int]:
    """Forks each time that descriptors arrive. It returns only in a fork, with them and with the fork's number."""
    import socket

    control, forks = socket.socket(fileno=control_socket), 0
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # so that ended forks need no waiting for
    while descriptors := socket.recv_fds(control, 1, 3)[1]:
        with unobserved():
            is_fork = os.fork() == 0
        if is_fork:
            control.close()
            os.setsid()
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            for descriptor in descriptors:
                os.set_inheritable(descriptor, False)
            return descriptors, forks
        forks += 1
        for descriptor in descriptors:
            os.close(descriptor)
    os._exit(0)  # its forks do what the hook registered for the end
