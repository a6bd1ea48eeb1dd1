"""Checks on outputs that are JSON."""

import json
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import msgspec
from msgspec import UNSET

from gradeline.core.case import CheckSpec
from gradeline.parsing.json_paths import json_path
from gradeline.parsing.values import Typed
from gradeline.scoring.checks import patterns
from gradeline.scoring.checks.base import (
    Finding,
    PartCheck,
    Subject,
    UndecidedError,
    UnfitError,
    check,
    quoted,
)
from gradeline.scoring.checks.fences import json_in, strict_json
from gradeline.scoring.checks.resources import Resources


def same_json(found: Any, wanted: Any) -> bool:
    """Equality in which true is not 1."""
    if isinstance(wanted, dict) and isinstance(found, dict):
        return found.keys() == wanted.keys() and all(same_json(found[key], wanted[key]) for key in wanted)
    if isinstance(wanted, list) and isinstance(found, list):
        return len(found) == len(wanted) and all(map(same_json, found, wanted))
    return bool(found == wanted) and isinstance(found, bool) == isinstance(wanted, bool)


def keep_leading_zeros(value: Any) -> Any:
    """In a value to compare, `007` is a code and not the number 7."""
    if isinstance(value, Typed) and value.source[0] == "0" and value.source.isdigit():
        return value.source
    return {key: keep_leading_zeros(item) for key, item in value.items()} if isinstance(value, dict) else value


@check("json")
class Json(PartCheck):
    @classmethod
    def read(cls, options: CheckSpec) -> CheckSpec:
        return {key: value for key, value in options.items() if (key, value) != ("value", True)}

    def test(self, subject: Subject) -> Finding:
        document = self.value_of(subject.output)
        if self.part == "text":
            try:
                document = self.parse(document)
            except ValueError as error:
                return Finding(False, f"is not JSON: {error}")
        return self.test_document(document, subject.resources)

    def parse(self, text: str) -> Any:
        return strict_json(text)

    def test_document(self, document: Any, resources: Resources) -> Finding:
        return Finding(True, "is JSON")


class JsonContentCheck(Json):
    """A check of what the JSON says. It may stand in a code fence, and with none there is nothing to pass."""

    def parse(self, text: str) -> Any:
        try:
            return json_in(text)
        except ValueError as error:
            raise UnfitError(f"is not JSON: {error}") from None


@check("json_path")
class JsonPath(JsonContentCheck):
    """Without a value, the path need only exist."""

    path: str
    value: Any = UNSET

    @classmethod
    def read(cls, options: CheckSpec) -> CheckSpec:
        return dict(keep_leading_zeros(options))

    def __post_init__(self) -> None:
        json_path(self.path)

    def test_document(self, document: Any, resources: Resources) -> Finding:
        found = json_path(self.path)(document)
        if not found:
            return Finding(False, f"has nothing at {self.path}")
        holds = self.value is UNSET or any(same_json(item, self.value) for item in found)
        shown = ", ".join(msgspec.json.encode(item).decode(errors="replace")[:80] for item in found[:5])
        return Finding(holds, f"has {shown} at {self.path}" + ("" if holds else f", not {json.dumps(self.value)[:80]}"))


def _timed_pattern(validator: Any, pattern: str, instance: object, schema: object) -> Iterator[Exception]:
    from jsonschema import ValidationError

    if isinstance(instance, str) and not patterns.find(pattern, instance):
        yield ValidationError(f"{quoted(instance)} does not match {quoted(pattern)}")


def schema_validator(schema: Any, default_dialect: Any, keywords: dict[str, Any]) -> Any:
    """Raises ValueError for a bad schema. `keywords` take the place of the dialect's own."""
    from jsonschema import SchemaError, validators
    from referencing import Registry

    if not isinstance(schema, dict):
        raise ValueError("the schema must be a mapping")
    kind = validators.validator_for(schema, default_dialect)
    try:
        kind.check_schema(schema)
    except SchemaError as error:
        raise ValueError(f"bad schema: {error.message}") from None
    # An empty registry, so that a $ref is never fetched from the network.
    extend: Any = validators.extend
    return extend(kind, keywords)(schema, registry=Registry())


def first_fault(validator: Any, document: Any) -> str | None:
    from jsonschema.exceptions import best_match
    from referencing.exceptions import Unresolvable

    try:
        fault = best_match(validator.iter_errors(document))
    except Unresolvable as error:
        raise UndecidedError(f"the schema refers to something outside it: {error}") from None
    return None if fault is None else f"does not fit the schema at {fault.json_path}: {fault.message[:200]}"


@lru_cache(maxsize=256)
def _validator(schema_text: bytes) -> Any:
    from jsonschema import Draft202012Validator

    return schema_validator(json.loads(schema_text), Draft202012Validator, {"pattern": _timed_pattern})


def validator_of(schema: Any) -> Any:
    return _validator(msgspec.json.encode(schema))


@check("json_schema")
class JsonSchema(JsonContentCheck):
    """The value is a schema, or the path of a file that holds one."""

    value: str | dict[str, Any]

    @classmethod
    def read(cls, options: CheckSpec) -> CheckSpec:
        value = options.get("value")
        if isinstance(value, str) and value.lstrip().startswith("{"):
            return options | {"value": json.loads(value)}
        return options

    def __post_init__(self) -> None:
        if isinstance(self.value, dict):
            validator_of(self.value)

    def files(self) -> Iterator[str]:
        if isinstance(self.value, str):
            yield self.value

    def validate(self, resources: Resources) -> None:
        self._validator(resources)

    def _validator(self, resources: Resources) -> Any:
        schema = resources.document(self.value) if isinstance(self.value, str) else self.value
        return validator_of(schema)

    def test_document(self, document: Any, resources: Resources) -> Finding:
        fault = first_fault(self._validator(resources), document)
        return Finding(fault is None, fault or "fits the schema")
