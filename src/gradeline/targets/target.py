"""Turns a case into a call to the target, and the reply into an output."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from msgspec import structs

from gradeline.calls.caller import Caller
from gradeline.calls.local.models import CommandModel, PythonModel
from gradeline.calls.model import Body, Call, Chat, ChatModel, Model
from gradeline.calls.providers import chat_model
from gradeline.calls.replies import split_thinking
from gradeline.common.files import read_text
from gradeline.common.hashes import digest, digest_path
from gradeline.core.rows import Case, Output
from gradeline.loaders.tools import read_tools
from gradeline.parsing.templates import Prompt, fill_tree, values_of
from gradeline.project.params import Generate
from gradeline.targets.http import Endpoint


def _model(params: Generate) -> Model | None:
    kind = params.model.partition(":")[0]
    if params.model == "stored":
        return None
    if kind in ("http", "https"):
        return Endpoint(params.model, params.options)
    if kind in ("python", "command"):
        return (PythonModel if kind == "python" else CommandModel)(params.model, params.watch)
    return chat_model(params.model, params.options, "python", "command", "stored", "https")


class Target:
    def __init__(self, params: Generate) -> None:
        self.params = params
        self.model = _model(params)
        self.prompt = Prompt(read_text(Path(params.prompt)) if params.prompt else "")
        self.tools = read_tools(Path(params.tools)) if params.tools else []
        self.options = dict(sorted(params.options.items()))
        if self.tools and not isinstance(self.model, ChatModel):
            raise ValueError("tools go with a model; other targets bring their own")
        if self.model is None and params.repeats > 1:
            raise ValueError("stored outputs cannot be repeated; set repeats to 1")
        if missing := [path for path in params.watch if not Path(path).exists()]:
            raise ValueError(f"watch: '{missing[0]}' does not exist")

    @cached_property
    def _salt(self) -> str:
        return digest(self.params.seed, self.params.version, [digest_path(Path(path)) for path in self.params.watch])

    def validate(self, case: Case) -> None:
        """Raises ValueError if this target cannot answer the case."""
        if self.model is None:
            if case.output is None:
                raise ValueError("has no output, which the target `stored` needs")
            return
        if case.output:
            raise ValueError("has an output, which would bypass the target; remove it, or set generate.model: stored")
        if not case.input_text.strip():
            raise ValueError("has no input")
        if isinstance(self.model, Endpoint) or self.prompt.placeholders:
            self.body(case)
        elif isinstance(self.model, ChatModel) and case.input_from_vars and len(case.vars) > 1:
            raise ValueError(f"has no input; give it one, or use its vars in the prompt ({', '.join(case.vars)})")

    def body(self, case: Case) -> Body:
        prompt = self.prompt.for_case(case)
        if isinstance(self.model, ChatModel):
            # With no input of its own the filled prompt is the question, as in promptfoo.
            if case.input_from_vars and self.prompt.placeholders:
                return self.model.body(Chat("", [{"role": "user", "content": prompt}], self.tools))
            return self.model.body(Chat(prompt, case.messages, self.tools))
        if isinstance(self.model, Endpoint):
            return {"request": fill_tree(self.model.options.request, {"prompt": prompt} | values_of(case))}
        if isinstance(self.model, CommandModel):
            return {"case": case.for_hook(), "prompt": prompt, "options": self.options}
        return {"arguments": [case.for_hook(), prompt], "options": self.options}

    def generate(self, samples: Sequence[tuple[Case, int]], caller: Caller) -> list[Output]:
        if (model := self.model) is None:
            return [_stored(case, sample) for case, sample in samples]
        calls = [Call.of(model, "target", self.body(case), sample, self._salt) for case, sample in samples]
        return [
            Output(
                id=case.id,
                sample=sample,
                request=call.request,
                cost_usd=caller.prices.cost(model, reply),
                **structs.asdict(reply),
            )
            for (case, sample), call, reply in zip(samples, calls, caller.run(calls), strict=True)
        ]


def _stored(case: Case, sample: int) -> Output:
    text, thinking = split_thinking(case.output or "")
    error = "the output holds thinking and no answer" if thinking and not text else None
    return Output(case.id, sample, digest(case.output), 0.0, text=text, thinking=thinking, error=error)
