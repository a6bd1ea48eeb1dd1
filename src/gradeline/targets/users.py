"""Whoever answers the target: a script, a model, or a team's own Python."""

from abc import ABC, abstractmethod

from gradeline.calls.caller import Caller
from gradeline.calls.chat import Chat, ChatModel
from gradeline.calls.drivers import Driver, ask, without_calls
from gradeline.calls.model import Body, Model
from gradeline.calls.own_code.agents import UserModel
from gradeline.calls.providers import chat_model
from gradeline.core.case import Goal
from gradeline.core.message import Message, read_messages
from gradeline.core.reply import Reply
from gradeline.parsing.thinking import split_model_reply
from gradeline.targets.conversation import BrokenOffError, Draw
from gradeline.targets.transcript import Transcript

# These words are part of call keys.
END = "[END]"
_INSTRUCTIONS = f"""\
You play a person who is talking to an assistant. Write that person's next message and nothing else. Keep it short, \
give details only as they are needed, and invent none that your goal does not give. Never take the assistant's part. \
Once the goal is met, or clearly cannot be, reply with {END} alone.

Your goal:
"""
_OPENING = "(The conversation starts. Write your first message.)"


class ScriptedUser:
    def next_turn(self, draw: Draw, transcript: Transcript, turns_taken: int) -> Driver[str | None]:
        turns = draw.case.user if isinstance(draw.case.user, list) else []
        return without_calls(turns[turns_taken - 1] if turns_taken <= len(turns) else None)


class SimulatedUser(ABC):
    model: Model

    def __init__(self, caller: Caller) -> None:
        self.caller, self.params = caller, caller.project.params.generate

    @abstractmethod
    def body(self, draw: Draw, goal: Goal, transcript: Transcript) -> Body: ...

    @abstractmethod
    def turn_in(self, reply: Reply) -> str | None: ...

    def next_turn(self, draw: Draw, transcript: Transcript, turns_taken: int) -> Driver[str | None]:
        goal = draw.case.user
        assert isinstance(goal, Goal)
        if turns_taken >= goal.max_turns:
            return None
        reply = yield from ask(draw.call(self.model, "user", self.body(draw, goal, transcript), self.params.seed))
        transcript.replies.append(reply)
        transcript.user_costs.append(self.caller.prices.cost(self.model, reply))
        if reply.error:
            raise BrokenOffError(f"simulated user: {reply.error}")
        return self.turn_in(reply)


class ModelUser(SimulatedUser):
    model: ChatModel

    def __init__(self, caller: Caller) -> None:
        super().__init__(caller)
        user = self.params.user
        self.model = chat_model(user.model, user.options, caller.project.params.providers, "python")

    def body(self, draw: Draw, goal: Goal, transcript: Transcript) -> Body:
        """The model sees what a person would, from the other side: the words, and no tool call."""
        turns = [Message("user", _OPENING)]
        for message in read_messages(transcript.messages):
            role = {"user": "assistant", "assistant": "user"}.get(message.role)
            if role and message.text and role == turns[-1].role:
                turns[-1].text += f"\n\n{message.text}"
            elif role and message.text:
                turns.append(Message(role, message.text))
        if turns[-1].role != "user":
            turns.append(Message("user", "(The assistant says nothing.)"))
        return self.model.body(Chat(_INSTRUCTIONS + goal.goal, turns))

    def turn_in(self, reply: Reply) -> str | None:
        said = split_model_reply(reply.text).answer.strip()
        if not said:
            raise BrokenOffError("simulated user: the reply holds no answer")
        # Last words, as in "Yes, go ahead. [END]", may still need the target to act.
        last_words = said.replace(END, "").strip()
        has_words = any(character.isalnum() for character in last_words)
        if END in said and not has_words:
            return None
        return last_words


class PythonUser(SimulatedUser):
    def __init__(self, caller: Caller) -> None:
        super().__init__(caller)
        self.model = UserModel(caller.own_code("target"), self.params.user.model)

    def body(self, draw: Draw, goal: Goal, transcript: Transcript) -> Body:
        case = draw.case.for_hook() | {"user": {"goal": goal.goal, "max_turns": goal.max_turns}, "sample": draw.number}
        return {"arguments": [case, list(transcript.messages)], "options": self.params.user.options}

    def turn_in(self, reply: Reply) -> str | None:
        return reply.text or None


def simulated_user(caller: Caller) -> SimulatedUser | None:
    name = caller.project.params.generate.user.model
    if name in ("", "none"):
        return None
    return PythonUser(caller) if name.startswith("python:") else ModelUser(caller)
