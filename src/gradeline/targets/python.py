"""A Python function as the target."""

from gradeline.calls.caller import Caller
from gradeline.calls.model import Body
from gradeline.calls.own_code.models import PythonModel
from gradeline.core.case import Case
from gradeline.targets.base import CallingTarget, Try


class PythonTarget(CallingTarget):
    def __init__(self, caller: Caller) -> None:
        super().__init__(caller)
        self.model = PythonModel(caller.own_code("target"), self.params.model)
        self.options = dict(sorted(self.params.options.items()))

    def body(self, case: Case, attempt: Try) -> Body:
        given = case.for_hook() | attempt._asdict()
        body = {"arguments": [given, self.prompt_for(case, attempt)], "options": self.options}
        return body | {"session": attempt.session} if case.user else body
