"""The APIs. Each module here has a class `Provider`, and its name is a value of `api` in the params."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

from gradeline.calls.access import Access
from gradeline.calls.chat import ChatModel
from gradeline.common.errors import GradelineError
from gradeline.project.params import Provider


def chat_model(name: str, options: dict[str, Any], providers: Mapping[str, Provider], *other_kinds: str) -> ChatModel:
    """`other_kinds` are what else could stand before the colon, for the message about a misspelling."""
    provider, _, model_id = name.partition(":")
    access = Access.of(provider, providers, other_kinds)
    if not model_id.strip():
        raise GradelineError(f"'{name}' names no model; write {provider}:NAME")
    model: ChatModel = import_module(f"{__name__}.{access.api}").Provider(access, model_id, options)
    return model
