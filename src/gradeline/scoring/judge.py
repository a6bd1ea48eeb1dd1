"""Asks the judge, or each member of a panel, about texts."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from gradeline.calls.caller import Caller
from gradeline.calls.local.models import PythonModel
from gradeline.calls.model import Call, ChatModel, Model
from gradeline.calls.prices import total
from gradeline.calls.providers import chat_model
from gradeline.common.files import read_text
from gradeline.common.hashes import digest
from gradeline.core.rows import Action, Case, Judgement, Reply
from gradeline.core.rubric import Rubric
from gradeline.parsing.templates import Prompt
from gradeline.project import params
from gradeline.scoring import prompts
from gradeline.scoring.judge_replies import read_verdict
from gradeline.scoring.panel import Vote, combine

ASKS = 4
STAND_IN = "stand_in.py:"


class Question(NamedTuple):
    case: Case
    text: str
    rubric: Rubric
    sample: int = 0
    actions: Sequence[Action] = ()


class Judge:
    def __init__(self, settings: params.Judge) -> None:
        self.settings = settings
        if len(set(settings.models)) < len(settings.models):
            raise ValueError("the panel lists a model twice")
        self.prompt = Prompt(read_text(Path(settings.prompt)) if settings.prompt else "")
        self.members = [self._member(name) for name in settings.models]

    def _options(self, name: str) -> dict[str, Any]:
        """Options under a member's name are for that member alone."""
        options = self.settings.options
        shared = {key: value for key, value in options.items() if key not in self.settings.models}
        return dict(sorted((shared | options.get(name, {})).items()))

    def _member(self, name: str) -> Model:
        if name.startswith("python:"):
            return PythonModel(name, self.settings.watch, "judge")
        return chat_model(name, self._options(name), "python")

    @cached_property
    def identity(self) -> str:
        members = [(member.identity, self._options(member.name)) for member in self.members]
        return digest(members, self.prompt.text, self.settings.seed)

    @property
    def name(self) -> str:
        """For people to read, wherever the judge's figures show."""
        return ", ".join(
            f"{m.name} (a keyword stand-in, not a model)" if STAND_IN in m.name else m.name for m in self.members
        )

    def shares_model_with(self, target: str) -> bool:
        """The same weights count under any provider."""
        models = [member.model_id for member in self.members if isinstance(member, ChatModel)]
        return target.partition(":")[2] in models

    def cost(self, judgements: Sequence[Judgement], caller: Caller) -> float | None:
        members = {member.name: member for member in self.members}
        replies = {reply.key: reply for judgement in judgements for reply in judgement.replies}
        return total(caller.prices.cost(members[reply.model], reply) for reply in replies.values())

    def call(self, member: Model, question: Question, fault: str = "", ask: int = 0) -> Call:
        case, text, rubric, sample, actions = question
        if isinstance(member, ChatModel):
            chat = prompts.judge_chat(self.prompt.for_case(case), rubric, case, text, list(actions))
            body = member.body(prompts.ask_again(chat, fault) if fault else chat)
        else:
            given = case.for_hook() | ({"actions": msgspec.to_builtins(actions)} if actions else {})
            body = {"arguments": [given, text, prompts.rubric_for_judge(rubric)], "options": self._options(member.name)}
        return Call.of(member, "judge", body, sample, (self.settings.seed, ask))

    def judge(self, questions: Sequence[Question], caller: Caller) -> list[Judgement]:
        polls = {member.name: self._poll(member, questions, caller) for member in self.members}
        judgements = []
        for index, question in enumerate(questions):
            ballots = {name: poll[index] for name, poll in polls.items()}
            judgement = Judgement(score=None, criteria={}, request=digest([b.request for b in ballots.values()]))
            judgement.replies = [reply for ballot in ballots.values() for reply in ballot.replies]
            verdict = combine({name: ballot.vote for name, ballot in ballots.items()})
            if isinstance(verdict, str):
                judgement.error = f"judge: {verdict}"
            else:
                judgement.criteria = verdict
                judgement.score = question.rubric.score(judgement.levels)
            if len(ballots) > 1:
                judgement.votes = {name: ballot.levels() for name, ballot in ballots.items()}
            judgements.append(judgement)
        return judgements

    def _poll(self, member: Model, questions: Sequence[Question], caller: Caller) -> list["_Ballot"]:
        ballots = [_Ballot(question) for question in questions]
        unread = ballots
        for ask in range(ASKS):
            calls = [self.call(member, ballot.question, ballot.fault, ask) for ballot in unread]
            for ballot, call, reply in zip(unread, calls, caller.run(calls), strict=True):
                ballot.record(call, reply)
            unread = [ballot for ballot in unread if ballot.fault]
        return ballots


class _Ballot:
    """One member's replies to one question."""

    __slots__ = ("fault", "question", "replies", "request", "vote")

    def __init__(self, question: Question) -> None:
        self.question = question
        self.replies: list[Reply] = []
        self.request = self.fault = ""
        self.vote: Vote = ""

    def record(self, call: Call, reply: Reply) -> None:
        self.replies.append(reply)
        self.request, self.fault = self.request or call.request, ""
        try:
            # Asking again would not mend a refusal or a token limit.
            self.vote = reply.error or read_verdict(reply.text, self.question.rubric, self.question.text)
        except ValueError as fault:
            self.fault, self.vote = str(fault), f"unreadable reply: {fault}"

    def levels(self) -> dict[str, int] | None:
        return None if isinstance(self.vote, str) else {name: score.level for name, score in self.vote.items()}
