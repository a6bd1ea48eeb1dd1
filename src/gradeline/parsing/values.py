"""Values as people typed them, and their conversion to declared types."""

import re
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

import msgspec

from gradeline.common.errors import unknown

MAX_DEPTH = 50
TOO_DEEP = f"nested deeper than the limit of {MAX_DEPTH} levels"
S = TypeVar("S", bound=msgspec.Struct)


@dataclass(frozen=True, slots=True)
class Typed:
    """A number or truth value whose spelling would be lost: `007` is 7 as a limit, and `007` as an id."""

    source: str
    value: float | bool
    may_be_text: bool = False  # YAML cannot tell the version 1.10 from the number, as JSON can


def number(source: str, kind: type[int] | type[float], may_be_text: bool = False) -> float | Typed:
    value = kind(source)
    return value if repr(value) == source else Typed(source, value, may_be_text)


def as_text(value: object) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, Typed):
        return value.source
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        return repr(value)
    raise ValueError(f"needs text, not {'nothing' if value is None else 'a list or mapping (put it in quotes)'}")


def as_json_text(value: object) -> str:
    """Text as it is, and anything else as JSON."""
    return as_text(value) if isinstance(value, str | Typed) else msgspec.json.encode(plain(value)).decode()


def as_texts(value: object) -> list[str]:
    """A list, or one cell that holds a list."""
    if isinstance(value, list):
        return [as_text(item) for item in value]
    text = as_text(value).strip()
    if text.startswith('["'):
        return msgspec.json.decode(text, type=list[str])
    # The comma of 1,000 separates nothing.
    separator = next((re.escape(mark) for mark in "\n|;" if mark in text), r"(?<!\d),|,(?!\d{3}\b)")
    return [item.strip() for item in re.split(separator, text) if item.strip()]


def plain(value: Any, keep_spelling: bool = False, depth: int = 0) -> Any:
    if isinstance(value, str):
        return value
    if depth > MAX_DEPTH:
        raise ValueError(TOO_DEEP)
    if isinstance(value, Typed):
        return value.source if keep_spelling and value.may_be_text else value.value
    if isinstance(value, dict):
        return {key: plain(item, keep_spelling, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [plain(item, keep_spelling, depth + 1) for item in value]
    return value


@cache
def field_types(kind: type[msgspec.Struct]) -> dict[str, Any]:
    return {field.encode_name: field.type for field in msgspec.structs.fields(kind)}


def convert(data: object, kind: type[S], noun: str = "key") -> S:
    """Fit a mapping to a struct. Raises ValueError with the offending word."""
    if not isinstance(data, dict):
        raise ValueError(f"needs a mapping, not '{as_json_text(data)[:60]}'")
    types = field_types(kind)
    if strangers := [key for key in data if key not in types]:
        raise ValueError("; ".join(unknown(noun, key, types) for key in strangers))
    fitted = {}
    for key, value in data.items():
        try:
            fitted[key] = _fit(value, types[key])
        except ValueError as error:
            raise ValueError(f"{key}: {error}") from None
    try:
        return msgspec.convert(fitted, kind, strict=False, str_keys=True)
    except msgspec.ValidationError as error:
        cause, _, where = str(error).partition(" - at `$.")
        key, cause = where.rstrip("`"), _in_plain_words(cause)
        shown = f" '{as_json_text(fitted[key])[:60]}'" if key in fitted else ""
        raise ValueError(f"{key}{shown}: {cause}" if key else cause) from None


_TEXTS = list[str]
_WORDS = {"int": "a whole number", "float": "a number", "str": "text", "bool": "true or false", "array": "a list"}


def _in_plain_words(cause: str) -> str:
    wanted = re.match(r"Expected `(\w+)[^`]*`([^,]*)", cause)
    if wanted:
        return f"needs {_WORDS.get(wanted[1], 'a mapping')}{wanted[2]}"
    return cause.replace("Object missing required field", "needs").replace("Invalid enum value", "cannot be")


def _fit(value: object, wanted: Any) -> object:
    if wanted is str:
        return as_text(value)
    if wanted == _TEXTS:
        return as_texts(value)
    if isinstance(wanted, type) and issubclass(wanted, msgspec.Struct):
        return convert(value, wanted)
    return plain(value)
