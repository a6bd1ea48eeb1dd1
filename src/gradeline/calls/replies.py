"""From outputs to replies and back, and what is done to every reply before it is stored."""

import json
import time

import msgspec
from msgspec import structs

from gradeline.calls.errors import RejectedError
from gradeline.calls.model import Call
from gradeline.calls.secrets import MARK, Secrets
from gradeline.core.message import read_messages
from gradeline.core.output import Output
from gradeline.core.reply import Extras, Reply
from gradeline.parsing.outputs import TOO_LONG, read_returned
from gradeline.parsing.thinking import split_leading_block
from gradeline.parsing.values import MAX_TEXT

UNNAMED_SECRET = "a secret variable"


def reply_of(output: Output) -> Reply:
    """The reply of a call that gave a whole output."""
    extras = Extras(output.messages, output.context, output.metadata, output.called_no_tool)
    return Reply(
        text=output.text,
        thinking=output.thinking,
        actions=output.actions,
        extras=None if extras == Extras() else extras,
        error=output.error,
        turns=output.turns,
        tokens_in=output.tokens_in,
        tokens_out=output.tokens_out,
        cost_usd=output.cost_usd,
    )


def output_of(reply: Reply, cost_usd: float | None) -> Output:
    """The output of a sample that took one call."""
    extras = reply.extras or Extras()
    leaked = reply.leaked
    if leaked is None:  # format 1 took secrets out without recording it
        leaked = [UNNAMED_SECRET] if MARK in reply.text else []
    return Output(
        text=reply.text,
        thinking=reply.thinking,
        actions=reply.actions,
        messages=extras.messages,
        context=extras.context,
        metadata=extras.metadata,
        called_no_tool=extras.called_no_tool,
        error=reply.error,
        leaked=leaked,
        turns=reply.turns,
        tokens_in=reply.tokens_in,
        tokens_out=reply.tokens_out,
        ms=reply.ms,
        cost_usd=cost_usd,
    )


def reply_from_own_code(value: object) -> Reply:
    """Reads what a hook, command or endpoint returned. Raises RejectedError, so that no error of theirs is stored."""
    try:
        output = read_returned(value)
    except ValueError as error:
        raise RejectedError(f"the answer cannot be read: {error}") from None
    if output.error:
        raise RejectedError(output.error)
    return reply_of(output)


def without_secrets(reply: Reply, secrets: Secrets) -> Reply:
    """Redacts a reply, and records which secrets the assistant said and which stood anywhere."""
    content = {
        "text": reply.text,
        "thinking": reply.thinking,
        "actions": reply.actions,
        "extras": reply.extras,
        "turn": reply.turn,
    }
    as_json = json.dumps(msgspec.to_builtins(content), ensure_ascii=False)
    found = secrets.in_text(as_json)
    reply = structs.replace(reply, error=reply.error and secrets.redact_error(reply.error), leaked=reply.leaked or [])
    if not found and _is_encodable(as_json):
        return reply
    clean = msgspec.convert(secrets.redact(json.loads(as_json)), Reply)
    return structs.replace(
        reply,
        **{name: getattr(clean, name) for name in content},
        leaked=sorted({*secrets.in_text(_said_by_assistant(reply)), *(reply.leaked or ())}),
        redacted=sorted({*found, *(reply.redacted or ())}) or None,
    )


def _is_encodable(text: str) -> bool:
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True


def _said_by_assistant(reply: Reply) -> str:
    messages = read_messages(reply.extras.messages or []) if reply.extras else []
    turns = [message.text for message in messages if message.role == "assistant"]
    return "\n".join([split_leading_block(reply.text).answer, *turns])


def finish(call: Call, reply: Reply, secrets: Secrets) -> Reply:
    """Makes a reply ready for the cache."""
    if len(reply.text) + len(reply.thinking) > MAX_TEXT:
        reply = structs.replace(reply, text="", thinking="", error=TOO_LONG)
    reply = without_secrets(reply, secrets)
    reply.key = call.key
    reply.model = call.model.stored_name
    reply.role = call.role
    reply.endpoint = call.model.endpoint_hash
    reply.day = time.strftime("%Y-%m-%d", time.gmtime())
    reply.request_bytes = call.size
    reply.checksum = reply.compute_checksum()
    return reply


def rejection(call: Call, error: Exception, secrets: Secrets) -> Reply:
    """The reply of a call that failed without being billed. It has no checksum, and is never stored."""
    return Reply(key=call.key, model=call.model.stored_name, role=call.role, error=secrets.redact_error(error))
