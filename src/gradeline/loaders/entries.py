"""One case as it was written, and its validation."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from gradeline.common.errors import CAUSES, unknown
from gradeline.core.case import Case, Trial
from gradeline.core.message import RawMessage, json_text, read_messages
from gradeline.core.output import Output
from gradeline.core.rubric import MAX_CRITERIA
from gradeline.parsing.outputs import is_output_mapping, read_output, read_parts
from gradeline.parsing.values import MAX_TEXT, as_json_text, as_text, as_texts, plain
from gradeline.scoring.checks import normalise

FIELDS = ("id", "name", "input", "tags", "checks", "expected", "output", "trial", "rubric", "rubric_file", "vars")


@dataclass(slots=True)
class Entry:
    """A row of a file of cases, with gradeline's own field names."""

    place: str  # file and line
    written: dict[str, Any]
    levels: dict[str, str] = field(default_factory=dict)  # labels for its stored output, by criterion


class OutputParts(dict[str, Any]):
    """The parts of an output that `data.fields` named one by one. They are an output whichever parts they are."""


def _limited(text: str) -> str:
    if len(text) > MAX_TEXT:
        raise ValueError(f"is longer than the limit of {MAX_TEXT:,} characters")
    return text


def _name(value: object) -> str:
    name = as_text(value).strip()
    if not name.isprintable() or len(name) > 500:
        raise ValueError(f"{name[:40]!r} must be one line of at most 500 printable characters")
    return name


def _tags(value: object) -> list[str]:
    names = (_name(text) for text in as_texts(value))
    return list(dict.fromkeys(name for name in names if name))


def _message(written: Any) -> RawMessage:
    """Puts the role and content first, so that the order in which they were written changes no key."""
    if not isinstance(written, dict):
        return written  # type: ignore[no-any-return]  # `read_messages` says what is wrong with it
    message: RawMessage = {key: written[key] for key in ("role", "content") if key in written} | written
    if not isinstance(message.get("content"), list | dict | None):
        message["content"] = as_text(message["content"])
    return dict(plain(message))


def _input(value: object) -> str | list[RawMessage]:
    if not isinstance(value, list):
        return _limited(as_text(value))
    raw_messages = [_message(written) for written in value]
    if not any(message.role == "user" for message in read_messages(raw_messages)):
        raise ValueError("holds no message from the user")
    _limited(json_text(raw_messages))
    return raw_messages


def _output(value: object) -> Output:
    if isinstance(value, OutputParts):
        return read_output({"text": read_parts(plain(value)).text} | value)
    return read_output(value if is_output_mapping(value) else as_json_text(value))


def _rubric(value: object) -> list[str]:
    if plain(value) is False or (isinstance(value, str) and value.strip().lower() in ("false", "none")):
        return []
    sentences: list[Any] = value if isinstance(value, list) else [value]
    if not all(isinstance(sentence, str) and sentence.strip() for sentence in sentences):
        raise ValueError("needs a sentence, a list of sentences, or false")
    if len(sentences) > MAX_CRITERIA:
        raise ValueError(f"has {len(sentences):,} sentences, more than the limit of {MAX_CRITERIA}")
    if len(sentences) == 1 and " " not in sentences[0] and sentences[0].endswith((".yaml", ".yml", ".json")):
        raise ValueError(f"'{sentences[0]}' looks like a file; use rubric_file")
    return sentences


def _vars(value: object) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError("needs a mapping")
    return dict(sorted(plain(value, keep_spelling=True).items()))


_READERS: dict[str, Callable[[Any], Any]] = {
    "id": _name,
    "name": as_text,
    "input": _input,
    "tags": _tags,
    "expected": lambda value: _limited(as_json_text(value)),
    "output": _output,
    "trial": _name,
    "rubric": _rubric,
    "rubric_file": as_text,
    "vars": _vars,
}


def _read_checks(written: object, causes: list[str]) -> list[dict[str, Any]]:
    checks = []
    for check in as_list(written):
        try:
            checks.append(normalise(check))
        except CAUSES as cause:
            causes.append(str(cause))
        except RecursionError:
            causes.append("its checks are nested too deeply")
    return checks


def as_list(checks: object) -> list[Any]:
    """A case's `checks` may be one check, or nothing."""
    if not checks:
        return []
    return checks if isinstance(checks, list) else [checks]


def _input_of_vars(variables: dict[str, Any]) -> str:
    if len(variables) == 1:
        return as_json_text(*variables.values())
    return "\n".join(f"{name}: {as_json_text(value)}" for name, value in variables.items())


def read_case(written: dict[str, Any]) -> tuple[Case, list[str]]:
    """Returns the case, whose id is empty if none was given, and everything that is wrong with it."""
    fields: dict[str, Any] = {"id": "", "input": ""}
    causes = []
    for key, value in written.items():
        if key not in FIELDS:
            causes.append(unknown("key", key, FIELDS))
        elif value is not None and key != "checks":
            try:
                fields[key] = _READERS[key](value)
            except CAUSES as cause:
                causes.append(f"{key}: {cause}")
    output, trial = fields.pop("output", None), fields.pop("trial", "")
    case = Case(**fields, checks=_read_checks(written.get("checks"), causes))
    if output is not None:
        case.trials = [Trial(output, trial)]
    elif trial and written.get("output") is None:
        causes.append("has a trial but no output; to sample a target several times, set generate.repeats")
    if case.rubric is not None and case.rubric_file:
        causes.append("has both rubric and rubric_file; keep one")
    if not case.input and case.vars:
        case.input, case.input_from_vars = _input_of_vars(case.vars), True
    return case, causes
