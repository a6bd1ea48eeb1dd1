"""HTTP, and what each kind of answer means for a call."""

import json
import os
import threading
from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import urlsplit

from gradeline.calls import settings
from gradeline.calls.model import RejectedError, TransientError
from gradeline.common.errors import TIME_OUT_MARK, GradelineError
from gradeline.core.reply import Reply

CONNECT_SECONDS = 10
_BILLING = ("spend_limit", "insufficient_quota", "billing")


def without_credentials(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}".rstrip("/")


def key_from(variable: str) -> str:
    key = os.environ.get(variable, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise GradelineError(f"{variable} holds a character that no key has. Set it again.")
    return key


def one_line(text: bytes | str) -> str:
    """A reply for an error message. It is left whole, since it may be cut only after secrets are taken out."""
    return " ".join((text.decode(errors="replace") if isinstance(text, bytes) else text).split())


def _explanation(content: bytes) -> tuple[str, str]:
    """An error's message and its code."""
    try:
        error = json.loads(content)["error"]
        if isinstance(error, str):
            return error, ""
        return str(error["message"]), str((error.get("details") or {}).get("error_code") or error.get("code"))
    except (ValueError, LookupError, TypeError, AttributeError):
        return content.decode(errors="replace"), ""


def _retry_after(headers: Mapping[str, str]) -> float | None:
    from email.utils import parsedate_to_datetime
    from time import time

    text = headers.get("retry-after", "")
    try:
        if "retry-after-ms" in headers:
            return float(headers["retry-after-ms"]) / 1000
        return float(text) if text[:1].isdigit() else parsedate_to_datetime(text).timestamp() - time()
    except ValueError:
        return None


def failure(status: int, headers: Mapping[str, str], content: bytes, name: str, key_variable: str) -> Exception:
    """Says what an HTTP error means: stop the run, try again later, or give up on this one call."""
    message, code = _explanation(content)
    cause = f"HTTP {status}: {one_line(message)}"
    if status == 402 or any(word in code for word in _BILLING):
        return GradelineError(f"{name} is out of credit. Raise the limit at the provider, then run again. ({cause})")
    if status in (401, 403):
        return GradelineError(f"{name} refused the credentials. Check {key_variable}. ({cause})")
    if status in (404, 405) or status < 400:
        return GradelineError(f"{name} was not found. Check its name and the server's address. ({cause})")
    if status in (408, 409, 429) or status >= 500:
        return TransientError(cause, _retry_after(headers))
    return RejectedError(cause)


def parse(content: bytes, read: Callable[[Any], Reply]) -> Reply:
    """A 200 that is not the API's own, such as a proxy's page, is a failure of transport."""
    try:
        return read(json.loads(content))
    except (ValueError, LookupError, TypeError, AttributeError):
        raise TransientError(f"not a reply of the API: {one_line(content)}") from None


class Poster:
    """Posts JSON to one URL, on a connection for each thread. Redirects could carry a key elsewhere: none is taken."""

    def __init__(self, url: str, headers: dict[str, str]) -> None:
        import requests

        self.local = threading.local()
        self.timeout = settings.timeout()
        try:
            # Read once: requests would scan the environment for proxies again on every call.
            with requests.Session() as session:
                self.request = session.prepare_request(requests.Request("POST", url, headers))
                self.network = session.merge_environment_settings(url, {}, None, None, None)
        except (requests.RequestException, UnicodeError) as error:
            raise GradelineError(f"Cannot call {without_credentials(url)}: {type(error).__name__}.") from None

    def post(self, body: object) -> Any:
        import requests
        from urllib3.exceptions import ConnectTimeoutError, MaxRetryError

        if not hasattr(self.local, "session"):
            self.local.session = requests.Session()
        request = self.request.copy()
        request.prepare_body(None, None, json=body)
        timeout = (CONNECT_SECONDS, self.timeout)
        try:
            return self.local.session.send(request, timeout=timeout, allow_redirects=False, **self.network)
        except requests.ReadTimeout:
            raise NoAnswerError(f"no answer within {self.timeout:g} s {TIME_OUT_MARK}") from None
        except requests.RequestException as error:
            never_connected = bool(error.args) and isinstance(error.args[0], MaxRetryError | ConnectTimeoutError)
            raise TransientError(f"connection failed: {type(error).__name__}", unreachable=never_connected) from None

    def ask(self, body: object, read: Callable[[Any], Reply], name: str, key_variable: str) -> Reply:
        response = self.post(body)
        if response.status_code != 200:
            raise failure(response.status_code, response.headers, response.content, name, key_variable)
        return parse(response.content, read)


class NoAnswerError(TransientError):
    pass


def name_in(answer: Any, field: str) -> str | None:
    """A field of a provider's answer that some servers leave out or leave empty."""
    return str(answer[field])[:200] if answer.get(field) else None
