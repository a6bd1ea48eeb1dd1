"""A model's tools, and a simulated user, as Python that the call path can call."""

from collections.abc import Iterable

from gradeline.calls.errors import RejectedError
from gradeline.calls.model import Body
from gradeline.calls.own_code.context import OwnCode
from gradeline.calls.own_code.hook import BuiltInHook, file_and_function
from gradeline.calls.own_code.models import PythonModel
from gradeline.common.errors import GradelineError
from gradeline.core.message import json_text
from gradeline.core.reply import Extras, Reply
from gradeline.parsing.values import plain
from gradeline.worker import tools


class ToolsModel(PythonModel):
    """A body has the tool's `run`, the `state` and the `arguments`. A reply's metadata has the state, if it changed."""

    may_use_cluster = False

    def __init__(self, own_code: OwnCode, specs: Iterable[str]) -> None:
        self.places = {spec: file_and_function(own_code, spec) for spec in specs}
        files = list(dict.fromkeys(file for file, _ in self.places.values()))
        super().__init__(own_code, "tools", BuiltInHook(own_code, tools, files))

    def run(self, body: Body, question: str) -> Reply:
        file, function = self.places[body["run"]]
        root = self.own_code.import_roots(file)[0]
        returned = self.call_hook([str(file.resolve()), str(root), function, body["state"], body["arguments"]], {})
        outcome, reply = returned.value, Reply(ms=returned.ms, read_set=returned.read_set)
        if "not_loaded" in outcome:
            raise GradelineError(f"Cannot load {body['run']}: {outcome['not_loaded']}")
        if "bad_arguments" in outcome:
            reply.error = f"the model's arguments do not fit: {outcome['bad_arguments']}"
            return reply
        try:
            outcome = plain(outcome)
        except ValueError as error:
            raise RejectedError(f"its result or the state is {error}") from None
        reply.text = outcome.get("raised") or json_text(outcome["result"])
        notes = {"is_error": True} if "raised" in outcome else {}
        if json_text(outcome["state"]) != json_text(body["state"]):
            notes["state"] = outcome["state"]
        reply.extras = Extras(metadata=notes) if notes else None
        return reply


class UserModel(PythonModel):
    """An empty reply ends the conversation."""

    may_use_cluster = False

    def run(self, body: Body, question: str) -> Reply:
        returned = self.call_hook(body["arguments"], body["options"], question)
        said = returned.value.get("content") if isinstance(returned.value, dict) else returned.value
        if returned.value is not None and not (isinstance(said, str) and said.strip()):
            raise RejectedError(
                f"it must return the next turn as text, or None to end, not {json_text(returned.value)!r}"
            )
        return Reply(text=said or "", ms=returned.ms, read_set=returned.read_set)
