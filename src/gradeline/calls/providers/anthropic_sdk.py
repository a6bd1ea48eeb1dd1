"""The official SDK's client, on the connections that every provider uses. Importing this takes about a second."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager

import anthropic
import httpx2

from gradeline.calls.access import Access
from gradeline.calls.errors import FaultError, RejectedError, TransientError
from gradeline.calls.model import Body
from gradeline.calls.network import Network, Response
from gradeline.calls.statuses import failure
from gradeline.common.errors import GradelineError

NO_KEY = "none"  # given no key, the SDK would look for the team's own and send it to this server
EXTRA_HEADERS = "ANTHROPIC_CUSTOM_HEADERS"


class _Transport(httpx2.BaseTransport):
    def __init__(self) -> None:
        self.network = Network()

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        url = request.url.copy_with(userinfo=b"") if request.url.userinfo else request.url
        response = self.network.request(request.method, str(url), dict(request.headers.items()), request.read())
        # The content is unpacked already.
        headers = [(name, value) for name, value in response.headers.items() if name.lower() != "content-encoding"]
        return httpx2.Response(response.status, headers=headers, content=response.content)


@contextmanager
def _without_variable(name: str, *, hide: bool) -> Iterator[None]:
    value = os.environ.pop(name, None) if hide else None
    try:
        yield
    finally:
        if value is not None:
            os.environ[name] = value


class Client:
    def __init__(self, access: Access, name: str) -> None:
        self.name, self.key_setting = name, access.key_setting
        key = access.key() or (None if access.key_variable else NO_KEY)
        transport = _Transport()
        http = httpx2.Client(transport=transport, trust_env=False)
        try:
            with _without_variable(EXTRA_HEADERS, hide=bool(access.entry.base_url)):
                # With no URL given the SDK chooses, since its profile may name one.
                self.sdk = anthropic.Anthropic(
                    api_key=key,
                    base_url=access.given_url or None,
                    max_retries=0,
                    timeout=transport.network.timeout,
                    http_client=http,
                )
        except anthropic.AnthropicError as error:
            raise GradelineError(f"{name} has no usable credentials ({error}). Set {self.key_setting}.") from None
        if not (self.sdk.api_key or self.sdk.auth_token or self.sdk.credentials):
            raise GradelineError(f"{name} needs a key. Set {self.key_setting}, or put it in .env.")

    def create_message(self, body: Body) -> Response:
        """The answer is taken raw, because the SDK's own parsing is slow and accepts anything as a message."""
        with self.translated_errors():
            response = self.sdk.post("/v1/messages", body=body, cast_to=httpx2.Response)
        return Response(response.status_code, response.headers, response.content)

    @contextmanager
    def translated_errors(self, *, if_not_found: Exception | None = None) -> Iterator[None]:
        try:
            yield
        except anthropic.APIStatusError as error:
            if if_not_found and error.status_code == 404:
                raise if_not_found from None
            response = Response(error.status_code, error.response.headers, error.response.content)
            raise failure(response, self.name, self.key_setting) from None
        except anthropic.APIConnectionError as error:
            if isinstance(error.__cause__, TransientError | RejectedError | GradelineError):  # the transport's
                raise error.__cause__ from None
            raise TransientError(str(error)) from None
        except json.JSONDecodeError as error:
            raise FaultError(f"not a reply of the API: {error}") from None
        except anthropic.AnthropicError as error:
            raise GradelineError(f"{self.name}: {error}") from None
