"""The system under test. A new kind of target is a module here, and a line in `KINDS`."""

from collections.abc import Callable

from gradeline.calls.caller import Caller
from gradeline.targets.base import Target
from gradeline.targets.chat import ChatTarget
from gradeline.targets.command import CommandTarget
from gradeline.targets.http import HttpTarget
from gradeline.targets.python import PythonTarget
from gradeline.targets.stored import StoredTarget

__all__ = ["Target", "make_target"]

# By what stands before the colon in `generate.model`. Anything else names a model's provider.
KINDS: dict[str, Callable[[Caller], Target]] = {
    "stored": StoredTarget,
    "python": PythonTarget,
    "command": CommandTarget,
    "http": HttpTarget,
    "https": HttpTarget,
}


def make_target(caller: Caller) -> Target:
    """Makes the target that the params name."""
    params = caller.project.params.generate
    kind = params.model.partition(":")[0]
    if kind not in KINDS:
        return ChatTarget(caller, other_kinds=list(KINDS))
    if params.tools:
        raise ValueError("tools go with a model; other targets bring their own")
    return KINDS[kind](caller)
