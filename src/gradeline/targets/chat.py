"""A chat model as the target. The prompt file is its system prompt."""

import os
from collections.abc import Sequence
from dataclasses import replace

from gradeline.calls.caller import Caller
from gradeline.calls.chat import Chat, ChatModel
from gradeline.calls.drivers import Driver
from gradeline.calls.model import Body, Call, Model
from gradeline.calls.providers import chat_model
from gradeline.core.case import Case
from gradeline.core.message import Message, read_messages
from gradeline.core.output import Output
from gradeline.core.reply import Reply
from gradeline.loaders.tools import read_tools
from gradeline.parsing.thinking import split_model_reply
from gradeline.targets.base import IN_KEYS, CallingTarget, Try
from gradeline.targets.conversation import Draw
from gradeline.targets.tool_loop import ModelSpeaker, Toolbox
from gradeline.targets.transcript import Transcript


class ChatTarget(CallingTarget):
    model: ChatModel

    def __init__(self, caller: Caller, other_kinds: Sequence[str]) -> None:
        super().__init__(caller)
        self.model = chat_model(self.params.model, self.params.options, self.project.params.providers, *other_kinds)
        if self.params.tools:
            self.tools = read_tools(self.project.root / self.params.tools)
        self.toolbox = Toolbox(caller.own_code("target"), self.tools)
        self.model.keeps_turns = self.toolbox.model is not None

    def models(self) -> list[Model]:
        return [*super().models(), *filter(None, [self.toolbox.model])]

    def is_conversation(self, case: Case) -> bool:
        return bool(case.user or self.toolbox.model)

    def terms(self, case: Case) -> list[object]:
        return [*super().terms(case), self.toolbox.specs, self.params.max_turns]

    def hold_conversation(self, draw: Draw, *, afresh: bool = False) -> Driver[tuple[Transcript, str | None]]:
        case, attempt = draw.case, Try(draw.number, session=os.urandom(16).hex())
        # A reply that was stored while no tool ran lacks what must go back to the provider.
        salt = (self.salt, "with turns") if self.model.keeps_turns else self.salt

        def body(turns: list[Message], attempt: Try) -> Body:
            chat = self.chat(case, attempt)
            opening = [message for message in chat.messages if case.has_input or message.text]
            return self.model.body(replace(chat, messages=[*opening, *turns]))

        def call(turns: list[Message]) -> Call:
            in_keys = draw.call(self.model, "target", body(turns, IN_KEYS), salt)
            return in_keys._replace(make_body=lambda: body(turns, attempt))

        speaker = ModelSpeaker(draw, self.toolbox, self.params.max_turns, call, self.read)
        return self.converse(draw, speaker, {} if case.state is None and self.toolbox.model else case.state)

    def validate(self, case: Case) -> None:
        super().validate(case)
        if case.input_from_vars and len(case.vars) > 1 and not self.prompt.placeholders:
            raise ValueError(f"has no input; give it one, or use its vars in the prompt ({', '.join(case.vars)})")
        for message in self.chat(case, IN_KEYS).messages if self.prompt.messages else case.messages:
            if message.attachments:
                raise ValueError(f"its input holds a block of type '{message.attachments[0]}'; models get text only")

    def body(self, case: Case, attempt: Try) -> Body:
        return self.model.body(self.chat(case, attempt))

    def chat(self, case: Case, attempt: Try) -> Chat:
        # With no input of its own the filled prompt is the question, as in promptfoo.
        is_whole_request = case.input_from_vars and bool(self.prompt.placeholders or not case.vars)
        if raw_messages := self.prompt.messages_for(case, **attempt._asdict()):
            holds_input = any(name.partition(".")[0] in ("input", "messages") for name in self.prompt.placeholders)
            of_case = [] if is_whole_request or holds_input or not self.prompt.messages else case.messages
            return Chat("", [*read_messages(raw_messages), *of_case], self.tools)
        prompt = self.prompt_for(case, attempt)
        if is_whole_request:
            return Chat("", [Message("user", prompt)], self.tools)
        return Chat(prompt, case.messages, self.tools)

    def read(self, reply: Reply) -> Output:
        output = super().read(reply)
        output.text, thinking_in_text = split_model_reply(reply.text)
        output.thinking = reply.thinking or thinking_in_text
        if not (output.text.strip() or output.actions or output.error):
            output.error = "the reply holds no answer"
        return output
