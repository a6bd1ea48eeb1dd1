"""A judge that chooses between two answers."""

from abc import ABC, abstractmethod
from typing import Any, Literal, NamedTuple

from gradeline.calls.caller import Caller
from gradeline.calls.chat import ChatModel
from gradeline.calls.drivers import Driver
from gradeline.calls.model import Body, Call, Model
from gradeline.calls.own_code.models import PythonModel
from gradeline.calls.providers import chat_model
from gradeline.core.case import Case
from gradeline.core.output import Answer
from gradeline.parsing.thinking import split_model_reply
from gradeline.scoring import prompts
from gradeline.scoring.judge import Asked, ask_until_readable
from gradeline.scoring.judge_replies import objects_in, text_in
from gradeline.scoring.quotes import quote_found


class Choice(NamedTuple):
    winner: Literal["first", "second", "tie"]
    reason: str
    quote_found: bool


def read_choice(reply: str, first: Answer, second: Answer) -> Choice:
    """Raises ValueError with the cause if the reply cannot be used."""
    texts = {"first": first.whole_text(), "second": second.whole_text()}
    texts["tie"] = "\n".join(texts.values())
    # An object that stands in an output may be the judge's quotation of it.
    verdicts = objects_in(split_model_reply(reply).answer, "winner")
    own = [verdict for verdict, written in verdicts if written not in texts["tie"]]
    if not own:
        raise ValueError("it holds no verdict of its own")
    if any(each["winner"] != own[0]["winner"] for each in own):
        raise ValueError("it holds two different verdicts")
    winner = own[0]["winner"]
    if winner not in prompts.WINNERS:
        raise ValueError("its winner is none of first, second and tie")
    return Choice(winner, text_in(own[0].get("reason")), quote_found(text_in(own[0].get("evidence")), texts[winner]))


class Chooser(ABC):
    def __init__(self, model: Model, criterion: str, seed: int) -> None:
        self.model, self.criterion, self.seed = model, criterion, seed

    @abstractmethod
    def body(self, case: Case, first: Answer, second: Answer, fault: str) -> Body: ...

    def choose(self, case: Case, first: Answer, second: Answer) -> Driver[Asked[Choice]]:
        def call(fault: str, asks_so_far: int) -> Call:
            body = self.body(case, first, second, fault)
            return Call.of(self.model, "judge", body, 0, (self.seed, asks_so_far))._replace(case_id=case.id)

        return ask_until_readable(call, lambda reply: read_choice(reply, first, second))


class ModelChooser(Chooser):
    model: ChatModel

    def body(self, case: Case, first: Answer, second: Answer, fault: str) -> Body:
        chat = prompts.choice_chat(self.criterion, case, first, second)
        return self.model.body(prompts.ask_again(chat, fault) if fault else chat)


class PythonChooser(Chooser):
    def body(self, case: Case, first: Answer, second: Answer, fault: str) -> Body:
        return {"arguments": [case.for_hook(), first.whole_text(), second.whole_text(), self.criterion], "options": {}}


def make_chooser(caller: Caller, name: str, options: dict[str, Any], criterion: str) -> Chooser:
    params = caller.project.params
    if name.startswith("python:"):
        return PythonChooser(PythonModel(caller.own_code("judge"), name), criterion, params.judge.seed)
    return ModelChooser(chat_model(name, options, params.providers, "python"), criterion, params.judge.seed)
