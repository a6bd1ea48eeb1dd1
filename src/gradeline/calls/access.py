"""Where a model is served, and with which key."""

import os
from collections.abc import Mapping
from typing import NamedTuple

from gradeline.calls.urls import is_web_address
from gradeline.common.errors import GradelineError, unknown
from gradeline.project.params import APIS, Provider

_URL_VARIABLES = {"anthropic": "ANTHROPIC_BASE_URL", "openai": "OPENAI_BASE_URL", "ollama": "OLLAMA_HOST"}
_KEY_VARIABLES = {"anthropic": "ANTHROPIC_API_KEY", "openai": "OPENAI_API_KEY"}


def key_from(variable: str) -> str:
    key = os.environ.get(variable, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise GradelineError(f"{variable} holds a character that no key has. Set it again.")
    return key


class Access(NamedTuple):
    """An entry of `providers`, or one of the three APIs as its usual variables set it up."""

    provider: str
    entry: Provider

    @classmethod
    def of(cls, provider: str, providers: Mapping[str, Provider], other_kinds: tuple[str, ...] = ()) -> "Access":
        if provider not in providers and provider not in APIS:
            known = {*APIS, *providers, *other_kinds}
            raise GradelineError(f"{unknown('provider', provider, known)}; write PROVIDER:NAME")
        return cls(provider, providers.get(provider) or Provider())

    @property
    def api(self) -> str:
        return self.entry.api or self.provider

    @property
    def url_setting(self) -> str:
        return f"providers.{self.provider}.base_url" if self.entry.base_url else _URL_VARIABLES[self.api]

    @property
    def given_url(self) -> str:
        """Empty where the API's own address is meant."""
        return (self.entry.base_url or os.environ.get(_URL_VARIABLES[self.api], "")).strip().rstrip("/")

    def checked(self, url: str) -> str:
        if not is_web_address(url):
            raise GradelineError(f"{self.url_setting} is not a URL; write it as http://HOST:PORT or https://HOST/PATH")
        return url

    @property
    def key_variable(self) -> str | None:
        """A server that the params name gets no key but the one that they name for it."""
        return self.entry.key_env or (None if self.entry.base_url else _KEY_VARIABLES.get(self.api))

    @property
    def key_setting(self) -> str:
        return self.key_variable or f"providers.{self.provider}.key_env"

    def key(self) -> str:
        """Empty if there is none."""
        key = key_from(self.key_variable) if self.key_variable else ""
        if self.entry.key_env and not key:
            raise GradelineError(
                f"The provider {self.provider} needs a key. Set {self.key_variable}, or put it in .env."
            )
        return key
