"""Assertions and transforms that are a team's own JavaScript or Python."""

import json
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Literal

import msgspec
from msgspec import UNSET, structs

from gradeline.calls.drivers import Driver
from gradeline.calls.own_code.hook import HookError
from gradeline.calls.own_code.node import node_program
from gradeline.core.message import json_text
from gradeline.core.output import Output
from gradeline.scoring.checks.base import Check, Finding, Subject, UndecidedError, UnfitError, check
from gradeline.scoring.checks.compound import Compound
from gradeline.scoring.checks.resources import Resources
from gradeline.worker.inline import source_of

_STEP = r"""(?:\??\.(?:get\(\s*['"])?|\[\s*['"])"""
_NOT_AVAILABLE = re.compile(
    rf"""\bcontext{_STEP}(prompt|provider|logProbs|trace|providerResponse(?:['"][^.\[\n]*)?{_STEP}"""
    r"(?!output|metadata|tokenUsage|cost|get\b)\w+)\b"
)
_READS_MORE = re.compile(r"\b(require|import)\b")
_MISSING_PACKAGE = ("ModuleNotFoundError", "ImportError")


class ScriptError(Exception):
    """The script ran, and threw."""


def _as_promptfoo_has_it(subject: Subject) -> Any:
    """The `output` that a script gets. For a reply that is only tool calls it is their list, in OpenAI's form."""
    output = subject.output
    if subject.value is not UNSET:
        return subject.value
    if output.text or not output.actions:
        return output.text
    calls = [{"name": action.name, "arguments": json_text(action.arguments)} for action in output.actions]
    return [{"type": "function", "function": call} for call in calls]


def _response(output: Output, value: Any) -> dict[str, Any]:
    response = {"output": value, "metadata": output.metadata, "cost": output.cost_usd}
    if output.tokens_in is not None and output.tokens_out is not None:
        counts = {"prompt": output.tokens_in, "completion": output.tokens_out}
        response["tokenUsage"] = counts | {"total": sum(counts.values())}
    return response


class Script(msgspec.Struct, omit_defaults=True):
    """Either `code`, or a `file` and the `function` in it."""

    language: Literal["javascript", "python"]
    code: str = ""
    file: str = ""
    function: str = ""

    def source(self, resources: Resources) -> str:
        return resources.text(self.file) if self.file else self.code

    def validate(self, resources: Resources) -> None:
        """Raises an error if the script cannot be honoured. It does not run the script."""
        if found := _NOT_AVAILABLE.search(self.source(resources)):
            name = ".".join(word for word in re.findall(r"\w+", found[1]) if word != "get")
            raise ValueError(f"promptfoo's context.{name} cannot be honoured")
        if self.language == "javascript":
            node_program()
        elif self.code:
            try:
                compile(source_of(self.code), "<assertion>", "exec")
            except SyntaxError as error:
                raise ValueError(f"its Python is not valid: {error.msg}") from None

    def run(self, subject: Subject, extra_context: dict[str, Any]) -> Any:
        value, variables = _as_promptfoo_has_it(subject), subject.case.vars
        context = {"vars": variables, "metadata": subject.output.metadata, **extra_context}
        context["test"] = {"vars": variables, **extra_context.get("test", {})}
        context["providerResponse"] = _response(subject.output, value)
        run = self._run_javascript if self.language == "javascript" else self._run_python
        return run(subject.resources, value, context)

    def _run_javascript(self, resources: Resources, value: Any, context: dict[str, Any]) -> Any:
        if _READS_MORE.search(self.source(resources)):
            resources.depend_on_unobserved("JavaScript that imports", self.file)
        request = {"code": self.code, "file": self.file, "name": self.function, "output": value, "context": context}
        answer = resources.node.ask(request)
        if "broken" in answer:
            raise UndecidedError(answer["broken"])
        if "thrown" in answer:
            raise ScriptError(answer["thrown"])
        return answer.get("value")

    def _run_python(self, resources: Resources, value: Any, context: dict[str, Any]) -> Any:
        try:
            if self.file:
                return resources.hook(f"{self.file}:{self.function}").call([value, context], {}).value
            return resources.inline_python.call([value, context, self.code], {}).value
        except HookError as error:
            if any(name in str(error) for name in _MISSING_PACKAGE):
                raise
            raise ScriptError(str(error)) from None


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)


def _parsed(returned: Any) -> Any:
    """A Python assertion may give its result as text."""
    if isinstance(returned, str):
        with suppress(ValueError):
            return json.loads(returned.lower() if returned.lower() in ("true", "false") else returned)
    return returned


@check("promptfoo:script")
class Assertion(Check):
    """As in promptfoo, a script that throws or gives no verdict fails its output, negated or not."""

    script: Script
    threshold: float | None = None
    context: dict[str, Any] = msgspec.field(default_factory=dict)

    def files(self) -> Iterator[str]:
        yield from filter(None, [self.script.file])

    def validate(self, resources: Resources) -> None:
        self.script.validate(resources)

    def test(self, subject: Subject) -> Finding:
        redact, is_python = subject.resources.secrets.redact_error, self.script.language == "python"
        try:
            returned = self.script.run(subject, self.context)
        except ScriptError as error:
            raise UnfitError(f"the script threw {redact(error)}") from None
        result = _parsed(returned) if is_python else returned
        words = redact(f"the script returned {json_text(result)}")
        if isinstance(result, bool):
            return Finding(result, words)
        if _is_number(result):
            return Finding(result > 0 if self.threshold is None else result >= self.threshold, words, float(result))
        if isinstance(result, dict):
            holds, score = result.get("pass", result.get("pass_") if is_python else None), result.get("score")
            if isinstance(holds, bool) and _is_number(score) and isinstance(result.get("reason"), str):
                falls_short = is_python and self.threshold is not None and result["score"] < self.threshold
                return Finding(holds and not falls_short, redact(result["reason"] or words), float(result["score"]))
        raise UnfitError(f"{words}, and not true, false, a number, or an object with pass, score and reason")


@check("promptfoo:transform")
class Transform(Compound):
    """One check, on what some scripts in turn make of the output."""

    steps: list[Script] = msgspec.field(default_factory=list)
    starts_as_json: bool = False  # the test's own output was an object

    def files(self) -> Iterator[str]:
        yield from (step.file for step in self.steps if step.file)
        yield from Compound.files(self)

    def validate(self, resources: Resources) -> None:
        for step in self.steps:
            step.validate(resources)
        Compound.validate(self, resources)

    def find(self, subject: Subject) -> Driver[Finding]:
        if self.starts_as_json:
            subject = subject._replace(value=json.loads(subject.output.text))
        for step in self.steps:
            try:
                value = step.run(subject, {})
            except ScriptError as error:
                raise UndecidedError(f"the transform threw {error}") from None
            if value is None:
                raise UndecidedError("the transform returned nothing")
            subject = subject._replace(value=value, output=structs.replace(subject.output, text=json_text(value)))
        (result,) = yield from self.run_parts(subject, decisive=None)
        return Finding(result.status == "pass", result.reason, result.score)
