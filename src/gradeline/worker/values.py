"""Turning what a hook returned, or raised, into JSON or text."""

import json
from collections.abc import AsyncIterator, Awaitable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from gradeline.common.errors import TIME_OUT_MARK

_SHOWN_AS_TEXT = ("datetime", "decimal", "fractions", "pathlib", "uuid")
_OWN_FOLDER = str(Path(__file__).parent)


def timed_out(seconds: float) -> str:
    return f"timed out after {seconds:g} s {TIME_OUT_MARK}"


@cache
def event_loop() -> Any:
    """One for all calls, since a hook's async clients are tied to the loop that first ran them."""
    import asyncio

    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    return loop


async def awaited(value: Any) -> Any:
    if isinstance(value, Awaitable):
        value = await value
    return iter([piece async for piece in value]) if isinstance(value, AsyncIterator) else value


def gathered(value: Any) -> Any:
    """Waits for an awaitable, and joins the pieces of a generator of text."""
    if isinstance(value, Awaitable | AsyncIterator):
        value = event_loop().run_until_complete(awaited(value))
    if not isinstance(value, Iterator):
        return value
    pieces = [piece for piece in value if piece is not None]  # a stream's last chunk often has no text
    if not all(isinstance(piece, str) for piece in pieces):
        raise TypeError("the hook's generator must yield text")
    return "".join(pieces)


def as_json(value: Any) -> str:
    return json.dumps(value, default=_plain)


def _plain(value: Any) -> Any:
    kind = type(value)
    if hasattr(kind, "model_dump"):  # pydantic
        return value.model_dump(mode="json")
    if hasattr(kind, "__dataclass_fields__"):
        import dataclasses

        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if hasattr(kind, "tolist"):  # numpy's scalars and arrays
        return value.tolist()
    if hasattr(kind, "_member_map_"):  # an enum
        return value.value
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, set | frozenset):
        return sorted(value)
    if kind.__module__.partition(".")[0] in _SHOWN_AS_TEXT:
        return str(value)
    raise TypeError(f"the hook returned a {kind.__name__}, which JSON cannot hold")


def describe(error: BaseException) -> str:
    """The error, and the last line of Python that it came through."""
    place, trace = "", error.__traceback__
    while trace:
        file = trace.tb_frame.f_code.co_filename
        if file.endswith(".py") and not file.startswith(_OWN_FOLDER):
            place = f" ({Path(file).name}:{trace.tb_lineno})"
        trace = trace.tb_next
    return f"{type(error).__name__}: {error}{place}"


def status_code(error: BaseException) -> int | None:
    """As the providers' SDKs, httpx and requests give it."""
    code = getattr(error, "status_code", None) or getattr(getattr(error, "response", None), "status_code", None)
    return code if isinstance(code, int) else None


def takes_option(hook: Any, name: str) -> bool:
    import inspect

    parameters = inspect.signature(hook).parameters.values()
    return any(parameter.name == name or parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)
