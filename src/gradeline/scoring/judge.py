"""One judge: a chat model or a Python function that gives an answer a level on each criterion."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar

import msgspec

from gradeline.calls.chat import ChatModel
from gradeline.calls.drivers import Driver, ask
from gradeline.calls.model import Body, Call, Model
from gradeline.calls.own_code.context import OwnCode
from gradeline.calls.own_code.models import PythonModel
from gradeline.calls.providers import chat_model
from gradeline.core.case import Case
from gradeline.core.grade import Score
from gradeline.core.output import Answer
from gradeline.core.reply import Reply
from gradeline.core.rubric import Rubric
from gradeline.parsing.templates import Prompt
from gradeline.project.params import Params
from gradeline.scoring import prompts
from gradeline.scoring.judge_replies import read_verdict

MOST_ASKS = 4
T = TypeVar("T")


class Question(NamedTuple):
    case: Case
    answer: Answer
    rubric: Rubric
    sample: int = 0


@dataclass
class Vote:
    """What one judge said to one question: scores by criterion, or the cause of an error."""

    scores: dict[str, Score] = field(default_factory=dict)
    error: str | None = None
    request: str = ""
    replies: list[Reply] = field(default_factory=list)

    @property
    def levels(self) -> dict[str, int] | None:
        return None if self.error else {name: score.level for name, score in self.scores.items()}


@dataclass
class Asked(Generic[T]):
    """A judge's verdict, or the cause of an error."""

    verdict: T | None = None
    error: str | None = None
    request: str = ""
    replies: list[Reply] = field(default_factory=list)


def ask_until_readable(call_for: Callable[[str, int], Call], read: Callable[[str], T]) -> Driver[Asked[T]]:
    """`call_for` takes the last reply's fault and the asks so far. `read` raises ValueError with such a fault."""
    asked: Asked[T] = Asked()
    fault = ""
    for asks_so_far in range(MOST_ASKS):
        call = call_for(fault, asks_so_far)
        reply = yield from ask(call)
        asked.request = asked.request or call.request
        asked.replies.append(reply)
        if reply.error:  # asking again would not help with a refusal or a token limit
            asked.error = reply.error
            return asked
        try:
            asked.verdict = read(reply.text)
        except ValueError as error:
            fault = str(error)
        else:
            return asked
    asked.error = f"unreadable reply: {fault}"
    return asked


class Judge(ABC):
    model: Model

    def __init__(self, options: dict[str, Any], seed: int) -> None:
        self.options, self.seed = options, seed

    @abstractmethod
    def body(self, question: Question, fault: str) -> Body:
        """The request. `fault` says why the judge's last reply could not be read, if it is being asked again."""

    def has_weights_of(self, target: str) -> bool:
        """Whether it is the target's own model, under any provider."""
        return False

    def with_prompt(self, prompt: Prompt) -> "Judge":
        """Only a model has a prompt."""
        return self

    def call(self, question: Question, fault: str = "", asks_so_far: int = 0) -> Call:
        call = Call.of(self.model, "judge", self.body(question, fault), question.sample, (self.seed, asks_so_far))
        return call._replace(case_id=question.case.id)

    def vote(self, question: Question) -> Driver[Vote]:
        asked = yield from ask_until_readable(
            partial(self.call, question), lambda reply: read_verdict(reply, question.rubric, question.answer)
        )
        return Vote(asked.verdict or {}, asked.error, asked.request, asked.replies)


class ModelJudge(Judge):
    model: ChatModel

    def __init__(self, params: Params, name: str, options: dict[str, Any], prompt: Prompt) -> None:
        super().__init__(options, params.judge.seed)
        self.model = chat_model(name, options, params.providers, "python")
        self.prompt = prompt

    def body(self, question: Question, fault: str) -> Body:
        case = question.case
        chat = prompts.judge_chat(self.prompt.for_case(case), question.rubric, case, question.answer)
        return self.model.body(prompts.ask_again(chat, fault) if fault else chat)

    def has_weights_of(self, target: str) -> bool:
        return target.partition(":")[2] == self.model.model_id

    def with_prompt(self, prompt: Prompt) -> Judge:
        judge = copy(self)
        judge.prompt = prompt
        return judge


class PythonJudge(Judge):
    def __init__(self, own_code: OwnCode, name: str, options: dict[str, Any]) -> None:
        super().__init__(options, own_code.project.params.judge.seed)
        self.model = PythonModel(own_code, name)

    def body(self, question: Question, fault: str) -> Body:
        answer = question.answer
        parts = {
            "messages": answer.messages or [],
            "actions": msgspec.to_builtins(answer.actions),
            "context": answer.context or [],
        }
        arguments = [question.case.for_hook() | parts, answer.text, prompts.rubric_for_judge(question.rubric)]
        return {"arguments": arguments, "options": self.options}
