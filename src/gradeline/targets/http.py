"""An HTTP endpoint as the target."""

from typing import Any

import msgspec

from gradeline.calls.caller import Caller
from gradeline.calls.endpoint import Endpoint
from gradeline.calls.model import Body
from gradeline.core.case import Case
from gradeline.parsing.templates import fill_tree, placeholders_in, values_of
from gradeline.parsing.values import convert
from gradeline.targets.base import CallingTarget, Try


class Options(msgspec.Struct):
    request: Any = msgspec.field(default_factory=lambda: {"input": "{{ input }}"})
    answer: str = "$"
    headers: dict[str, str] = {}
    max_tokens: int | None = None  # a new suite has it among its options, for models; it is not sent


class HttpTarget(CallingTarget):
    def __init__(self, caller: Caller) -> None:
        super().__init__(caller)
        self.options = convert(self.params.options, Options, "option")
        endpoint = Endpoint(self.params.model, self.options.headers, self.options.answer, self.params.not_secret)
        if not (self.params.version or self.params.watch):
            endpoint.depend_on_repository(caller.own_code("target"))
        self.model = endpoint
        self.keeps_history = "session" in placeholders_in(self.options.request)

    def body(self, case: Case, attempt: Try) -> Body:
        values = values_of(case, prompt=self.prompt_for(case, attempt), **attempt._asdict())
        if case.user and self.keeps_history and "input" not in case.vars:
            values["input"] = case.messages[-1].text
        return {"request": fill_tree(self.options.request, values)}
