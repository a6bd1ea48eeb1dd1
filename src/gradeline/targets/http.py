"""An HTTP endpoint as a target."""

import json
from collections.abc import Callable
from typing import Any
from urllib.parse import quote

import msgspec

from gradeline.calls import web
from gradeline.calls.local.models import reply_of
from gradeline.calls.model import Body, Model, RejectedError, TransientError
from gradeline.calls.replies import secrets
from gradeline.common.errors import GradelineError
from gradeline.common.hashes import digest
from gradeline.core.rows import Reply
from gradeline.parsing.json_paths import json_path
from gradeline.parsing.templates import PLACEHOLDER
from gradeline.parsing.values import convert

TRIES = 3


class Options(msgspec.Struct):
    request: Any = msgspec.field(default_factory=lambda: {"input": "{{ input }}"})
    answer: str = "$"
    headers: dict[str, str] = {}


def _with_secrets(template: str, escape: Callable[[str], str] = str) -> str:
    def secret(name: str) -> str:
        if not (value := web.key_from(name)):
            raise GradelineError(f"The target needs the variable {name}. Set it, then run the same command.")
        secrets().update((value, escape(value)))
        return escape(value)

    return PLACEHOLDER.sub(lambda found: secret(found[1].removeprefix("env.")), template)


class Endpoint(Model):
    concurrency = (4, 64)
    advice = "Start it, or mend generate.model."

    def __init__(self, url: str, options: dict[str, Any]) -> None:
        self.url, self.options = url, convert(options, Options, "option")
        self.name = self.endpoint = web.without_secrets(url)
        self.origin = digest(url, self.options.answer, sorted(self.options.headers.items()))
        self.find_answer = json_path(self.options.answer)
        for text in (url, *self.options.headers.values()):
            if stray := next((name for name in PLACEHOLDER.findall(text) if not name.startswith("env.")), None):
                raise ValueError(f"the URL and headers take only {{{{ env.NAME }}}}, not '{stray}'")
            if "${" in text:
                raise ValueError("write a secret as {{ env.NAME }}: DVC claims the form with a dollar sign")

    def connect(self) -> None:
        headers = {name: _with_secrets(value) for name, value in self.options.headers.items()}
        self.poster = web.Poster(_with_secrets(self.url, lambda value: quote(value, safe="")), headers)

    def send(self, body: Body) -> Reply:
        # The endpoint is what is being tested: its crash or time-out on one input is that case's error.
        try:
            response = self.poster.post(body["request"])
        except web.NoAnswerError as error:
            raise RejectedError(str(error)) from None
        status = response.status_code
        if not 200 <= status < 300:
            failure = web.failure(status, response.headers, response.content, self.name, "generate.options.headers")
            raise (
                RejectedError(str(failure), TRIES) if status == 500 and isinstance(failure, TransientError) else failure
            )
        try:
            found = self.find_answer(json.loads(response.content))
        except ValueError:
            raise RejectedError(f"the reply is not JSON: {response.text[:80]!r}", TRIES) from None
        if not found:
            raise RejectedError(f"the reply has nothing at {self.options.answer}: {response.text[:200]}")
        return reply_of(found[0])
