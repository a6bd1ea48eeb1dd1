"""Ollama's own chat API, the only one of its three that can be told never to cut a prompt."""

import re
from collections.abc import Callable
from typing import Any

from gradeline.calls.access import Access
from gradeline.calls.chat import Chat, ChatModel, cut_off_error
from gradeline.calls.embedding import EmbeddingModel, vector_reply
from gradeline.calls.errors import BadInputError
from gradeline.calls.model import Body, Call
from gradeline.calls.secrets import Secrets
from gradeline.calls.served import ServedModel
from gradeline.calls.statuses import name_in, read_reply
from gradeline.calls.urls import with_path
from gradeline.common.errors import GradelineError
from gradeline.core.message import Action, Message
from gradeline.core.reply import Reply, Turn

PORT = 11434
# Ollama's default repeat penalty changes a judge's levels, even at temperature 0.
JUDGE_OPTIONS = {"temperature": 0, "repeat_penalty": 1.0}


def _url_of(access: Access) -> str:
    """As Ollama reads OLLAMA_HOST: the scheme, the host and the port may each be left out."""
    given = access.given_url
    if "://" in given:
        return given
    address, slash, path = given.partition("/")
    if not address or re.fullmatch(r":\d+", address):
        address = f"127.0.0.1{address}"
    if not re.search(r":\d+$", address):
        address = f"{address}:{PORT}"
    return f"http://{address}{slash}{path}"


class _Served(ServedModel):
    concurrency = (1, 8)
    free = True
    path: str

    def __init__(self, access: Access, model_id: str, options: dict[str, Any]) -> None:
        super().__init__(access, _url_of(access), model_id, options)
        self.advice = f"Start it with `ollama serve`, or set {access.url_setting}."
        self.reports_overload = False  # it queues, wherever it runs

    def connect(self, secrets: Secrets) -> None:
        from gradeline.calls.network import Poster

        key = self.access.key()
        self.poster = Poster(with_path(self.url, self.path), {"authorization": f"Bearer {key}"} if key else {})

    def ask(self, body: Body, read: Callable[[Any], Reply]) -> Reply:
        response = self.poster.post(body)
        try:
            return read_reply(response, read, self.name, self.access.key_setting)
        except GradelineError as error:
            advice = f" `ollama pull {self.model_id}` fetches a model." if response.status == 404 else ""
            raise GradelineError(f"{error}{advice}") from None


class Embedder(_Served, EmbeddingModel):
    path = "/api/embed"

    def body(self, text: str) -> Body:
        return super().body(text) | {"truncate": False}

    def send(self, call: Call) -> Reply:
        return self.ask(
            call.body, lambda answer: vector_reply(answer["embeddings"][0], answer.get("prompt_eval_count"))
        )


class Provider(_Served, ChatModel):
    path = "/api/chat"

    def body(self, chat: Chat) -> Body:
        options = (JUDGE_OPTIONS if chat.schema else {}) | self.options
        if "max_tokens" in options:
            options["num_predict"] = options.pop("max_tokens")
        body: Body = {"model": self.model_id, "messages": list(map(_message, chat.turns())), "stream": False}
        body |= {name: options.pop(name) for name in ("think", "keep_alive") if name in options}
        body |= {"truncate": False, "shift": False, "options": options, **chat.function_tools()}
        return body | ({"format": chat.schema} if chat.schema else {})

    @property
    def most_tokens_out(self) -> int | None:
        limit = self.options.get("max_tokens", self.options.get("num_predict"))
        return limit if isinstance(limit, int) and limit > 0 else None

    def post(self, body: Body) -> Reply:
        try:
            return self.ask(body, self._read)
        except BadInputError as error:
            advice = "; raise num_ctx in the options" if "context length" in str(error) else ""
            raise BadInputError(f"{error}{advice}") from None

    def _read(self, answer: Any) -> Reply:
        message = answer["message"]
        calls = [call["function"] for call in message.get("tool_calls") or []]
        call_ids = [str(call.get("id", "")) for call in message.get("tool_calls") or []]
        return Reply(
            turn=Turn(message, call_ids) if self.keeps_turns and calls else None,
            text=str(message["content"]),
            thinking=message.get("thinking") or "",
            actions=[Action(call["name"], call["arguments"]) for call in calls],
            error=self._error(answer),
            turns=1,
            served_model=name_in(answer, "model"),
            tokens_in=answer.get("prompt_eval_count"),
            tokens_out=answer.get("eval_count"),
        )

    def _error(self, answer: Any) -> str | None:
        if answer.get("done") is False:
            return "Ollama broke the reply off, as it does when a model keeps repeating itself"
        stop = answer["done_reason"]
        if stop == "length":
            return cut_off_error(self.most_tokens_out) + " (or num_ctx, if the context is full)"
        return None if stop == "stop" else f"the reply stopped with '{stop}'"


def _message(turn: Message) -> Body:
    if turn.as_given:
        return turn.as_given
    message: Body = {"role": "system" if turn.role == "developer" else turn.role, "content": turn.text}
    if turn.answers:
        message["tool_name"] = turn.answers.name
    if turn.tool_calls:
        message["tool_calls"] = [{"function": {"name": c.name, "arguments": c.arguments}} for c in turn.tool_calls]
    return message
