"""`{{ name }}` in prompts, requests and checks. Filling is one pass, so a case's text is never itself a template."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gradeline.common.errors import unknown
from gradeline.common.files import read_text
from gradeline.core.case import Case
from gradeline.parsing.values import as_json_text

# Filters and calls are matched so that they are refused, and not sent to the model as they stand.
PLACEHOLDER = re.compile(r"\{\{ *(\w[\w .-]{0,200}?(?:[|(\[][^{}\n]{0,200}?)?) *\}\}")
Values = Mapping[str, Any]


def values_of(case: Case, **more: object) -> dict[str, Any]:
    """What a template can name. A case's own vars win over the rest."""
    built_in = {"id": case.id, "input": case.input_text, "messages": case.raw_messages, "vars": case.vars}
    return built_in | more | case.vars


def look_up(name: str, values: Values) -> Any:
    """Finds a name, or a dotted path. Raises ValueError if there is none."""
    if name in values:
        return values[name]
    first, _, rest = name.partition(".")
    for key, value in values.items():
        if key.lower() == name.lower():  # a table's headers are read in lower case
            return value
        if key == first and isinstance(value, dict):
            return look_up(rest, value)
    raise ValueError(unknown("var", name, values))


def fill(template: str, values: Values) -> str:
    return PLACEHOLDER.sub(lambda found: as_json_text(look_up(found[1], values)), template)


def fill_tree(template: Any, values: Values) -> Any:
    """Fills each string of a JSON tree. A string that is just one placeholder takes the value's own type."""
    if isinstance(template, str):
        whole = PLACEHOLDER.fullmatch(template)
        return look_up(whole[1], values) if whole else fill(template, values)
    if isinstance(template, dict):
        return {key: fill_tree(value, values) for key, value in template.items()}
    if isinstance(template, list):
        return [fill_tree(value, values) for value in template]
    return template


class Prompt:
    def __init__(self, text: str) -> None:
        self.text = text
        self.placeholders: set[str] = set(PLACEHOLDER.findall(text))

    @classmethod
    def read(cls, root: Path, file: str) -> "Prompt":
        return cls(read_text(root / file) if file else "")

    def for_case(self, case: Case, **more: object) -> str:
        return fill(self.text, values_of(case, **more)) if self.placeholders else self.text
