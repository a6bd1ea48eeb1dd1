"""A target and a user, taking turns."""

from typing import NamedTuple, Protocol

from gradeline.calls.drivers import Driver
from gradeline.calls.model import Body, Call, Model, Role
from gradeline.common.hashes import digest
from gradeline.core.case import Case
from gradeline.targets.transcript import Transcript


class BrokenOffError(Exception):
    """The conversation cannot go on, and its sample is an error with this cause."""


class Draw(NamedTuple):
    """One sample of a case."""

    case: Case
    number: int
    series: str

    def keyed(self, call: Call) -> Call:
        return call._replace(key=digest(call.key, self.series) if self.series else call.key, case_id=self.case.id)

    def call(self, model: Model, role: Role, body: Body, salt: object) -> Call:
        return self.keyed(Call.of(model, role, body, self.number, salt))


class Speaker(Protocol):
    def answer(self, transcript: Transcript) -> Driver[None]:
        """Adds all that the target says and does before it is the user's turn."""


class User(Protocol):
    def next_turn(self, draw: Draw, transcript: Transcript, turns_taken: int) -> Driver[str | None]:
        """None ends the conversation."""


def converse(draw: Draw, transcript: Transcript, speaker: Speaker, user: User) -> Driver[str | None]:
    """Returns the cause of an error, if there was one."""
    turns_taken = 0
    try:
        while True:
            if transcript.messages:  # or else the user opens
                yield from speaker.answer(transcript)
                turns_taken += 1
            if (said := (yield from user.next_turn(draw, transcript, turns_taken))) is None:
                return None if turns_taken else "simulated user: it ended before it had said anything"
            transcript.add_user(said)
    except BrokenOffError as error:
        return str(error)
