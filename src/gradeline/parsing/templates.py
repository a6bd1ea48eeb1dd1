"""`{{ name }}` in prompts and requests. Filling is one pass, so a case's text is never itself a template."""

import re
from collections.abc import Mapping
from typing import Any

from gradeline.common.errors import unknown
from gradeline.core.rows import Case
from gradeline.parsing.values import as_json_text

# Filters and calls are matched so that they are refused, and not sent to the model as they stand.
PLACEHOLDER = re.compile(r"\{\{ *(\w[\w .-]{0,200}?(?:[|(\[][^{}\n]{0,200}?)?) *\}\}")


def values_of(case: Case) -> dict[str, Any]:
    return {"id": case.id, "input": case.input_text, "messages": case.messages, "vars": case.vars} | case.vars


def look_up(name: str, values: Mapping[str, Any]) -> Any:
    if name in values:
        return values[name]
    first, _, rest = name.partition(".")
    for key, value in values.items():
        if key.lower() == name.lower():  # a table's headers are read in lower case
            return value
        if key == first and isinstance(value, dict):
            return look_up(rest, value)
    raise ValueError(unknown("var", name, values))


def fill(template: str, values: Mapping[str, Any]) -> str:
    return PLACEHOLDER.sub(lambda found: as_json_text(look_up(found[1], values)), template)


def fill_tree(template: Any, values: Mapping[str, Any]) -> Any:
    """Fills each string of a JSON tree. One that is just a placeholder takes the value's own type."""
    if isinstance(template, str):
        whole = PLACEHOLDER.fullmatch(template)
        return look_up(whole[1], values) if whole else fill(template, values)
    if isinstance(template, dict):
        return {key: fill_tree(value, values) for key, value in template.items()}
    return [fill_tree(value, values) for value in template] if isinstance(template, list) else template


class Prompt:
    def __init__(self, text: str) -> None:
        self.text = text
        self.placeholders: set[str] = set(PLACEHOLDER.findall(text))

    def for_case(self, case: Case) -> str:
        return fill(self.text, values_of(case)) if self.placeholders else self.text
