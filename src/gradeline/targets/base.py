"""What every target does, and what those that make calls share."""

import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import closing
from functools import cached_property
from typing import Any, NamedTuple

from gradeline.calls.caller import Caller
from gradeline.calls.chat import Tool
from gradeline.calls.drivers import Driver, ask
from gradeline.calls.model import Body, Call, Model
from gradeline.calls.replies import output_of
from gradeline.common.errors import SetupError
from gradeline.common.hashes import digest, digest_path
from gradeline.core.case import Case, Goal
from gradeline.core.output import Output
from gradeline.core.reply import Reply
from gradeline.core.sample import OutputRow
from gradeline.parsing.templates import Prompt
from gradeline.scoring.checks.budgets import tightest_time_budget
from gradeline.targets.conversation import Draw, Speaker, converse
from gradeline.targets.own_speaker import OwnSpeaker, StartAgainError
from gradeline.targets.transcript import Transcript
from gradeline.targets.users import ScriptedUser, simulated_user


class Target(ABC):
    """Gives outputs for cases."""

    model: Model | None = None  # what it calls
    tools: Sequence[Tool] = ()

    def __init__(self, caller: Caller) -> None:
        self.caller = caller
        self.project = caller.project
        self.params = caller.project.params.generate
        self.prompt = Prompt.read(self.project.root, self.params.prompt)
        for path in self.params.watch:
            if not (self.project.root / path).exists():
                raise ValueError(f"watch: '{path}' does not exist")

    @abstractmethod
    def validate(self, case: Case) -> None:
        """Raises ValueError if this target cannot answer the case."""

    @abstractmethod
    def sample(self, case: Case, number: int, series: str = "") -> Driver[OutputRow]:
        """Gets one output. The same number and series give the same output, and any others an independent one."""

    def models(self) -> list[Model]:
        """All that it calls."""
        return []

    def samples_in_run(self, case: Case) -> int:
        return self.params.repeats

    def samples_in_baseline(self, case: Case, *, is_judged: bool) -> int:
        return self.project.params.gate.samples

    def prompt_for(self, case: Case) -> str:
        """The prompt as the target gets it, for people to read."""
        return ""


class Try(NamedTuple):
    """What differs between two tries at the same case."""

    sample: int
    session: str


IN_KEYS = Try(0, "")  # stands in for any try wherever a request is hashed


class CallingTarget(Target):
    """A target that makes one call for each sample, or one for each turn of a conversation."""

    model: Model

    def __init__(self, caller: Caller) -> None:
        super().__init__(caller)
        self.simulated_user = simulated_user(caller)

    @abstractmethod
    def body(self, case: Case, attempt: Try) -> Body:
        """The request for a case. Raises ValueError if a template names a var that the case lacks."""

    def models(self) -> list[Model]:
        return [self.model, self.simulated_user.model] if self.simulated_user else [self.model]

    def validate(self, case: Case) -> None:
        if any(trial.output != Output(text="") for trial in case.trials):
            raise ValueError("has an output, which would bypass the target; remove it, or set generate.model: stored")
        if isinstance(case.user, Goal) and not self.simulated_user:
            raise SetupError("A case's user has a goal, so someone must play that user. Set generate.user.model.")
        is_prompt_alone = case.input_from_vars and not case.vars and self.prompt.text.strip()
        if not (case.input_text.strip() or is_prompt_alone or isinstance(case.user, Goal)):
            raise ValueError("has no input")
        self.body(case, IN_KEYS)

    def is_conversation(self, case: Case) -> bool:
        return bool(case.user)

    def request(self, case: Case) -> str:
        """A hash of what is asked, which all of a case's samples share."""
        first = self.call(case, 0).request
        return digest(first, case.user, case.state, self.terms(case)) if self.is_conversation(case) else first

    def terms(self, case: Case) -> list[object]:
        """What else shapes a conversation than its first request."""
        user = self.simulated_user if isinstance(case.user, Goal) else None
        return [user.model.identity, self.params.user.options] if user else []

    def sample(self, case: Case, number: int, series: str = "") -> Driver[OutputRow]:
        draw = Draw(case, number, series)
        if self.is_conversation(case):
            transcript, error = yield from self.hold_conversation(draw)
            return OutputRow.of(case.id, number, self.request(case), transcript.output(error), transcript.replies)
        call = draw.keyed(self.call(case, number))
        reply = yield from ask(call)
        return OutputRow.of(case.id, number, call.request, self.read(reply), [reply])

    def hold_conversation(self, draw: Draw, *, afresh: bool = False) -> Driver[tuple[Transcript, str | None]]:
        def body(case: Case, session: str | None) -> Body:
            return self.body(case, IN_KEYS if session is None else Try(draw.number, session))

        speaker = OwnSpeaker(self.caller, self.model, draw, self.salt, body, self.read, afresh=afresh)
        try:
            with closing(speaker):
                return (yield from self.converse(draw, speaker, draw.case.state))
        except StartAgainError:
            return (yield from self.hold_conversation(draw, afresh=True))

    def converse(self, draw: Draw, speaker: Speaker, state: Any) -> Driver[tuple[Transcript, str | None]]:
        case = draw.case
        transcript = Transcript(list(case.raw_messages) if case.has_input else [], state)
        user = self.simulated_user if self.simulated_user and isinstance(case.user, Goal) else ScriptedUser()
        return transcript, (yield from converse(draw, transcript, speaker, user))

    def call(self, case: Case, number: int) -> Call:
        def make_body() -> Body:
            return self.body(case, Try(number, session=os.urandom(16).hex()))

        call = Call.of(self.model, "target", self.body(case, IN_KEYS), number, self.salt)
        return call._replace(make_body=make_body, budget_ms=tightest_time_budget(case.checks))

    def read(self, reply: Reply) -> Output:
        return output_of(reply, self.caller.prices.cost(self.model, reply))

    def prompt_for(self, case: Case, attempt: Try = IN_KEYS) -> str:
        return self.prompt.for_case(case, **attempt._asdict())

    @cached_property
    def salt(self) -> str:
        """What changes every key without being in any request."""
        watch = [] if self.model.tracker else self.params.watch  # own code has watched files among its reads
        watched = [digest_path(self.project.root / path) for path in watch]
        return digest(self.params.seed, self.params.version, watched)
