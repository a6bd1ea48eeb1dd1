"""Ollama's own chat API, the only one of its three that can be told never to cut a prompt."""

import re
from typing import TYPE_CHECKING, Any

from gradeline.calls.access import Access
from gradeline.calls.chat import Chat, ChatModel, cut_off_error
from gradeline.calls.errors import BadInputError
from gradeline.calls.model import Body
from gradeline.calls.secrets import Secrets
from gradeline.calls.statuses import name_in, read_reply
from gradeline.calls.urls import with_path
from gradeline.common.errors import GradelineError
from gradeline.core.message import Action, Message
from gradeline.core.reply import Reply

if TYPE_CHECKING:
    from gradeline.calls.network import Poster

PORT = 11434
# Ollama's default repeat penalty changes a judge's levels, even at temperature 0.
JUDGE_OPTIONS = {"temperature": 0, "repeat_penalty": 1.0}


def url_of(access: Access) -> str:
    """As Ollama reads OLLAMA_HOST: the scheme, the host and the port may each be left out."""
    given = access.given_url
    if "://" in given:
        return given
    address, slash, path = given.partition("/")
    if not address or re.fullmatch(r":\d+", address):
        address = f"127.0.0.1{address}"
    has_port = re.search(r":\d+$", address)
    return f"http://{address}{'' if has_port else f':{PORT}'}{slash}{path}"


def poster_for(access: Access, url: str, path: str) -> "Poster":
    from gradeline.calls.network import Poster

    key = access.key()
    return Poster(with_path(url, path), {"authorization": f"Bearer {key}"} if key else {})


class Provider(ChatModel):
    concurrency = (1, 8)
    free = True

    def __init__(self, access: Access, model_id: str, options: dict[str, Any]) -> None:
        super().__init__(access, url_of(access), model_id, options)
        self.advice = f"Start it with `ollama serve`, or set {access.url_setting}."
        self.reports_overload = False  # it queues, wherever it runs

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

    def connect(self, secrets: Secrets) -> None:
        self.poster = poster_for(self.access, self.url, "/api/chat")

    def post(self, body: Body) -> Reply:
        response = self.poster.post(body)
        try:
            return read_reply(response, self._read, self.name, self.access.key_setting)
        except BadInputError as error:
            advice = "; raise num_ctx in the options" if "context length" in str(error) else ""
            raise BadInputError(f"{error}{advice}") from None
        except GradelineError as error:
            advice = f" `ollama pull {self.model_id}` fetches a model." if response.status == 404 else ""
            raise GradelineError(f"{error}{advice}") from None

    def _read(self, answer: Any) -> Reply:
        message = answer["message"]
        calls = [call["function"] for call in message.get("tool_calls") or []]
        return Reply(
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
    message: Body = {"role": "system" if turn.role == "developer" else turn.role, "content": turn.text}
    if turn.answers:
        message["tool_name"] = turn.answers.name
    if turn.tool_calls:
        message["tool_calls"] = [{"function": {"name": c.name, "arguments": c.arguments}} for c in turn.tool_calls]
    return message
