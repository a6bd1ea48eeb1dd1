"""Loads a hook, and then answers calls of it or makes forks that do."""

import os
import pickle
import sys
import time
from collections.abc import Callable
from importlib.machinery import SourceFileLoader
from pathlib import Path
from typing import IO, Any

from gradeline.worker import forking, values
from gradeline.worker.loading import load_module
from gradeline.worker.messages import Request, Response, Start
from gradeline.worker.observer import Observer, is_installed

_COROUTINE_FLAGS = 0x80 | 0x200  # inspect.CO_COROUTINE and CO_ASYNC_GENERATOR; inspect itself is slow to import


def _import_path(start: Start) -> list[str]:
    """An editable install puts a folder of the real checkout on the path. A copy must import its own."""
    in_use, *checkouts = map(Path, start.repositories)
    in_copy = {
        entry: str(in_use / Path(entry).relative_to(checkout))
        for entry in sys.path
        for checkout in checkouts
        if Path(entry).is_relative_to(checkout)
        and not (is_installed(f"{entry}{os.sep}") or Path(entry).is_relative_to(sys.prefix))
    }
    # An experiment may still need what git ignores there. Old code must not even look.
    others = [entry for entry in sys.path if not (start.is_old_copy and entry in in_copy)]
    return [*start.import_roots, *in_copy.values(), *others]


def _distrust_bytecode() -> None:
    """Python believes a .pyc whose source has the same size and second, which a quick edit can have."""
    cached = SourceFileLoader.get_code

    def get_code(loader: SourceFileLoader, name: str) -> Any:
        if is_installed(loader.path):
            return cached(loader, name)
        return loader.source_to_code(loader.get_data(loader.path), loader.path)

    SourceFileLoader.get_code = get_code  # type: ignore[method-assign,assignment]


def _is_async(hook: Any) -> bool:
    function = getattr(hook, "func", hook)  # inside a functools.partial
    code = getattr(function, "__code__", None) or getattr(type(function).__call__, "__code__", None)
    return bool(code and code.co_flags & _COROUTINE_FLAGS)


class Server:
    """Answers the requests on one pair of pipes."""

    hook: Callable[..., Any]

    def __init__(self, requests: IO[bytes], responses: IO[bytes], start: Start) -> None:
        self.requests, self.responses = requests, responses
        self.control_socket = start.control_socket
        self.own_descriptors = forking.open_descriptors()
        self.objects = forking.LiveObjects()
        self.observer = Observer(start.repositories, may_write_outside=not start.is_old_copy)
        self.is_fork = False

    def can_fork(self) -> bool:
        if self.control_socket is None:
            return False
        self.objects.find_new()
        self.objects.close_idle_connections()
        return forking.is_safe(self.own_descriptors)

    def make_forks(self, *, reseed_first: bool) -> None:
        """Returns only in a fork, which then has pipes of its own."""
        assert self.control_socket is not None
        self.objects.flush()
        descriptors, number = forking.fork_on_request(self.control_socket, self.observer.paused)
        self.requests.close()
        self.responses.close()
        self.requests, self.responses = os.fdopen(descriptors[0], "rb"), os.fdopen(descriptors[1], "wb")
        self.control_socket = descriptors[2] if len(descriptors) > 2 else None
        self.own_descriptors = {0, 1, 2, *descriptors}
        self.is_fork = True
        if number or reseed_first:
            self.objects.reseed()
        self.respond(0, is_async=_is_async(self.hook))

    def respond(self, number: int, **fields: Any) -> None:
        pickle.dump(Response(number, self.observer.take_news(), pid=os.getpid(), **fields), self.responses)
        self.responses.flush()

    def next_request(self) -> Any:
        try:
            return pickle.load(self.requests)
        except EOFError:
            return None

    def serve(self) -> None:
        if _is_async(self.hook):
            self._serve_async()
            return
        while request := self.next_request():
            if isinstance(request, Request):
                self._answer_sync(request)
                continue
            can_fork = self.can_fork()
            self.respond(request.number, can_fork=can_fork)
            if can_fork:
                self.make_forks(reseed_first=False)

    def _call_hook(self, request: Request) -> Any:
        if "max_tokens" in request.options and not values.takes_option(self.hook, "max_tokens"):
            del request.options["max_tokens"]  # a new suite has it among its options, for models
        return self.hook(*request.arguments, **request.options)

    def _answer_sync(self, request: Request) -> None:
        started = _Clock()
        try:
            value = values.as_json(values.gathered(self._call_hook(request)))
        except BaseException as error:
            self._fail(request, error, started)
        else:
            self.respond(request.number, value=value, **started.elapsed())

    def _fail(self, request: Request, error: BaseException, started: "_Clock") -> None:
        is_spent = isinstance(error, MemoryError)  # what filled the memory may still be held
        cause, status_code = values.describe(error), values.status_code(error)
        self.respond(request.number, error=cause, status_code=status_code, is_spent=is_spent, **started.elapsed())

    def _serve_async(self) -> None:
        import asyncio
        import threading

        loop = values.event_loop()

        def listen() -> None:
            while request := self.next_request():
                asyncio.run_coroutine_threadsafe(self._answer(request), loop)
            loop.call_soon_threadsafe(loop.stop)

        threading.Thread(target=listen, daemon=True).start()
        loop.run_forever()

    async def _answer(self, request: Request) -> None:
        import asyncio

        started = _Clock()
        try:
            async with asyncio.timeout(request.timeout) as limit:
                value = await values.awaited(self._call_hook(request))
            text = values.as_json(values.gathered(value))
        except BaseException as error:
            if limit.expired():
                self.respond(request.number, error=values.timed_out(request.timeout), **started.elapsed())
            else:
                self._fail(request, error, started)
        else:
            self.respond(request.number, value=text, **started.elapsed())


class _Clock:
    def __init__(self) -> None:
        self.wall, self.cpu = time.monotonic(), time.process_time()

    def elapsed(self) -> dict[str, int]:
        wall, cpu = time.monotonic() - self.wall, time.process_time() - self.cpu
        return {"ms": round(1000 * wall), "cpu_ms": round(1000 * cpu)}


def main() -> None:
    requests, responses = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a hook prints must not mix with its answers
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    start: Start = pickle.load(requests)
    sys.path[:] = _import_path(start)
    _distrust_bytecode()
    server = Server(requests, responses, start)
    try:
        server.hook = getattr(load_module(Path(start.file), Path(start.import_roots[0])), start.function)
    except BaseException as error:
        server.respond(0, error=values.describe(error))
        return
    can_fork = server.can_fork()
    server.respond(0, is_async=_is_async(server.hook), can_fork=can_fork)
    if can_fork:
        server.make_forks(reseed_first=start.reseed)
    elif start.reseed:
        server.objects.find_new()
        server.objects.reseed()
    server.serve()
    if server.is_fork:
        server.objects.finish()
        os._exit(0)
