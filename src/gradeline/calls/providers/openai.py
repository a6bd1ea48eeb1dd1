"""Any server with OpenAI's chat completions API."""

import os
import re
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from gradeline.calls.access import Access
from gradeline.calls.chat import Chat, ChatModel, Fallback, cut_off_error
from gradeline.calls.embedding import EmbeddingModel, vector_reply
from gradeline.calls.errors import FaultError
from gradeline.calls.model import Body, Call
from gradeline.calls.secrets import Secrets
from gradeline.calls.served import ServedModel
from gradeline.calls.statuses import name_in, read_reply
from gradeline.calls.urls import is_loopback, with_path
from gradeline.common.errors import GradelineError
from gradeline.core.message import Action, Message, json_text, parse_arguments, raw_message
from gradeline.core.reply import Reply, Turn

if TYPE_CHECKING:
    from gradeline.calls.network import Poster, Response

OFFICIAL = "https://api.openai.com/v1"
SCHEMA_NAME = "verdict"
_FINISHED = ("stop", "tool_calls", "stop_sequence", "eos_token", "eos", None)  # the last four from other servers
_AZURE = re.compile(r"\.azure\.(com|us|cn)/|/openai/deployments/|[?&]api-version=")
_ABOUT_THE_FORMAT = re.compile(r"response.?format|schema|json.?(object|mode)|grammar|structured.?output", re.IGNORECASE)
# As DeepSeek, vLLM, OpenRouter and LiteLLM name what must go back with a turn's tool calls.
_THINKING_FIELDS = ("reasoning_content", "reasoning", "reasoning_details", "thinking_blocks", "extra_content")
_JSON_MODE = {"type": "json_object"}


def _with_new_name_for_limit(body: Body) -> Body:
    return {"max_completion_tokens" if name == "max_tokens" else name: value for name, value in body.items()}


def _has_verdict_schema(body: Body) -> bool:
    """Whether the format is a verdict's. A team's own is part of what is tested, and is never dropped."""
    wanted = body.get("response_format")
    return isinstance(wanted, dict) and (wanted.get("json_schema") or {}).get("name") == SCHEMA_NAME


def _in_json_mode(body: Body) -> Body:
    return body | {"response_format": _JSON_MODE} if _has_verdict_schema(body) else body


def _with_no_format(body: Body) -> Body:
    return {name: value for name, value in body.items() if (name, value) != ("response_format", _JSON_MODE)}


NEW_NAME = Fallback("refuses max_tokens, so it is sent as max_completion_tokens", _with_new_name_for_limit)
JSON_MODE = Fallback("refuses the verdict's JSON schema, so the judge's prompt alone gives the form", _in_json_mode)
NO_FORMAT = Fallback("refuses JSON mode too, so it is asked in plain text", _with_no_format)


def _poster(access: Access, url: str, path: str) -> "Poster":
    from gradeline.calls.network import Poster

    key = access.key()
    if url == OFFICIAL and not key:
        raise GradelineError(
            f"OpenAI needs a key. Set {access.key_setting}, or {access.url_setting} for another server."
        )
    headers = {"authorization": f"Bearer {key}"} if key else {}
    if key and _AZURE.search(url):
        headers["api-key"] = key  # its deployments take only an Entra token as a bearer
    return Poster(with_path(url, path), headers)


def _reported_cost(response: "Response", usage: Any) -> float | None:
    """As OpenRouter gives it in the usage, or LiteLLM in a header. LiteLLM says 0 of a model with no price."""
    if isinstance(usage.get("cost"), int | float):
        return max(0.0, float(usage["cost"]))
    header = response.headers.get("x-litellm-response-cost", "")
    if not re.fullmatch(r"\d+(\.\d+)?(e-\d+)?", header):
        return None
    return float(header) or None


class _Served(ServedModel):
    concurrency = (4, 1000)

    def __init__(self, access: Access, model_id: str, options: dict[str, Any]) -> None:
        super().__init__(access, access.given_url or OFFICIAL, model_id, options)
        self.hosted = not is_loopback(self.url)
        self.advice = f"Start the server, or set {access.url_setting}."
        if urlsplit(self.url).path.endswith("/chat/completions"):
            raise GradelineError(f"{access.url_setting} must end before /chat/completions")


class Embedder(_Served, EmbeddingModel):
    def connect(self, secrets: Secrets) -> None:
        self.poster = _poster(self.access, self.url, "/embeddings")

    def send(self, call: Call) -> Reply:
        response = self.poster.post(call.body)

        def read(answer: Any) -> Reply:
            usage = answer.get("usage") or {}
            reply = vector_reply(answer["data"][0]["embedding"], usage.get("prompt_tokens"))
            reply.cost_usd = _reported_cost(response, usage)
            return reply

        return read_reply(response, read, self.name, self.access.key_setting)


class Provider(_Served, ChatModel):
    def body(self, chat: Chat) -> Body:
        messages = [self._message(turn) for turn in chat.turns()]
        body: Body = {"model": self.model_id, "messages": messages, **self.options, **chat.function_tools()}
        # OpenAI's reasoning models refuse the old name, and Ollama ignores the new one.
        if self.url == OFFICIAL and "max_tokens" in body:
            body["max_completion_tokens"] = body.pop("max_tokens")
        if "effort" in body:
            body["reasoning_effort"] = body.pop("effort")
        if chat.schema:
            schema = {"name": SCHEMA_NAME, "strict": True, "schema": chat.schema}
            body.setdefault("response_format", {"type": "json_schema", "json_schema": schema})
        return body

    def _message(self, turn: Message) -> Body:
        if turn.as_given:
            return turn.as_given
        message = raw_message(turn)
        if turn.role == "developer" and self.url != OFFICIAL:  # few chat templates know that role
            message["role"] = "system"
        return message

    @property
    def _token_limit(self) -> object:
        return self.options.get("max_tokens", self.options.get("max_completion_tokens"))

    @property
    def most_tokens_out(self) -> int | None:
        limit, choices = self._token_limit, self.options.get("n", 1)
        return limit * choices if isinstance(limit, int) and isinstance(choices, int) and limit > 0 else None

    def connect(self, secrets: Secrets) -> None:
        self.poster = _poster(self.access, self.url, "/chat/completions")

    def post(self, body: Body) -> Reply:
        response = self.poster.post(body)
        return read_reply(response, lambda answer: self._read(answer, response), self.name, self.access.key_setting)

    def fallback_for(self, body: Body, refusal: str) -> Fallback | None:
        if "max_tokens" in body and "max_completion_tokens" in refusal and "support" in refusal:
            return NEW_NAME
        if "response_format" in self.options or "response_format" not in body or not _ABOUT_THE_FORMAT.search(refusal):
            return None
        return JSON_MODE if _has_verdict_schema(body) else NO_FORMAT

    def _read(self, answer: Any, response: "Response") -> Reply:
        choice, usage = answer["choices"][0], answer.get("usage") or {}
        message, stop = choice.get("message") or {}, choice.get("finish_reason")
        cached = usage.get("prompt_tokens_details") or {}
        content = message.get("content")
        reply = Reply(
            text=_text_of(content, "text"),
            thinking=message.get("reasoning_content") or message.get("reasoning") or _thinking_of(content),
            actions=[_action(call["function"]) for call in message.get("tool_calls") or []],
            error=self._error(stop, message.get("refusal")),
            turn=_turn(message) if self.keeps_turns and message.get("tool_calls") else None,
            turns=1,
            served_model=name_in(answer, "model"),
            fingerprint=name_in(answer, "system_fingerprint"),
            tokens_in=usage.get("prompt_tokens"),
            tokens_out=_tokens_out(usage),
            tokens_cache_read=cached.get("cached_tokens") or 0,
            tokens_cache_write=cached.get("cache_write_tokens") or 0,
            cost_usd=_reported_cost(response, usage),
        )
        if choice.get("error") or reply.is_provider_fault or not (message or reply.error):
            cause = json_text(choice.get("error") or answer.get("error") or stop)
            raise FaultError(f"the provider failed while it answered: {cause}", bill=reply)
        return reply

    def _error(self, stop: str | None, refusal: str | None) -> str | None:
        if stop == "length":
            return cut_off_error(self._token_limit)
        if refusal:
            return f"the model refused: {refusal}"
        return None if stop in _FINISHED else f"the reply stopped with '{stop}'"


def _turn(message: Any) -> Turn:
    """The turn to send back, with each call whole, since Gemini's signature is in it. Empty ids are filled in."""
    calls = [
        {"type": "function"} | {name: value for name, value in call.items() if name != "index" and value is not None}
        for call in message["tool_calls"]
    ]
    for call in calls:
        call["id"] = call.get("id") or os.urandom(5).hex()[:9]  # the one form that Mistral takes
    thinking = {name: message[name] for name in _THINKING_FIELDS if message.get(name) is not None}
    given = {"role": "assistant", "content": message.get("content") or "", "tool_calls": calls, **thinking}
    return Turn(given, [call["id"] for call in calls])


def _text_of(content: Any, kind: str) -> str:
    """The text of a message's content, which Mistral gives as a list of parts."""
    if isinstance(content, str):
        return content
    return "".join(part[kind] for part in content or [] if part["type"] == kind)


def _thinking_of(content: Any) -> str:
    parts = content if isinstance(content, list) else []
    return "".join(_text_of(part["thinking"], "text") for part in parts if part["type"] == "thinking")


def _tokens_out(usage: Any) -> int | None:
    """The tokens that are billed as output. Gemini counts those of thinking in the total alone."""
    said: int | None = usage.get("completion_tokens")
    if usage.get("total_tokens") is None or usage.get("prompt_tokens") is None:
        return said
    return max(said or 0, int(usage["total_tokens"] - usage["prompt_tokens"]))


def _action(function: Any) -> Action:
    return Action(function["name"], parse_arguments(function["arguments"]))
