"""One case as it was written, and its validation."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from gradeline.common.errors import CAUSES, unknown
from gradeline.core.case import MAX_USER_TURNS, Case, CheckSpec, Goal, Trial
from gradeline.core.message import RawMessage, conversation_in, is_conversation, json_text, read_messages
from gradeline.core.output import Output
from gradeline.core.rubric import MAX_CRITERIA, Criterion
from gradeline.loaders.filling import filled_as_it_says, values_for_checks
from gradeline.parsing.outputs import is_output_mapping, read_output, read_parts
from gradeline.parsing.values import MAX_TEXT, as_json_text, as_text, as_texts, convert, plain
from gradeline.scoring.checks import normalise
from gradeline.scoring.checks.structure import keep_leading_zeros

FIELDS = (
    "id",
    "name",
    "input",
    "tags",
    "checks",
    "expected",
    "output",
    "trial",
    "rubric",
    "rubric_file",
    "vars",
    "user",
    "state",
)


@dataclass(slots=True)
class Entry:
    """A row of a file of cases, with gradeline's own field names."""

    place: str  # file and line
    written: dict[str, Any]
    levels: dict[str, str] = field(default_factory=dict)  # labels for its stored output, by criterion
    is_promptfoo: bool = False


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


def _input(value: object) -> str | list[RawMessage] | dict[str, Any]:
    if isinstance(value, dict) and not is_conversation([value]):
        _limited(as_json_text(value))
        return dict(sorted(plain(value, keep_spelling=True).items()))
    if not isinstance(value, list | dict):
        return _limited(as_text(value))
    raw_messages = [_message(written) for written in as_list(value)]
    if not any(message.role == "user" for message in read_messages(raw_messages)):
        raise ValueError("holds no message from the user")
    _limited(json_text(raw_messages))
    return raw_messages


def _output(value: object) -> Output:
    if isinstance(value, OutputParts):
        return read_output({"text": read_parts(plain(value)).text} | value)
    return read_output(value if is_output_mapping(value) else as_json_text(value))


def _rubric(value: object) -> list[str | Criterion]:
    if plain(value) is False or (isinstance(value, str) and value.strip().lower() in ("false", "none")):
        return []
    sentences: list[Any] = value if isinstance(value, list) else [value]
    if not all(isinstance(each, Criterion) or (isinstance(each, str) and each.strip()) for each in sentences):
        raise ValueError("needs a sentence, a list of sentences, or false")
    if len(sentences) > MAX_CRITERIA:
        raise ValueError(f"has {len(sentences):,} sentences, more than the limit of {MAX_CRITERIA}")
    if len(sentences) == 1 and re.fullmatch(r"\S+\.(ya?ml|json)", str(sentences[0])):
        raise ValueError(f"'{sentences[0]}' looks like a file; use rubric_file")
    return sentences


def _vars(value: object) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError("needs a mapping")
    return dict(sorted(plain(value, keep_spelling=True).items()))


def _user(value: object) -> list[str] | Goal | None:
    if isinstance(value, dict) and "role" not in value:
        goal = convert(value, Goal)
        if not goal.goal.strip():
            raise ValueError("the goal is empty")
        return goal
    turns = value if isinstance(value, list) else [value]
    if len(turns) >= MAX_USER_TURNS:
        raise ValueError(f"has more than the limit of {MAX_USER_TURNS} turns")
    if any(isinstance(turn, dict) and turn.get("role") != "user" for turn in turns):
        raise ValueError("takes only the user's turns, or a goal")
    texts = [as_text(turn.get("content") if isinstance(turn, dict) else turn) for turn in turns]
    if not all(text.strip() for text in texts):
        raise ValueError("has an empty turn")
    return texts or None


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
    "user": _user,
    "state": lambda value: plain(keep_leading_zeros(value)),
}


def _read_checks(
    written: dict[str, Any], shared: Sequence[Any], causes: list[str], fill: bool | None
) -> list[CheckSpec]:
    may_have_placeholders = shared or written.get("vars") or "expected" in written
    values = values_for_checks(written) if may_have_placeholders else {}
    own = as_list(written.get("checks"))
    checks = []
    for position, check in enumerate([*own, *shared]):
        is_shared = position >= len(own)
        try:
            checks.append(normalise(filled_as_it_says(check, values, True if is_shared else fill)))
        except CAUSES as cause:
            causes.append(f"data.checks: {cause}" if is_shared else str(cause))
        except RecursionError:
            causes.append("its checks are nested too deeply")
    return checks


def as_list(checks: object) -> list[Any]:
    """A case's `checks` may be one check, or nothing."""
    if not checks:
        return []
    return checks if isinstance(checks, list) else [checks]


def _take_input_from_vars(case: Case, answers: Collection[str]) -> None:
    if messages := conversation_in(case.vars.get("messages")):
        case.input = _input(messages)
        return
    given = {name: value for name, value in case.vars.items() if name.lower() not in answers}
    lines = (
        as_json_text(value) if len(given) == 1 else f"{name}: {as_json_text(value)}" for name, value in given.items()
    )
    case.input, case.input_from_vars = "\n".join(lines), True


class Sharing(NamedTuple):
    """What `data.checks` adds to each case."""

    checks: Sequence[Any] = ()
    answers: Collection[str] = ()  # the vars that they name and the prompt does not, which the target must not get


NOTHING_SHARED = Sharing()


def read_case(
    written: dict[str, Any], shared: Sharing = NOTHING_SHARED, *, is_promptfoo: bool = False
) -> tuple[Case, list[str]]:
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
    fill = False if is_promptfoo else None  # promptfoo's values are filled in already
    case = Case(**fields, checks=_read_checks(written, shared.checks, causes, fill))
    if output is not None:
        case.trials = [Trial(output, trial)]
    elif trial and written.get("output") is None:
        causes.append("has a trial but no output; to sample a target several times, set generate.repeats")
    if case.rubric is not None and case.rubric_file:
        causes.append("has both rubric and rubric_file; keep one")
    if not case.input and (case.vars or is_promptfoo) and not isinstance(case.user, Goal):
        try:
            _take_input_from_vars(case, shared.answers)
        except ValueError as cause:
            causes.append(f"vars.messages: {cause}")
    return case, causes
