"""The APIs. Each module here is named for a value of `api`, and has a `Provider` and perhaps an `Embedder`."""

from collections.abc import Mapping
from functools import partial
from importlib import import_module
from typing import Any

from gradeline.calls.access import Access
from gradeline.calls.chat import ChatModel
from gradeline.calls.embedding import EmbeddingModel
from gradeline.common.errors import GradelineError
from gradeline.project.params import Provider


def _served(kind: str, name: str, providers: Mapping[str, Provider], other_kinds: tuple[str, ...]) -> Any:
    provider, _, model_id = name.partition(":")
    access = Access.of(provider, providers, other_kinds)
    if not model_id.strip():
        raise GradelineError(f"'{name}' names no model; write {provider}:NAME")
    module = import_module(f"{__name__}.{access.api}")
    if not hasattr(module, kind):
        raise GradelineError(f"the API {access.api} has no embeddings; use a model of openai or ollama")
    return partial(getattr(module, kind), access, model_id)


def chat_model(name: str, options: dict[str, Any], providers: Mapping[str, Provider], *other_kinds: str) -> ChatModel:
    """`other_kinds` are what else could stand before the colon, for the message about a misspelling."""
    model: ChatModel = _served("Provider", name, providers, other_kinds)(options)
    return model


def embedding_model(name: str, providers: Mapping[str, Provider]) -> EmbeddingModel:
    model: EmbeddingModel = _served("Embedder", name, providers, ())({})
    return model
