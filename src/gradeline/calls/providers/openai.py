"""Any server with OpenAI's chat completions API."""

import os
from typing import Any
from urllib.parse import urlsplit

from gradeline.calls import web
from gradeline.calls.chat import Chat, ChatModel, cut_off_error
from gradeline.calls.model import Body, Call
from gradeline.calls.secrets import Secrets
from gradeline.common.errors import GradelineError
from gradeline.core.message import Action, Message, json_text, parse_arguments
from gradeline.core.reply import Reply

KEY = "OPENAI_API_KEY"
OFFICIAL = "https://api.openai.com/v1"
_FINISHED = ("stop", "tool_calls", "stop_sequence", "eos_token", "eos", None)  # the last four from other servers


class Provider(ChatModel):
    concurrency = (4, 256)
    advice = "Start the server, or set OPENAI_BASE_URL."

    def __init__(self, name: str, options: dict[str, Any]) -> None:
        super().__init__(name, options)
        self.url = (os.environ.get("OPENAI_BASE_URL") or OFFICIAL).rstrip("/")
        self.endpoint = web.without_credentials(self.url)
        self.hosted = urlsplit(self.url).hostname not in ("localhost", "127.0.0.1", "::1")

    def body(self, chat: Chat) -> Body:
        messages = [self._message(turn) for turn in chat.turns()]
        body: Body = {"model": self.model_id, "messages": messages, **self.options, **chat.function_tools()}
        # OpenAI's reasoning models refuse the old name, and Ollama ignores the new one.
        if self.url == OFFICIAL and "max_tokens" in body:
            body["max_completion_tokens"] = body.pop("max_tokens")
        if "effort" in body:
            body["reasoning_effort"] = body.pop("effort")
        if chat.schema:
            schema = {"name": "verdict", "strict": True, "schema": chat.schema}
            body.setdefault("response_format", {"type": "json_schema", "json_schema": schema})
        return body

    def _message(self, turn: Message) -> Body:
        is_unknown_role = turn.role == "developer" and self.url != OFFICIAL  # few chat templates know it
        message: Body = {"role": "system" if is_unknown_role else turn.role, "content": turn.text}
        if turn.answers:
            message["tool_call_id"] = turn.answers.id
        if turn.tool_calls:
            message["tool_calls"] = [
                {"id": c.id, "type": "function", "function": {"name": c.name, "arguments": json_text(c.arguments)}}
                for c in turn.tool_calls
            ]
        return message

    def connect(self, secrets: Secrets) -> None:
        key = web.key_from(KEY)
        if self.url == OFFICIAL and not key:
            raise GradelineError(f"{self.name} needs a key. Set {KEY}, or OPENAI_BASE_URL for another server.")
        self.poster = web.Poster(f"{self.url}/chat/completions", {"Authorization": f"Bearer {key}"} if key else {})

    def send(self, call: Call) -> Reply:
        return self.poster.ask(call.body_to_send(), self._read, self.name, KEY)

    def _read(self, answer: Any) -> Reply:
        choice, usage = answer["choices"][0], answer.get("usage") or {}
        message, stop = choice["message"], choice.get("finish_reason")
        error = None
        if stop == "length":
            limit = self.options.get("max_tokens", self.options.get("max_completion_tokens"))
            error = cut_off_error(limit)
        elif message.get("refusal"):
            error = f"the model refused: {message['refusal']}"
        elif stop not in _FINISHED:
            error = f"the reply stopped with '{stop}'"
        return Reply(
            text="".join([message.get("content") or ""]),
            thinking=message.get("reasoning_content") or message.get("reasoning") or "",
            actions=[_action(call["function"]) for call in message.get("tool_calls") or []],
            error=error,
            turns=1,
            served_model=web.name_in(answer, "model"),
            fingerprint=web.name_in(answer, "system_fingerprint"),
            tokens_in=usage.get("prompt_tokens"),
            tokens_out=usage.get("completion_tokens"),
            tokens_cache_read=(usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0,
        )


def _action(function: Any) -> Action:
    return Action(function["name"], parse_arguments(function["arguments"]))
