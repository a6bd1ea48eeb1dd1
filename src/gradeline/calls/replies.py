"""What is done to every reply before it is stored."""

import json
import os
import re
import time
from functools import cache

import msgspec

from gradeline.calls.model import Call, ChatModel
from gradeline.core.rows import Action, Reply

_SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD)$")
# Short stand-in keys such as "not-needed" are words that an answer may hold.
SHORTEST_SECRET_IN_TEXT, SHORTEST_SECRET_IN_ERRORS = 16, 6


@cache
def secrets() -> set[str]:
    return {value.strip() for name, value in os.environ.items() if _SECRET_NAME.search(name)}


def redact(text: str, shortest: int = SHORTEST_SECRET_IN_ERRORS) -> str:
    for secret in sorted(secrets(), key=len, reverse=True):
        if len(secret) >= shortest:
            text = text.replace(secret, "[secret]")
    return text.encode(errors="replace").decode()


def split_thinking(text: str) -> tuple[str, str]:
    """The answer and the thinking before it. Some chat templates leave out the opening tag."""
    thinking, closed, answer = text.partition("</think>")
    opens = thinking.lstrip().startswith("<think>")
    if opens or (closed and "<think>" not in thinking and not _is_json(text)):
        return answer.lstrip(), thinking.strip().removeprefix("<think>").strip()
    return text, ""


def _is_json(text: str) -> bool:
    try:
        msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError):
        return False
    return True


def finish(call: Call, reply: Reply, ms: int | None) -> Reply:
    reply.text, thinking = split_thinking(redact(reply.text, SHORTEST_SECRET_IN_TEXT))
    reply.thinking = redact(reply.thinking, SHORTEST_SECRET_IN_TEXT) or thinking
    if reply.actions:
        actions = json.dumps(msgspec.to_builtins(reply.actions), ensure_ascii=False)
        reply.actions = msgspec.convert(json.loads(redact(actions, SHORTEST_SECRET_IN_TEXT)), list[Action])
    silent = not (reply.text.strip() or reply.actions) and (isinstance(call.model, ChatModel) or reply.thinking)
    if reply.error:
        reply.error = redact(reply.error)
    elif silent and call.role == "target":
        reply.error = "the reply holds no answer"
    reply.key, reply.model, reply.role, reply.endpoint = call.key, call.model.name, call.role, call.model.endpoint_hash
    reply.ms, reply.at, reply.request_bytes = ms, time.strftime("%Y-%m-%d", time.gmtime()), call.size
    reply.seal = reply.checksum()
    return reply
