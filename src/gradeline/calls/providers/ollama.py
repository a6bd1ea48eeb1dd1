"""Ollama's own chat API, the only one of its three that can be told never to cut a prompt."""

import os
from typing import Any
from urllib.parse import urlsplit

from gradeline.calls import web
from gradeline.calls.chat import Chat, ChatModel, cut_off_error
from gradeline.calls.model import Body, Call, RejectedError
from gradeline.calls.secrets import Secrets
from gradeline.common.errors import GradelineError
from gradeline.core.message import Action, Message
from gradeline.core.reply import Reply

PORT = 11434
# Ollama's default repeat penalty changes a judge's levels, even at temperature 0.
JUDGE_OPTIONS = {"temperature": 0, "repeat_penalty": 1.0}


class Provider(ChatModel):
    concurrency = (1, 8)
    free = True
    advice = "Start it with `ollama serve`, or set OLLAMA_HOST."

    def __init__(self, name: str, options: dict[str, Any]) -> None:
        super().__init__(name, options)
        host = os.environ.get("OLLAMA_HOST", "").strip().rstrip("/") or "127.0.0.1"
        if "://" not in host:
            host = f"http://{host}" if urlsplit(f"//{host}").port else f"http://{host}:{PORT}"
        self.url, self.endpoint = host, web.without_credentials(host)

    def body(self, chat: Chat) -> Body:
        options = (JUDGE_OPTIONS if chat.schema else {}) | self.options
        if "max_tokens" in options:
            options["num_predict"] = options.pop("max_tokens")
        body: Body = {"model": self.model_id, "messages": list(map(_message, chat.turns())), "stream": False}
        body |= {name: options.pop(name) for name in ("think", "keep_alive") if name in options}
        body |= {"truncate": False, "shift": False, "options": options, **chat.function_tools()}
        return body | ({"format": chat.schema} if chat.schema else {})

    def connect(self, secrets: Secrets) -> None:
        self.poster = web.Poster(f"{self.url}/api/chat", {})

    def send(self, call: Call) -> Reply:
        try:
            return self.poster.ask(call.body_to_send(), self._read, self.name, "OLLAMA_HOST")
        except RejectedError as error:
            advice = "; raise num_ctx in the options" if "context length" in str(error) else ""
            raise RejectedError(f"{error}{advice}") from None
        except GradelineError as error:
            raise GradelineError(f"{error} `ollama pull {self.model_id}` fetches a model.") from None

    def _read(self, answer: Any) -> Reply:
        message, stop = answer["message"], answer["done_reason"]
        limit = self.options.get("max_tokens", self.options.get("num_predict"))
        cut_off = cut_off_error(limit) + " (or num_ctx, if the context is full)"
        calls = [call["function"] for call in message.get("tool_calls") or []]
        return Reply(
            text=str(message["content"]),
            thinking=message.get("thinking") or "",
            actions=[Action(call["name"], call["arguments"]) for call in calls],
            error={"stop": None, "length": cut_off}.get(stop, f"the reply stopped with '{stop}'"),
            turns=1,
            served_model=web.name_in(answer, "model"),
            tokens_in=answer.get("prompt_eval_count"),
            tokens_out=answer.get("eval_count"),
        )


def _message(turn: Message) -> Body:
    message: Body = {"role": "system" if turn.role == "developer" else turn.role, "content": turn.text}
    if turn.answers:
        message["tool_name"] = turn.answers.name
    if turn.tool_calls:
        message["tool_calls"] = [{"function": {"name": c.name, "arguments": c.arguments}} for c in turn.tool_calls]
    return message
