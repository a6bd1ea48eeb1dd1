"""One test's assertions, as checks and criteria."""

import csv
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from gradeline.core.rubric import Criterion
from gradeline.loaders.context import Context
from gradeline.loaders.promptfoo import criteria
from gradeline.loaders.promptfoo.values import LANGUAGES, Spec, is_script, refusal, rendered, text_of
from gradeline.loaders.references import DOCUMENT_SUFFIXES, SCHEME, is_reference
from gradeline.parsing.values import as_json_text, plain

_KEYS = ("type", "value", "threshold", "metric", "weight", "assert", "transform", "config", "provider", "description")
PARAMS_DECIDE = "promptfoo's '{}' is not read: params.yaml decides which models and prompt are used, and how."


def _listed(value: Any) -> list[str]:
    if isinstance(value, list):
        return list(map(text_of, value))
    items = next(csv.reader([text_of(value).replace('\\"', '""').replace("\n", " ")], skipinitialspace=True), [])
    return [item.strip() for item in items if item.strip()]


def _containing(kind: str, ignore_case: bool) -> Callable[[Any, Any], Spec]:
    read = text_of if kind == "contains" else _listed
    return lambda value, _: {"type": kind, "value": read(value), "ignore_case": ignore_case, "exact": True}


def _equals(value: Any, _: Any) -> Spec:
    if isinstance(value, dict | list):
        return {"type": "promptfoo:is-json", "value": {"const": value}}
    return {"type": "equals", "value": text_of(value), "strip": False, "exact": True}


def _with_schema(kind: str) -> Callable[[Any, Any], Spec]:
    def spec(value: Any, _: Any) -> Spec:
        try:
            return {"type": kind, "value": (yaml.safe_load(value) if isinstance(value, str) else value) or None}
        except yaml.YAMLError:
            raise ValueError(f"the schema '{value[:60]}' is neither JSON nor YAML") from None

    return spec


def _word_count(value: Any, _: Any) -> Spec:
    return {"type": "promptfoo:word-count", **(value if isinstance(value, dict) else {"min": value, "max": value})}


def _given(**options: Any) -> Spec:
    return {name: value for name, value in options.items() if value is not None}


_CHECKS: dict[str, Callable[[Any, Any], Spec]] = {
    **{
        f"{prefix}{kind.replace('_', '-')}": _containing(kind, bool(prefix))
        for kind in ("contains", "contains_all", "contains_any")
        for prefix in ("", "i")
    },
    "equals": _equals,
    "starts-with": lambda value, _: {"type": "starts_with", "value": value, "strip": False, "exact": True},
    "regex": lambda value, _: {"type": "promptfoo:regex", "value": value},
    "word-count": _word_count,
    "is-json": _with_schema("promptfoo:is-json"),
    "contains-json": _with_schema("promptfoo:contains-json"),
    "levenshtein": lambda value, limit: _given(type="promptfoo:levenshtein", value=value, threshold=limit),
    "latency": lambda _, limit: {"type": "max_ms", "value": limit},
    "cost": lambda _, limit: {"type": "max_usd", "value": limit},
    "similar": lambda value, least: _given(type="similar", value=value, min=least),
    "similar:cosine": lambda value, least: _given(type="similar", value=value, min=least),
}
TYPES = (*_CHECKS, *criteria.TYPES, "javascript", "python")


@dataclass
class Assertions:
    """Reads the assertions of one case."""

    context: Context
    folder: Path
    variables: Spec
    test: Spec  # what a script may ask about the test
    transform: Any = None  # the test's own
    starts_as_json: bool = False
    rubric: list[str | Criterion] = field(default_factory=list)

    def checks(self, assertions: Any, threshold: Any, name: str) -> list[Spec]:
        """Adds those that a model grades to `rubric`. Under a threshold, the others become one check."""
        if not isinstance(assertions, list):
            raise ValueError("assert must be a list")
        criteria_before = len(self.rubric)
        weighted = [(check, weight) for each in assertions for check, weight in self._read(each)]
        if threshold is None or not assertions:
            return [check for check, _ in weighted]
        if len(self.rubric) > criteria_before:
            raise refusal("'threshold' over assertions that a model grades", "give each its own")
        return [_weighted(weighted, threshold) | {"name": name}] if weighted else []

    def _read(self, assertion: Any) -> list[tuple[Spec, float]]:
        if not isinstance(assertion, dict) or not isinstance(name := assertion.get("type"), str):
            raise ValueError(f"an assertion needs a type, and this is {as_json_text(assertion)[:60]}")
        if (weight := plain(assertion.get("weight", 1))) == 0:
            self.context.notices["An assertion of weight 0 decides nothing in promptfoo, and is left out."] = None
            return []
        kind, label = name.removeprefix("not-"), rendered(text_of(assertion.get("metric") or name), self.variables)
        if kind not in TYPES and name != "assert-set":
            raise refusal(f"assertion '{name}'", "gradeline has no check with its meaning; use `python` or a rubric")
        if key := next((key for key in assertion if key not in _KEYS), None):
            raise refusal(f"'{key}' on the assertion '{name}'")
        if "provider" in assertion:
            self.context.notices[PARAMS_DECIDE.format("provider")] = None
        threshold = plain(assertion.get("threshold"))
        if not isinstance(threshold, int | float | None) or not isinstance(weight, int | float) or weight < 0:
            raise ValueError(f"the threshold and weight of '{name}' must be numbers")
        if name == "assert-set":
            return self._set(assertion.get("assert") or [], threshold, label, weight)
        steps = [
            self._script(code, "javascript", "get_transform")
            for code in (self.transform, assertion.get("transform"))
            if code
        ]
        if kind in criteria.TYPES:
            if steps:
                raise refusal(f"'transform' before '{name}'", "the judge grades what the target gave")
            value = self._value(assertion.get("value"))
            self.rubric.append(criteria.criterion_of(kind, value, threshold, self.variables, negated=name != kind))
            return []
        check = self._check(kind, assertion, threshold) | {"not": name != kind, "name": label}
        if steps or (self.starts_as_json and kind in ("javascript", "python")):
            parts = {"value": [check], "steps": steps, "starts_as_json": self.starts_as_json}
            check = {"type": "promptfoo:transform", "name": label, **parts}
        return [(check, weight)]

    def _set(self, assertions: Any, threshold: Any, label: str, weight: float) -> list[tuple[Spec, float]]:
        if threshold is not None:
            return [(check, weight) for check in self.checks(assertions, threshold, label)]
        weighted = [pair for each in assertions for pair in self._read(each)]
        return [(_weighted(weighted, None) | {"name": label}, weight)] if weighted else []

    def _check(self, kind: str, assertion: Spec, threshold: float | None) -> Spec:
        if kind in _CHECKS:
            return _CHECKS[kind](self._value(assertion.get("value")), threshold)
        code = text_of(assertion.get("value"))
        if not is_reference(code):
            code = rendered(code, self.variables)
        script = self._script(code.rstrip() if kind == "javascript" else code, kind, "get_assert")
        context = _given(config=plain(assertion.get("config")), test=self.test or None)
        return _given(type="promptfoo:script", script=script, threshold=threshold, context=context)

    def _script(self, code: Any, language: str, python_function: str) -> Spec:
        code = text_of(code)
        if code.startswith("package:"):
            raise refusal(f"'{code}'")
        if not is_reference(code):
            return {"language": language, "code": code}
        file, _, function = code.removeprefix(SCHEME).partition(":")
        if not (language_of_file := LANGUAGES.get(Path(file).suffix, "")):
            raise refusal(f"script '{code}'", "it is neither JavaScript nor Python")
        references = self.context.references
        name = references.from_suite(references.find(file, self.folder))
        default = python_function if language_of_file == "python" else ""
        return {"language": language_of_file, "file": name, "function": function or default}

    def _value(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._value(item) if isinstance(item, str) else plain(item) for item in value]
        if not isinstance(value, str):
            return plain(value)
        if value.startswith("package:") or (is_reference(value) and is_script(value)):
            raise refusal(f"value from the code '{value}'", "write the value out")
        if not is_reference(value):
            return rendered(value, self.variables)
        references = self.context.references
        path = references.find(value, self.folder)
        return plain(references.document(path)) if path.suffix in DOCUMENT_SUFFIXES else references.text(path).strip()


def _weighted(checks: list[tuple[Spec, float]], threshold: Any) -> Spec:
    specs, weights = zip(*checks, strict=True)
    return _given(type="promptfoo:set", value=list(specs), weights=list(weights), threshold=threshold)
