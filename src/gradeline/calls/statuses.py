"""What a server's answer means for a call: go on, try again later, give up on this call, or stop the run."""

import json
import re
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from gradeline.calls.errors import (
    BadInputError,
    FaultError,
    ForbiddenError,
    RateLimitError,
    RejectedError,
    TransientError,
)
from gradeline.common.errors import GradelineError
from gradeline.common.wording import one_line
from gradeline.core.reply import Reply

if TYPE_CHECKING:
    from gradeline.calls.network import Response

_NO_CREDIT_CODE = re.compile(r"spend_limit|insufficient_quota|billing|budget_exceeded")
# Only in a 400. A passing rate limit may speak of quotas and billing too.
_NO_CREDIT_WORDS = re.compile(r"credit balance|(spend(ing)?|usage) limit|budget has been exceeded", re.IGNORECASE)
_BAD_KEY_WORDS = re.compile(r"api key (not valid|expired)|pass a valid api key", re.IGNORECASE)  # Gemini's 400
_BAD_INPUT_WORDS = re.compile(
    r"too long|request too large|context.?(length|size|window)|moderation|flagged|guardrail|content.?(filter|policy)",
    re.IGNORECASE,
)
_RETRY_DELAY = re.compile(rb'"retryDelay"\s*:\s*"(\d+(?:\.\d+)?)s"')  # Gemini's, in place of a header
_REFUSALS = (409, 503, 529)
_GATEWAY_TIME_OUTS = (408, 504, 524)  # the model may have finished, and been billed


class Explanation(NamedTuple):
    message: str
    codes: str


def _explanation(content: bytes) -> Explanation:
    try:
        document = json.loads(content)
        document = document[0] if isinstance(document, list) else document  # as Gemini sends it
        error = document.get("error", document)
        if isinstance(error, str):
            return Explanation(error, "")
        details = error.get("details")
        codes = [error.get("type"), error.get("code"), details.get("error_code") if isinstance(details, dict) else ""]
        return Explanation(str(error["message"]), " ".join(map(str, codes)))
    except (ValueError, LookupError, TypeError, AttributeError):
        return Explanation(content.decode(errors="replace"), "")


def _retry_after(response: "Response") -> float | None:
    from email.utils import parsedate_to_datetime

    if delay := _RETRY_DELAY.search(response.content):
        return float(delay[1])
    text = response.headers.get("retry-after", "")
    try:
        if "retry-after-ms" in response.headers:
            return float(response.headers["retry-after-ms"]) / 1000
        return float(text) if text[:1].isdigit() else parsedate_to_datetime(text).timestamp() - time.time()
    except ValueError:
        return None


def failure(response: "Response", name: str, key_setting: str) -> Exception:
    """For an answer whose status is not one of success. `key_setting` says where the credentials come from."""
    status, wait = response.status, _retry_after(response)
    message, codes = _explanation(response.content)
    cause = f"HTTP {status}: {one_line(message)}"
    refused = f"{name} refused the credentials. Check {key_setting}. ({cause})"
    says_no_credit = _NO_CREDIT_CODE.search(codes) or (status == 400 and _NO_CREDIT_WORDS.search(message))
    if says_no_credit or (status == 402 and wait is None):
        return GradelineError(f"{name} is out of credit. Raise the limit at the provider, then run again. ({cause})")
    if status == 401 or (status == 400 and _BAD_KEY_WORDS.search(message)):
        return GradelineError(refused)
    if status in (404, 405) or status < 400:
        return GradelineError(f"{name} was not found. Check its name and the server's address. ({cause})")
    if status == 407:
        return GradelineError(f"The proxy needs a user and password. Put them in its variable's URL. ({cause})")
    if status < 500 and wait is None and _BAD_INPUT_WORDS.search(f"{message} {codes}"):
        return BadInputError(cause)
    if status == 403:
        return ForbiddenError(cause, refused)
    if status in (402, 429):
        return RateLimitError(cause, wait)
    if status in _REFUSALS:
        return TransientError(cause, wait)
    if status == 408 or status >= 500:
        return FaultError(cause, wait, may_be_billed=status in _GATEWAY_TIME_OUTS)
    return RejectedError(cause)


def read_reply(response: "Response", read: Callable[[Any], Reply], name: str, key_setting: str) -> Reply:
    """Reads a model's answer. A 200 that is not the API's own, such as a proxy's page, is a fault."""
    if response.status != 200:
        raise failure(response, name, key_setting)
    try:
        answer = json.loads(response.content)
        # OpenRouter has sent its 200 by the time that the provider behind it fails.
        code = answer["error"].get("code") if isinstance(answer.get("error"), dict) else None
        if isinstance(code, int) and 400 <= code < 500 and not answer.get("choices"):
            raise failure(response._replace(status=code), name, key_setting)
        return read(answer)
    except (ValueError, LookupError, TypeError, AttributeError):
        raise FaultError(f"not a reply of the API: {one_line(response.content)}", may_be_billed=True) from None


def name_in(answer: Any, field: str) -> str | None:
    """A field of a provider's answer that some servers leave out or leave empty."""
    return str(answer[field])[:200] if answer.get(field) else None
