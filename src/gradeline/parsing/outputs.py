"""Reading an output as own code, an endpoint, a stored case or `gradeline.grade` gives it."""

import json
import logging
from functools import cache
from typing import Annotated, Any

import msgspec
from msgspec import UNSET, Meta, Struct

from gradeline.core.message import Action, actions_in, json_text, parse_arguments, read_messages
from gradeline.core.output import Output, Passage
from gradeline.parsing.thinking import split_leading_block
from gradeline.parsing.values import MAX_TEXT, convert, field_types, plain

log = logging.getLogger(__name__)

TOO_LONG = f"the output is longer than the limit of {MAX_TEXT:,} characters"
_NAME_KEYS = ("name", "tool")
_ARGUMENT_KEYS = ("arguments", "args", "input")
Count = Annotated[int, Meta(ge=0)]


class _Usage(Struct):
    turns: Count | None = None
    tokens_in: Count | None = None
    tokens_out: Count | None = None
    cost_usd: Annotated[float, Meta(ge=0)] | None = None


_KNOWN_KEYS = {"text", "messages", "actions", "context", "error", *field_types(_Usage)}


def is_output_mapping(value: object) -> bool:
    """Whether a mapping holds the parts of an output. Any other mapping is itself the answer, as JSON text."""
    if not isinstance(value, dict):
        return False
    messages = value.get("messages")
    has_roles = isinstance(messages, list) and any(isinstance(turn, dict) and "role" in turn for turn in messages)
    return "text" in value or "actions" in value or has_roles or value.keys() == {"error"}


def read_output(value: Any) -> Output:
    """Reads text, a mapping of an output's parts, or any other JSON. Raises ValueError if it is malformed."""
    value = plain(value)
    if len(_as_text(value)) > MAX_TEXT:
        raise ValueError(TOO_LONG)
    if is_output_mapping(value):
        output = read_parts(value)
    else:
        if isinstance(value, dict) and "context" in value:
            _explain_context()
        output = Output(text=_as_text(value))
    output.text, output.thinking = split_leading_block(output.text)
    if output.thinking and not (output.text or output.actions or output.error):
        output.error = "the output holds thinking and no answer"
    return output


def read_returned(value: Any) -> Output:
    """Reads what own code or an endpoint returned. An empty answer is an error there, unless `text` says so itself."""
    if value is None:
        return Output(text="", error="the answer is empty (None or null)")
    output = read_output(value)
    is_meant = isinstance(value, dict) and value.get("text") is not None
    if not (output.text.strip() or output.actions or output.error or is_meant):
        output.error = 'the answer is empty; return {"text": ""} where that is meant'
    return output


@cache
def _explain_context() -> None:
    log.warning(
        "An output has `context` but no `text`, so all of it is graded as JSON text. "
        'To pass the context on, give {"text": ANSWER, "context": PASSAGES}.'
    )


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def read_parts(given: dict[str, Any]) -> Output:
    """Reads a mapping of an output's parts, whichever of them it has."""
    usage = convert({key: given[key] for key in field_types(_Usage) if key in given}, _Usage)
    output = Output(text="", metadata=_metadata(given), **msgspec.structs.asdict(usage))
    if given.get("messages") is not None:
        output.messages = _as_list(given, "messages")
        try:
            messages = read_messages(output.messages)
        except ValueError as error:
            raise ValueError(f"messages: {error}") from None
        said = [message.text for message in messages if message.role == "assistant" and message.text]
        output.text = said[-1] if said else ""
        output.actions = actions_in(messages)
    if given.get("text") is not None:
        output.text = _as_text(given["text"])
    if given.get("actions") is not None:
        output.actions = [_action(action) for action in _as_list(given, "actions")]
    reports_calls = output.messages is not None or given.get("actions") is not None
    output.called_no_tool = reports_calls and not output.actions
    for action in output.actions:
        action.arguments = plain(action.arguments)  # those that came as JSON text may be nested too deeply
    if (context := given.get("context")) is not None:
        output.context = [_passage(passage) for passage in (context if isinstance(context, list) else [context])]
    if given.get("error"):
        output.error = _as_text(given["error"])
    return output


def _as_list(given: dict[str, Any], key: str) -> list[Any]:
    value = given[key]
    if not isinstance(value, list):
        raise ValueError(f"{key}: needs a list")
    return value


def _metadata(given: dict[str, Any]) -> dict[str, Any]:
    others = {key: value for key, value in given.items() if key not in _KNOWN_KEYS}
    nested = others.get("metadata")
    if isinstance(nested, dict) and not nested.keys() & others.keys():
        del others["metadata"]
        return nested | others
    return others


def _passage(passage: object) -> Passage:
    return passage if isinstance(passage, str | dict) else json_text(passage)


def _action(given: object) -> Action:
    if isinstance(given, str):
        return Action(given)
    if not isinstance(given, dict):
        raise ValueError("actions: each needs to be a name, or a mapping with a name")
    rest = dict(given)
    function = rest.get("function")
    in_openai_form = isinstance(function, dict) and not rest.keys() & set(_NAME_KEYS)
    if in_openai_form:
        rest |= rest.pop("function")
    name_key = next((key for key in _NAME_KEYS if rest.get(key) is not None), None)
    if name_key is None:
        raise ValueError("actions: one has no name")
    name, result = str(rest.pop(name_key)), rest.pop("result", UNSET)
    arguments_key = next((key for key in _ARGUMENT_KEYS if key in rest), None)
    if arguments_key is None and not in_openai_form:
        return Action(name, rest, result)
    arguments = parse_arguments(rest.pop(arguments_key or "", None))
    return Action(name, arguments, result, rest or UNSET)
