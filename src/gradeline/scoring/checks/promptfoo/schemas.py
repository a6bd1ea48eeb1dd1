"""`is-json` and `contains-json`. promptfoo validates with Ajv: draft 7, with formats, and with no unknown keyword."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date, time
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address
from typing import Any

import msgspec
import yaml

from gradeline.scoring.checks import patterns
from gradeline.scoring.checks.base import Finding, PartCheck, UndecidedError, check
from gradeline.scoring.checks.fences import strict_json
from gradeline.scoring.checks.promptfoo.javascript import python_pattern
from gradeline.scoring.checks.structure import first_fault, schema_validator

MOST_BROKEN_OBJECTS, LONGEST_OBJECT = 200, 100_000
_NOTES = {"$schema", "$id", "$comment", "title", "description", "default", "examples", "readOnly", "writeOnly"}
_NOTES |= {"definitions", "$defs", "deprecated", "contentMediaType", "contentEncoding"}
_NOTES |= {"property_ordering", "propertyOrdering"}
_LABEL = r"[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?"
_MAILBOX = r"[\w!#$%&'*+/=?^`{|}~-]+"
_ZONED_TIME = r"\d\d:\d\d:\d\d(?:\.\d+)?(?:z|[+-]\d\d(?::?\d\d)?)"


def _shaped(pattern: str, parse: Callable[[str], object] = str) -> Callable[[str], bool]:
    return lambda text: bool(re.fullmatch(pattern, text, re.ASCII | re.IGNORECASE) and parse(text.upper()))


_FORMATS: dict[str, Callable[[str], object]] = {
    "email": _shaped(rf"{_MAILBOX}(?:\.{_MAILBOX})*@{_LABEL}(?:\.{_LABEL})+"),
    "hostname": _shaped(rf"{_LABEL}(?:\.{_LABEL})*\.?"),
    "uuid": _shaped(r"(?:urn:uuid:)?[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"),
    "uri": _shaped(r"[a-z][a-z0-9+.-]*:(?:[\w.~:/?#\[\]@!$&'()*+,;=-]|%[0-9a-f]{2})+"),
    "date": _shaped(r"\d{4}-\d\d-\d\d", date.fromisoformat),
    "time": _shaped(_ZONED_TIME, time.fromisoformat),
    "date-time": _shaped(
        rf"\d{{4}}-\d\d-\d\d[t ]{_ZONED_TIME}",
        lambda text: date.fromisoformat(text[:10]) and time.fromisoformat(text[11:]),
    ),
    "ipv4": IPv4Address,
    "ipv6": IPv6Address,
}


def _require_ajvs_meaning(schema: Any) -> None:
    from jsonschema import Draft7Validator
    from referencing.jsonschema import DRAFT7

    if not isinstance(schema, dict):
        return
    known = {*Draft7Validator.VALIDATORS, "then", "else", *_NOTES}
    refused = [f"the keyword '{key}'" for key in schema if key not in known]
    if "draft-07" not in str(schema.get("$schema", "draft-07")):
        refused.append(f"the dialect '{schema['$schema']}'")
    if schema.get("format", "date") not in _FORMATS:
        refused.append(f"the format '{schema['format']}'")
    if "$ref" in schema and schema.keys() - _NOTES - {"$ref"}:
        refused.append("a keyword beside '$ref'")
    if refused:
        raise ValueError(f"{refused[0]} in a schema cannot be honoured")
    for part in (*DRAFT7.subresources_of(schema), *schema.get("$defs", {}).values()):
        _require_ajvs_meaning(part)


def _pattern(validator: Any, pattern: str, instance: object, schema: object) -> Iterator[Exception]:
    from jsonschema import ValidationError

    # Ajv's patterns are in Unicode mode, where \p is a property, as it is in Python's.
    in_python = pattern if re.search(r"\\[pP]\{", pattern) else python_pattern(pattern)
    if isinstance(instance, str) and not patterns.find(in_python, instance):
        yield ValidationError(f"{instance[:80]!r} does not match {pattern!r}")


def _format(validator: Any, name: str, instance: object, schema: object) -> Iterator[Exception]:
    from jsonschema import ValidationError

    with suppress(ValueError):
        if not isinstance(instance, str) or _FORMATS[name](instance):
            return
    yield ValidationError(f"{str(instance)[:80]!r} is not in the format {name}")


@lru_cache(maxsize=256)
def _validator(schema_text: bytes) -> Any:
    from jsonschema import Draft7Validator

    schema = json.loads(schema_text)
    validator = schema_validator(schema, Draft7Validator, {"pattern": _pattern, "format": _format})
    _require_ajvs_meaning(schema)
    return validator


def _loose_object(text: str, start: int) -> tuple[Any, int]:
    """promptfoo reads what is not quite JSON as YAML, and closes the braces of one that is cut off."""
    depth, end = 0, min(len(text), start + LONGEST_OBJECT)
    for brace in re.compile("[{}]").finditer(text, start, end):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            end = brace.end()
            break
    without_comments = re.sub(r'("(?:\\.|[^"\\\n])*")|(?<!:)//.*', r"\1", text[start:end])
    try:
        return yaml.safe_load(without_comments + "}" * depth), end
    except (yaml.YAMLError, ValueError):
        return None, start + 1


def _objects_in(text: str) -> Iterator[Any]:
    decoder, position, broken = json.JSONDecoder(), 0, 0
    while (start := text.find("{", position)) >= 0:
        try:
            found, position = decoder.raw_decode(text, start)
        except ValueError:
            if (broken := broken + 1) > MOST_BROKEN_OBJECTS:
                raise UndecidedError("it holds too many braces to look for JSON among them") from None
            found, position = _loose_object(text, start)
        if isinstance(found, dict):
            yield found


@check("promptfoo:is-json")
class IsJson(PartCheck):
    value: dict[str, Any] | None = None

    def __post_init__(self) -> None:
        if self.value:
            _validator(msgspec.json.encode(self.value))

    def fault_in(self, document: Any) -> str | None:
        return first_fault(_validator(msgspec.json.encode(self.value)), document) if self.value else None

    def test_text(self, text: str) -> Finding:
        try:
            document = strict_json(text)
        except ValueError as error:
            return Finding(False, f"is not JSON: {error}")
        fault = self.fault_in(document)
        return Finding(fault is None, fault or "is JSON")


@check("promptfoo:contains-json")
class ContainsJson(IsJson):
    def test_text(self, text: str) -> Finding:
        fault: str | None = "holds no JSON object"
        for found in _objects_in(text):
            if (fault := self.fault_in(found)) is None:
                break
        return Finding(fault is None, fault or "holds a JSON object")
