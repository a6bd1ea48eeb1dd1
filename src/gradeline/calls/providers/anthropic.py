"""Anthropic's Messages API and Message Batches, through the official SDK."""

import gc
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from gradeline.calls import settings, web
from gradeline.calls.batches import BatchModel
from gradeline.calls.chat import Chat, cut_off_error
from gradeline.calls.model import Body, Call, RejectedError, TransientError
from gradeline.calls.secrets import Secrets
from gradeline.common.errors import GradelineError, unknown
from gradeline.core.message import Action, Message
from gradeline.core.reply import Reply

if TYPE_CHECKING:
    import anthropic

KEY = "ANTHROPIC_API_KEY"
MAX_TOKENS = 8192  # thinking counts against it
OPTIONS = ("max_tokens", "effort", "thinking", "stop_sequences", "tool_choice", "service_tier", "metadata")
_SYSTEM_ROLES = ("system", "developer")
_FINISHED = ("end_turn", "stop_sequence", "tool_use")


class Provider(BatchModel):
    concurrency = (8, 256)
    hosted = True
    advice = "Check the network and ANTHROPIC_BASE_URL."
    max_batch_calls, max_batch_bytes = 100_000, 250_000_000
    client: "anthropic.Anthropic"

    def __init__(self, name: str, options: dict[str, Any]) -> None:
        super().__init__(name, options)
        self.url = os.environ.get("ANTHROPIC_BASE_URL") or None  # left to the SDK, whose profile may name one
        self.endpoint = web.without_credentials(self.url or "https://api.anthropic.com")
        for option in options:
            if option in ("temperature", "top_p", "top_k", "seed"):
                raise GradelineError(f"Anthropic's API takes no '{option}'; remove it from the options")
            if option not in OPTIONS:
                raise GradelineError(unknown("option", option, OPTIONS))

    def body(self, chat: Chat) -> Body:
        body: Body = {"model": self.model_id, "max_tokens": MAX_TOKENS, **self.options}
        config = {"effort": body.pop("effort")} if "effort" in body else {}
        turns = chat.turns()
        body["messages"] = [_message(turn) for turn in turns if turn.role not in _SYSTEM_ROLES]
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

    def connect(self, secrets: Secrets) -> None:
        if hasattr(self, "client"):
            return
        with _collector_paused():
            import anthropic
            import httpx2
        self._tls = httpx2.create_ssl_context()
        self._idle: list[anthropic.Anthropic] = []
        timeout = anthropic.Timeout(settings.timeout(), connect=web.CONNECT_SECONDS)
        key, http = web.key_from(KEY) or None, anthropic.DefaultHttpxClient(verify=self._tls)
        try:
            client = anthropic.Anthropic(
                api_key=key, base_url=self.url, max_retries=0, timeout=timeout, http_client=http
            )
        except anthropic.AnthropicError as error:
            raise GradelineError(f"{self.name} has no usable credentials ({error}). Set {KEY}.") from None
        if not (client.api_key or client.auth_token or client.credentials):
            raise GradelineError(f"{self.name} needs a key. Set {KEY}, then run the same command.")
        self.client = client

    @contextmanager
    def _translated(self, *, gone_is_rejected: bool = False) -> Iterator[None]:
        import anthropic
        import httpx2

        try:
            yield
        except anthropic.APIStatusError as error:
            if gone_is_rejected and error.status_code == 404:
                raise RejectedError("the batch is gone") from None
            raise web.failure(
                error.status_code, error.response.headers, error.response.content, self.name, KEY
            ) from None
        except (anthropic.APIConnectionError, httpx2.TransportError, json.JSONDecodeError) as error:
            unreachable = isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout)
            raise TransientError(str(error), unreachable=unreachable) from None
        except anthropic.AnthropicError as error:
            raise GradelineError(f"{self.name}: {error}") from None

    @contextmanager
    def _free_client(self) -> Iterator["anthropic.Anthropic"]:
        """One for each call in flight: a shared client scans all of its connections twice a call, under a lock."""
        import anthropic

        try:
            client = self._idle.pop()
        except IndexError:
            client = self.client.with_options(http_client=anthropic.DefaultHttpxClient(verify=self._tls))
        try:
            yield client
        finally:
            self._idle.append(client)

    def send(self, call: Call) -> Reply:
        with self._translated(), self._free_client() as client:
            # Raw, because the SDK's own parsing is slow and accepts anything as a message.
            content = client.messages.with_raw_response.create(**call.body_to_send()).http_response.content
        return web.parse(content, self._read)

    def _read(self, message: Any) -> Reply:
        blocks, usage, stop = message["content"], message["usage"], message["stop_reason"]
        error = None
        if stop == "max_tokens":
            error = cut_off_error(self.options.get("max_tokens", MAX_TOKENS))
        elif stop == "refusal":
            error = f"the model refused ({(message.get('stop_details') or {}).get('category') or 'no category'})"
        elif stop not in _FINISHED:
            error = f"the reply stopped with '{stop}'"
        read, written = (int(usage.get(f"cache_{kind}_input_tokens") or 0) for kind in ("read", "creation"))
        return Reply(
            text="".join(block["text"] for block in blocks if block["type"] == "text"),
            thinking="".join(block["thinking"] for block in blocks if block["type"] == "thinking"),
            actions=[Action(block["name"], block["input"]) for block in blocks if block["type"] == "tool_use"],
            error=error,
            turns=1,
            served_model=web.name_in(message, "model"),
            tokens_in=int(usage["input_tokens"]) + read + written,
            tokens_out=int(usage["output_tokens"]),
            tokens_cache_read=read,
            tokens_cache_write=written,
        )

    def submit(self, bodies: dict[str, Body]) -> str:
        requests: list[Any] = [{"custom_id": key, "params": body} for key, body in bodies.items()]
        with self._translated():
            batch = self.client.messages.batches.create(requests=requests)
        if not getattr(batch, "id", None):
            raise TransientError("the answer names no batch")
        return batch.id

    def batches_since(self, moment: float, size: int) -> list[str]:
        found = []
        with self._translated():
            for batch in self.client.messages.batches.list(limit=100):  # newest first
                if batch.created_at.timestamp() < moment:
                    break
                if sum(batch.request_counts.model_dump().values()) == size:
                    found.append(batch.id)
        return found

    def has_ended(self, batch: str) -> bool:
        with self._translated(gone_is_rejected=True):
            return getattr(self.client.messages.batches.retrieve(batch), "processing_status", None) == "ended"

    def results(self, batch: str) -> dict[str, Reply | Exception]:
        with self._translated(gone_is_rejected=True):
            items: list[Any] = [item.to_dict() for item in self.client.messages.batches.results(batch)]
        return {item["custom_id"]: self._outcome(item["result"]) for item in items}

    def _outcome(self, result: Any) -> Reply | Exception:
        if result["type"] == "succeeded":
            return self._read(result["message"])
        error = result.get("error", {}).get("error", {})
        if error.get("type") == "invalid_request_error":
            return RejectedError(f"invalid request: {error.get('message')}")
        return TransientError(result["type"])


def _message(turn: Message) -> Body:
    """The API joins user messages that follow each other, so the results of parallel calls need no merging here."""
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
