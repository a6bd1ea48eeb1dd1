"""The hook that runs a model's tools. They share a process, as they would in the application."""

import inspect
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from gradeline.worker import values
from gradeline.worker.loading import load_module

_module = cache(load_module)


def run(file: str, root: str, function: str, state: Any, arguments: dict[str, Any]) -> dict[str, Any]:
    """Gives the state, with the tool's `result` or the exception that it `raised`; or else why it did not run."""
    try:
        tool: Callable[..., Any] = getattr(_module(Path(file), Path(root)), function)
        signature = inspect.signature(tool)
    except Exception as error:
        return {"not_loaded": values.describe(error)}
    try:
        signature.bind(state, **arguments)
    except TypeError as error:
        return {"bad_arguments": str(error)}
    try:
        return {"result": values.gathered(tool(state, **arguments)), "state": state}
    except (ImportError, MemoryError):
        raise  # these say nothing of the call, and a model could not do anything about them
    except Exception as error:
        return {"raised": f"{type(error).__name__}: {error}", "state": state}
