"""The one redaction: everything that a call gives passes through here before it is cut, stored or shown."""

import json
import os
import threading
from collections.abc import Collection, Mapping
from typing import Any
from urllib.parse import quote, quote_plus

from gradeline.common.wording import cut
from gradeline.project.variables import secrets_in

MARK = "[secret]"
# Short stand-in keys such as "not-needed" are words that an answer may hold.
SHORTEST_IN_OUTPUTS, SHORTEST_IN_ERRORS = 16, 6
LONGEST_ERROR = 600


def _spellings(value: str) -> set[str]:
    """A value as it is, and as a URL, JSON or Python would write it."""
    in_urls = {quote(value, safe=safe, errors="replace") for safe in ("", "/")} | {quote_plus(value, errors="replace")}
    return {value, json.dumps(value)[1:-1], repr(value)[1:-1], *in_urls}


class Secrets:
    def __init__(self, not_secret: Collection[str] = ()) -> None:
        self.not_secret = not_secret
        self._names: dict[str, str] = {}  # the variable of each spelling, longest spelling first
        self._in_outputs: dict[str, str] = {}
        self._lock = threading.Lock()
        self.learn(os.environ)

    def learn(self, variables: Mapping[str, str]) -> None:
        """Takes in the secrets among some variables, going by their names."""
        for name, value in variables.items():
            for secret in secrets_in(name, value):
                self.add(name, secret)

    def add(self, name: str, value: str, *, errors_only: bool = False) -> None:
        if name in self.not_secret or len(value) < SHORTEST_IN_ERRORS:
            return
        spellings = dict.fromkeys(_spellings(value), name)
        with self._lock:  # workers' listeners add to these while the main thread reads them
            self._names = _longest_first(spellings | self._names)
            if len(value) >= SHORTEST_IN_OUTPUTS and not errors_only:
                self._in_outputs = _longest_first(spellings | self._in_outputs)

    def in_text(self, text: str) -> list[str]:
        """The variables whose values stand in a text."""
        return sorted({name for spelling, name in self._in_outputs.items() if spelling in text})

    def redact(self, value: Any) -> Any:
        """Takes secrets out of every text in a JSON value."""
        if isinstance(value, str):
            return _replace(value, self._in_outputs)
        if isinstance(value, dict):
            return {self.redact(key): self.redact(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.redact(item) for item in value]
        return value

    def redact_error(self, error: object) -> str:
        """Takes secrets out of a message, and only then cuts it, since half a key cannot be recognised."""
        return cut(_replace(str(error), self._names), LONGEST_ERROR)


def _longest_first(names: dict[str, str]) -> dict[str, str]:
    return dict(sorted(names.items(), key=lambda item: (-len(item[0]), item[0])))


def _replace(text: str, spellings: Collection[str]) -> str:
    for spelling in spellings:
        text = text.replace(spelling, MARK)
    return text.encode(errors="replace").decode()  # half a character cannot be stored
