"""Anthropic's Messages API and Message Batches, through the official SDK."""

import gc
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import groupby
from typing import TYPE_CHECKING, Any

from gradeline.calls.access import Access
from gradeline.calls.batches import BatchGoneError, BatchModel
from gradeline.calls.chat import Chat, Fallback, cut_off_error
from gradeline.calls.errors import FaultError, RejectedError, TransientError
from gradeline.calls.model import Body
from gradeline.calls.secrets import Secrets
from gradeline.calls.statuses import name_in, read_reply
from gradeline.common.errors import GradelineError, unknown
from gradeline.core.message import Action, Message
from gradeline.core.reply import Reply, Turn

if TYPE_CHECKING:
    from gradeline.calls.providers.anthropic_sdk import Client

OFFICIAL = "https://api.anthropic.com"
MAX_TOKENS = 8192  # thinking counts against it
OPTIONS = ("max_tokens", "effort", "thinking", "stop_sequences", "tool_choice", "service_tier", "metadata")
_SYSTEM_ROLES = ("system", "developer")
_FINISHED = ("end_turn", "stop_sequence", "tool_use")
_ABOUT_THE_FORMAT = re.compile(r"schema|grammar|output.?(format|config)|structured.?output", re.IGNORECASE)


def _with_no_format(body: Body) -> Body:
    config = {name: value for name, value in body.get("output_config", {}).items() if name != "format"}
    rest = {name: value for name, value in body.items() if name != "output_config"}
    return rest | ({"output_config": config} if config else {})


NO_FORMAT = Fallback("refuses the verdict's JSON schema, so the judge's prompt alone gives the form", _with_no_format)


class Provider(BatchModel):
    concurrency = (8, 1000)
    hosted = True
    max_batch_calls, max_batch_bytes = 100_000, 250_000_000
    client: "Client"

    def __init__(self, access: Access, model_id: str, options: dict[str, Any]) -> None:
        super().__init__(access, access.given_url or OFFICIAL, model_id, options)
        self.reports_overload = True
        self.advice = f"Check the network and {access.url_setting}."
        for option in options:
            if option in ("temperature", "top_p", "top_k", "seed"):
                raise GradelineError(f"Anthropic's API takes no '{option}'; remove it from the options")
            if option not in OPTIONS:
                raise GradelineError(unknown("option", option, OPTIONS))

    def body(self, chat: Chat) -> Body:
        body: Body = {"model": self.model_id, "max_tokens": MAX_TOKENS, **self.options}
        config = {"effort": body.pop("effort")} if "effort" in body else {}
        turns = chat.turns()
        body["messages"] = _messages(turn for turn in turns if turn.role not in _SYSTEM_ROLES)
        system = "\n\n".join(turn.text for turn in turns if turn.role in _SYSTEM_ROLES)
        if chat.schema:
            config["format"] = {"type": "json_schema", "schema": chat.schema}
            body["system"] = [{"type": "text", "text": system, "cache_control": {"type": "ephemeral"}}]
        elif system.strip():
            body["system"] = system
        if chat.tools:
            body["tools"] = [
                {"name": t.name, "description": t.description, "input_schema": t.schema} for t in chat.tools
            ]
        return body | ({"output_config": config} if config else {})

    @property
    def most_tokens_out(self) -> int | None:
        limit = self.options.get("max_tokens", MAX_TOKENS)
        return limit if isinstance(limit, int) else None

    def connect(self, secrets: Secrets) -> None:
        if not hasattr(self, "client"):
            with _collector_paused():
                from gradeline.calls.providers.anthropic_sdk import Client
            self.client = Client(self.access, self.name)

    def post(self, body: Body) -> Reply:
        reply = read_reply(self.client.create_message(body), self._read, self.name, self.access.key_setting)
        if reply.is_provider_fault:
            raise FaultError(reply.error or "", bill=reply)
        return reply

    def fallback_for(self, body: Body, refusal: str) -> Fallback | None:
        has_schema = "format" in body.get("output_config", {})
        return NO_FORMAT if has_schema and _ABOUT_THE_FORMAT.search(refusal) else None

    def _read(self, message: Any) -> Reply:
        blocks, usage, stop = message["content"], message["usage"], message["stop_reason"]
        error = None
        if stop == "max_tokens":
            error = cut_off_error(self.options.get("max_tokens", MAX_TOKENS))
        elif stop == "refusal":
            error = f"the model refused ({(message.get('stop_details') or {}).get('category') or 'no category'})"
        elif stop not in _FINISHED:
            error = f"the reply stopped with '{stop}'"
        read = int(usage.get("cache_read_input_tokens") or 0)
        written = int(usage.get("cache_creation_input_tokens") or 0)
        call_ids = [block["id"] for block in blocks if block["type"] == "tool_use"] if self.keeps_turns else []
        sendable = [block for block in blocks if block["type"] != "text" or block["text"].strip()]
        return Reply(
            turn=Turn({"role": "assistant", "content": sendable}, call_ids) if call_ids else None,
            text="".join(block["text"] for block in blocks if block["type"] == "text"),
            thinking="".join(block["thinking"] for block in blocks if block["type"] == "thinking"),
            actions=[Action(block["name"], block["input"]) for block in blocks if block["type"] == "tool_use"],
            error=error,
            turns=1,
            served_model=name_in(message, "model"),
            tokens_in=int(usage["input_tokens"]) + read + written,
            tokens_out=int(usage["output_tokens"]),
            tokens_cache_read=read,
            tokens_cache_write=written,
        )

    def submit(self, bodies: dict[str, Body]) -> str:
        requests: list[Any] = [{"custom_id": key, "params": body} for key, body in bodies.items()]
        with self.client.translated_errors():
            batch = self.client.sdk.messages.batches.create(requests=requests)
        if not getattr(batch, "id", None):
            raise TransientError("the answer names no batch")
        return batch.id

    def batches_since(self, moment: float, size: int) -> list[str]:
        found = []
        with self.client.translated_errors():
            for batch in self.client.sdk.messages.batches.list(limit=100):  # newest first
                if batch.created_at.timestamp() < moment:
                    break
                if sum(batch.request_counts.model_dump().values()) == size:
                    found.append(batch.id)
        return found

    def has_ended(self, batch: str) -> bool:
        with self.client.translated_errors(if_not_found=BatchGoneError()):
            return getattr(self.client.sdk.messages.batches.retrieve(batch), "processing_status", None) == "ended"

    def results(self, batch: str) -> dict[str, Reply | Exception]:
        with self.client.translated_errors(if_not_found=BatchGoneError()):
            items: list[Any] = [item.to_dict() for item in self.client.sdk.messages.batches.results(batch)]
        return {item["custom_id"]: self._outcome(item["result"]) for item in items}

    def _outcome(self, result: Any) -> Reply | Exception:
        if result["type"] == "succeeded":
            reply = self._read(result["message"])
            reply.batch = True
            return FaultError(reply.error or "", bill=reply) if reply.is_provider_fault else reply
        error = result.get("error", {}).get("error", {})
        if error.get("type") == "invalid_request_error":
            return RejectedError(f"invalid request: {error.get('message')}")
        return TransientError(result["type"])


def _messages(turns: Iterable[Message]) -> list[Body]:
    """Turns in Anthropic's form, in which the results of parallel calls go into one message."""
    messages: list[Body] = []
    for are_results, group in groupby(turns, key=lambda turn: turn.answers is not None):
        converted = [_message(turn) for turn in group]
        if are_results:
            messages.append({"role": "user", "content": [message["content"][0] for message in converted]})
        else:
            messages += converted
    return messages


def _message(turn: Message) -> Body:
    if turn.as_given:
        return turn.as_given
    if turn.answers:
        result = {"type": "tool_result", "tool_use_id": turn.answers.id, "content": turn.text}
        return {"role": "user", "content": [result | {"is_error": turn.is_error}]}
    if not turn.tool_calls:
        return {"role": turn.role, "content": turn.text}
    blocks: list[Body] = [{"type": "text", "text": turn.text}] if turn.text else []
    blocks += [{"type": "tool_use", "id": c.id, "name": c.name, "input": c.arguments} for c in turn.tool_calls]
    return {"role": turn.role, "content": blocks}


@contextmanager
def _collector_paused() -> Iterator[None]:
    """The SDK's import makes thousands of lasting classes, which the collector would scan again and again."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        if was_on:
            gc.enable()
