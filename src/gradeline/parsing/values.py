"""Values as people typed them, and their conversion to declared types."""

import re
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

import msgspec
from msgspec import inspect

from gradeline.common.errors import unknown

MAX_TEXT = 10_000_000
MAX_DEPTH = 50
TOO_DEEP = f"nested deeper than the limit of {MAX_DEPTH} levels"
S = TypeVar("S", bound=msgspec.Struct)
_TEXTS = list[str]
_TYPE_NAMES: dict[type, str] = {inspect.StrType: "text", inspect.BoolType: "true or false", inspect.ListType: "a list"}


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
    """Turns what a parser gave into ordinary JSON values. Raises ValueError if it is nested too deeply."""
    if isinstance(value, str):
        return value
    if depth > MAX_DEPTH:
        raise ValueError(TOO_DEEP)
    if isinstance(value, Typed):
        return value.source if keep_spelling and value.may_be_text else value.value
    if isinstance(value, dict):
        return {key: plain(item, keep_spelling, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item, keep_spelling, depth + 1) for item in value]
    return value


@cache
def field_types(kind: type[msgspec.Struct]) -> dict[str, Any]:
    return {field.encode_name: field.type for field in msgspec.structs.fields(kind)}


def convert(data: object, kind: type[S], noun: str = "key") -> S:
    """Fits a mapping to a struct. Raises ValueError with the key at fault and what it needs."""
    if not isinstance(data, dict):
        raise ValueError(f"needs a mapping, not '{as_json_text(data)[:60]}'")
    types = field_types(kind)
    if unknown_keys := [key for key in data if key not in types]:
        raise ValueError("; ".join(unknown(noun, key, types) for key in unknown_keys))
    fitted = {}
    for key, value in data.items():
        try:
            fitted[key] = _fit(value, types[key])
        except ValueError as error:
            raise ValueError(f"{key}: {error}") from None
    try:
        return msgspec.convert(fitted, kind, strict=False, str_keys=True)
    except msgspec.ValidationError as error:
        # With no field at fault, the struct's own `__post_init__` refused, in its own words.
        raise ValueError(_field_at_fault(fitted, kind) or str(error)) from None


def _fit(value: object, wanted: Any) -> object:
    if wanted is str:
        return as_text(value)
    if wanted == _TEXTS:
        return as_texts(value)
    if isinstance(wanted, type) and issubclass(wanted, msgspec.Struct):
        return convert(value, wanted)
    return plain(value)


def _field_at_fault(given: dict[str, Any], kind: type[msgspec.Struct]) -> str | None:
    for field in msgspec.structs.fields(kind):
        key = field.encode_name
        if key not in given:
            if field.required:
                return f"needs `{key}`"
            continue
        try:
            msgspec.convert(given[key], field.type, strict=False, str_keys=True)
        except msgspec.ValidationError:
            return f"{key} '{as_json_text(given[key])[:60]}': needs {_describe(inspect.type_info(field.type))}"
    return None


def _describe(wanted: inspect.Type) -> str:
    """Names a type in plain words."""
    match wanted:
        case inspect.UnionType(types=options):
            return " or ".join(_describe(option) for option in options if not isinstance(option, inspect.NoneType))
        case inspect.LiteralType(values=values):
            return " or ".join(f"'{value}'" for value in values)
        case inspect.IntType():
            return f"a whole number{_bounds(wanted)}"
        case inspect.FloatType():
            return f"a number{_bounds(wanted)}"
        case inspect.ListType(item_type=item) if not isinstance(item, inspect.AnyType):
            return f"a list, with each item {_describe(item)}"
        case inspect.DictType(value_type=value) if not isinstance(value, inspect.AnyType):
            return f"a mapping, with each value {_describe(value)}"
        case inspect.StructType(fields=fields):
            return "a mapping of " + ", ".join(f"`{field.encode_name}` ({_describe(field.type)})" for field in fields)
    return _TYPE_NAMES.get(type(wanted), "a mapping")


def _bounds(number_type: inspect.IntType | inspect.FloatType) -> str:
    if number_type.ge is None:
        return ""
    return f" from {number_type.ge:g} " + ("up" if number_type.le is None else f"to {number_type.le:g}")
