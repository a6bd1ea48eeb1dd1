"""Vars and values, as promptfoo fills them in."""

import json
import math
import re
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

from gradeline.loaders.references import References, is_reference
from gradeline.parsing.templates import PLACEHOLDER, look_up
from gradeline.parsing.values import plain

Spec = dict[str, Any]
MOST_COMBINATIONS = 10_000
MOST_ROUNDS_OF_FILLING = 5
LANGUAGES = {".py": "python"} | dict.fromkeys((".js", ".cjs", ".mjs", ".ts", ".cts", ".mts"), "javascript")
_MEDIA = re.compile(
    r"\.(pdf|jpe?g|png|gif|bmp|webp|svg|tiff?|ico|avif|hei[cf]|mp[34]|wav|ogg|aac|m4[av]|flac|webm|mov|avi)$"
)
_NAME = re.compile(r"\{\{\s*(\w+)\s*\}\}")


def refusal(what: str, why: str = "") -> ValueError:
    return ValueError(f"promptfoo's {what} cannot be honoured" + (f": {why}" if why else ""))


def _as_javascript_number(value: Any) -> Any:
    """Turns 2.0 into 2, as JavaScript writes it. Other values stay."""
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) < 1e21
    return int(value) if is_whole else value


def text_of(value: Any) -> str:
    """As JavaScript writes a value, for which 2.50 is 2.5."""
    value = plain(value)
    if isinstance(value, dict | list | None):
        raise ValueError(f"needs text or a number, not {json.dumps(value)[:60]}")
    return value if isinstance(value, str) else json.dumps(_as_javascript_number(value))


def is_script(reference: str) -> bool:
    return any(Path(name).suffix in LANGUAGES for name in (reference, reference.rpartition(":")[0]))


def rendered(text: str, variables: Spec) -> str:
    if "{" not in text:
        return text
    if re.search(r"\{[%#]", text) or "{{" in PLACEHOLDER.sub("", text):
        raise refusal(f"template logic in '{text[:60]}'", "write the value out")
    return PLACEHOLDER.sub(lambda found: text_of(look_up(found[1], variables)), text)


def _content(path: Path, references: References) -> str:
    if _MEDIA.search(path.name.lower()):
        raise refusal(f"var from '{path.name}'", "models get text only")
    if path.suffix in (".yaml", ".yml"):
        return json.dumps(plain(references.document(path)), ensure_ascii=False, separators=(",", ":"))
    return references.text(path).strip()


def _choices(value: Any, references: References, folder: Path, *, expand: bool) -> list[Any]:
    """promptfoo runs a test once for each item of a var that lists strings, and for each file that it matches."""
    if expand and isinstance(value, list) and value and isinstance(value[0], str):
        return [choice for item in value for choice in _choices(item, references, folder, expand=False)]
    if isinstance(value, str) and (value.startswith("package:") or (is_reference(value) and is_script(value))):
        raise refusal(f"var from the code '{value}'", "reading cases runs no code, so write the value out")
    if is_reference(value):
        return [_content(path, references) for path in references.find_all(value, folder)]
    return [_as_javascript_number(plain(value))]


def _resolved(variables: Spec) -> Spec:
    """A var may name other vars. A name that is none stays as it is."""
    variables = {
        name: value.removesuffix("\n") if isinstance(value, str) else value for name, value in variables.items()
    }
    templates = [name for name, value in variables.items() if isinstance(value, str) and re.search(r"\{[{%]", value)]

    def value_of(found: re.Match[str]) -> str:
        return text_of(variables[found[1]]) if found[1] in variables else found[0]

    for name in templates:
        for _ in range(MOST_ROUNDS_OF_FILLING):
            if len(variables[name]) < 100_000:  # a var that names itself would grow without end
                variables[name] = _NAME.sub(value_of, variables[name])
        is_logic = re.search(r"\{%.*%\}|\{\{\s*(\w+)\s*[^\w\s}]", variables[name], re.DOTALL)
        if is_logic and is_logic[1] in (None, "env", *variables):
            raise refusal(f"template logic in the var '{name}'", "write the value out")
    return variables


def combinations(variables: Spec, references: References, folder: Path, *, expand: bool) -> Iterator[Spec]:
    choices = [_choices(value, references, folder, expand=expand) for value in variables.values()]
    if math.prod(map(len, choices)) > MOST_COMBINATIONS:
        raise ValueError(f"its vars make more than the limit of {MOST_COMBINATIONS:,} combinations")
    for values in product(*choices):
        yield _resolved(dict(zip(variables, values, strict=True)))
