"""Model providers. `NAME:model` is served by the class `Provider` in the module NAME of this folder."""

from importlib import import_module
from pathlib import Path
from typing import Any

from gradeline.calls.chat import ChatModel
from gradeline.common.errors import GradelineError, unknown


def chat_model(name: str, options: dict[str, Any], *other_kinds: str) -> ChatModel:
    provider, _, model_id = name.partition(":")
    known = [path.stem for path in Path(__file__).parent.glob("[a-z]*.py")]
    if provider not in known:
        raise GradelineError(f"{unknown('provider', provider, [*known, *other_kinds])}; write PROVIDER:NAME")
    if not model_id.strip():
        raise GradelineError(f"'{name}' names no model; write {provider}:NAME")
    model: ChatModel = import_module(f"{__name__}.{provider}").Provider(name, options)
    return model
