"""A team's own HTTP endpoint, as something that the call path can call."""

import os
from collections.abc import Callable, Collection, Iterator
from urllib.parse import parse_qsl, quote, urlsplit

from gradeline.calls.access import key_from
from gradeline.calls.endpoint_replies import AnswerReader
from gradeline.calls.errors import NoAnswerError, RejectedError, TransientError
from gradeline.calls.model import Call, Model
from gradeline.calls.own_code.context import OwnCode
from gradeline.calls.replies import reply_from_own_code
from gradeline.calls.secrets import Secrets
from gradeline.calls.statuses import failure
from gradeline.calls.urls import without_credentials
from gradeline.common.errors import GradelineError
from gradeline.common.hashes import digest
from gradeline.core.reply import Reply
from gradeline.core.row import FORMAT
from gradeline.parsing.templates import PLACEHOLDER
from gradeline.project.variables import has_secret_name, without_secrets

TRIES_ON_500 = 3
CREDENTIAL_HEADERS = ("authorization", "proxy-authorization", "cookie")


def _variables_in(template: str) -> list[str]:
    return [name.removeprefix("env.") for name in PLACEHOLDER.findall(template)]


def _fill(template: str, escape: Callable[[str], str] = str) -> str:
    def value_of(name: str) -> str:
        if not (value := key_from(name)):
            raise GradelineError(f"The target needs the variable {name}. Set it, then run the same command.")
        return escape(value)

    return PLACEHOLDER.sub(lambda found: value_of(found[1].removeprefix("env.")), template)


class Endpoint(Model):
    is_own_code = True
    concurrency = (1, 64)
    advice = "Start it, or correct generate.model."
    _own_code: OwnCode | None = None
    _read_set: str | None = None

    def __init__(self, url: str, headers: dict[str, str], answer: str, not_secret: Collection[str]) -> None:
        self.url, self.headers = url, headers
        for template in (url, *headers.values()):
            _validate(template)
        self.name = self.endpoint = without_credentials(url)
        self.reader = AnswerReader(answer)
        self.variables = [name for template in (url, *headers.values()) for name in _variables_in(template)]
        self.credentials = set(self._credentials()) - set(not_secret)
        settings = {
            name: without_secrets(name, os.environ.get(name), not_secret)
            for name in self.variables
            if name not in self.credentials
        }
        # The format is in it because format 1 kept only a part of what an endpoint returned.
        self.origin = digest(FORMAT, url, answer, sorted(headers.items()), settings)
        self.endpoint_hash = digest(self.endpoint, settings)[:12]

    def depend_on_repository(self, own_code: OwnCode) -> None:
        """For an endpoint of which nothing says when it changes. It may well serve this repository's code."""
        self._own_code, self.tracker = own_code, own_code.tracker

    def _credentials(self) -> Iterator[str]:
        """The variables that stand where a secret goes, whatever they are called."""
        parts = urlsplit(self.url)
        yield from _variables_in(parts.netloc.rpartition("@")[0])
        for name, template in [*parse_qsl(parts.query), *self.headers.items()]:
            if has_secret_name(name) or name.lower() in CREDENTIAL_HEADERS:
                yield from _variables_in(template)

    def connect(self, secrets: Secrets) -> None:
        from gradeline.calls.network import Poster

        for name in self.variables:
            secrets.add(name, key_from(name), errors_only=name not in self.credentials)
        if own_code := self._own_code:
            self._read_set = own_code.tracker.record("", own_code.unobserved_inputs("an endpoint"))
        headers = {name: _fill(value) for name, value in self.headers.items()}
        self.poster = Poster(_fill(self.url, lambda value: quote(value, safe="")), headers)

    def send(self, call: Call) -> Reply:
        # The endpoint is what is being tested: its crash or time-out on one input is that case's error.
        try:
            response = self.poster.post(call.body_to_send()["request"])
        except NoAnswerError as error:
            raise RejectedError(str(error)) from None
        if self._own_code:
            self._own_code.require_unchanged()
        if not 200 <= response.status < 300:
            meaning = failure(response, self.name, "generate.options.headers")
            if response.status == 500 and isinstance(meaning, TransientError):
                raise RejectedError(str(meaning), TRIES_ON_500)
            raise meaning
        reply = reply_from_own_code(self.reader.read(response.content, response.headers.get("content-type", "")))
        reply.read_set = self._read_set
        return reply


def _validate(template: str) -> None:
    for name in PLACEHOLDER.findall(template):
        if not name.startswith("env."):
            raise ValueError(f"the URL and headers take only {{{{ env.NAME }}}}, not '{name}'")
    if "${" in template:
        raise ValueError("write a secret as {{ env.NAME }}: DVC claims the form with a dollar sign")
