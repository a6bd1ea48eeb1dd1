"""One case as it was written, and its validation."""

from typing import Any, NamedTuple

import msgspec

from gradeline.common.errors import CAUSES, unknown
from gradeline.core.rows import Case, Message
from gradeline.parsing.values import as_json_text, as_text, as_texts, plain
from gradeline.scoring.checks import normalise

FIELDS = ("id", "name", "input", "tags", "checks", "expected", "output", "rubric", "rubric_file", "vars")
MAX_TEXT = 10_000_000


class Entry(NamedTuple):
    place: str  # file and line
    written: Any


def _limited(text: str) -> str:
    if len(text) > MAX_TEXT:
        raise ValueError(f"is longer than the limit of {MAX_TEXT:,} characters")
    return text


def _name(value: object) -> str:
    name = as_text(value).strip()
    if not name.isprintable() or len(name) > 500:
        raise ValueError(f"{name[:40]!r} must be one line of at most 500 printable characters")
    return name


def _input(value: object) -> str | list[Message]:
    if not isinstance(value, list):
        return _limited(as_text(value))
    try:
        messages = msgspec.convert(plain(value, keep_spelling=True), list[dict[str, Any]])
        turns = msgspec.convert([turn | {"content": as_text(turn.get("content"))} for turn in messages], list[Message])
    except ValueError as error:
        raise ValueError(f"needs text, or messages with a role and content: {error}") from None
    if not any(turn.role == "user" for turn in turns):
        raise ValueError("holds no message from the user")
    _limited("".join(turn.content for turn in turns))
    return turns


def _rubric(value: object) -> list[str]:
    if plain(value) is False or (isinstance(value, str) and value.strip().lower() in ("false", "none")):
        return []
    sentences: list[Any] = value if isinstance(value, list) else [value]
    if not all(isinstance(sentence, str) and sentence.strip() for sentence in sentences):
        raise ValueError("needs a sentence, a list of sentences, or false")
    if len(sentences) == 1 and " " not in sentences[0] and sentences[0].endswith((".yaml", ".yml", ".json")):
        raise ValueError(f"'{sentences[0]}' looks like a file; use rubric_file")
    return sentences


def _vars(value: object) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError("needs a mapping")
    return dict(sorted(plain(value, keep_spelling=True).items()))


_READERS: dict[str, Any] = {
    "id": _name,
    "name": as_text,
    "input": _input,
    "tags": lambda value: list(dict.fromkeys(filter(None, map(_name, as_texts(value))))),
    "expected": lambda value: _limited(as_json_text(value)),
    "output": lambda value: _limited(as_json_text(value)),
    "rubric": _rubric,
    "rubric_file": as_text,
    "vars": _vars,
}


def read_case(written: dict[str, Any]) -> tuple[Case, list[str]]:
    """The case, whose id is empty if none was given, and everything that is wrong with it."""
    fields: dict[str, Any] = {"id": "", "input": "", "checks": []}
    causes = []
    for key, value in written.items():
        if key not in FIELDS:
            causes.append(unknown("key", key, FIELDS))
        elif value is not None and key != "checks":
            try:
                fields[key] = _READERS[key](value)
            except CAUSES as cause:
                causes.append(f"{key}: {cause}")
    checks = written.get("checks") or []
    for check in checks if isinstance(checks, list) else [checks]:
        try:
            fields["checks"].append(normalise(check))
        except CAUSES as cause:
            causes.append(str(cause))
        except RecursionError:
            causes.append("its checks are nested too deeply")
    case = Case(**fields)
    if case.rubric is not None and case.rubric_file:
        causes.append("has both rubric and rubric_file; keep one")
    if not case.input and case.vars:
        lines = [f"{name}: {as_json_text(value)}" for name, value in case.vars.items()]
        case.input = as_json_text(*case.vars.values()) if len(lines) == 1 else "\n".join(lines)
        case.input_from_vars = True
    return case, causes
