"""The process in which a Python hook runs: `python -P worker.py FILE FUNCTION ROOT...`.

It imports nothing of gradeline, so it starts quickly. Messages are pickles between this process and its parent.
"""

import importlib.util
import json
import os
import pickle
import signal
import sys
import time
from collections.abc import Awaitable, Callable
from functools import cache
from pathlib import Path
from typing import Any


def load(file: Path, function: str, root: Path) -> Callable[..., Any]:
    name = ".".join(file.relative_to(root).with_suffix("").parts)
    if name in sys.modules or name in sys.stdlib_module_names:
        name = f"hook_{name}"
    spec = importlib.util.spec_from_file_location(name, file)
    if not (spec and spec.loader):
        raise ImportError("it is not a Python file")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    hook: Callable[..., Any] = getattr(module, function)
    return hook


def distrust_bytecode() -> None:
    """Python believes a .pyc whose source has the same size and second, which a quick edit can have."""
    from importlib.machinery import SourceFileLoader

    cached = SourceFileLoader.get_code

    def get_code(loader: SourceFileLoader, name: str) -> Any:
        if loader.path.startswith((sys.prefix, sys.base_prefix)) or "-packages" in loader.path:
            return cached(loader, name)
        return loader.source_to_code(loader.get_data(loader.path), loader.path)

    SourceFileLoader.get_code = get_code  # type: ignore[method-assign,assignment]


@cache
def event_loop() -> Any:
    """One for all calls, since a hook's async clients are tied to the loop that first ran them."""
    import asyncio

    return asyncio.new_event_loop()


def describe(error: BaseException) -> str:
    import traceback

    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename.endswith(".py")][1:]
    where = f" ({Path(frames[-1].filename).name}:{frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}{where}"


def to_json(value: Any) -> Any:
    if hasattr(value, "tolist"):  # numpy's scalars and arrays
        return value.tolist()
    if isinstance(value, set | frozenset):
        return sorted(value)
    if type(value).__module__.partition(".")[0] in ("datetime", "decimal", "fractions", "pathlib", "uuid"):
        return str(value)
    raise TypeError(f"the hook returned a {type(value).__name__}, which JSON cannot hold")


def main() -> None:
    file, function, *roots = sys.argv[1:]
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a hook prints must not mix with its answers
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.path[:0] = roots
    distrust_bytecode()

    def answer(*message: object) -> None:
        pickle.dump(message, answers)
        answers.flush()

    try:
        hook = load(Path(file), function, Path(roots[0]))
    except BaseException as error:
        answer(False, describe(error), 0)
        return
    answer(True, "null", 0)
    while requests.peek(1):
        arguments, options = pickle.load(requests)
        started = time.monotonic()
        try:
            value = hook(*arguments, **options)
            if isinstance(value, Awaitable):
                value = event_loop().run_until_complete(value)
            ms = round(1000 * (time.monotonic() - started))
            answer(True, json.dumps(value, default=to_json), ms)
        except BaseException as error:
            answer(False, describe(error), 0)


if __name__ == "__main__":
    main()
