"""`{{ name }}` in prompts, requests and checks. Filling is one pass, so a case's text is never itself a template."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from gradeline.common.errors import unknown
from gradeline.common.files import read_text
from gradeline.core.case import Case
from gradeline.core.message import RawMessage, conversation_in, is_conversation
from gradeline.parsing.documents import read_document
from gradeline.parsing.values import as_json_text, plain

# Filters and calls are matched so that they are refused, and not sent to the model as they stand.
PLACEHOLDER = re.compile(r"\{\{ *(\w[\w .-]{0,200}?(?:[|(\[][^{}\n]{0,200}?)?) *\}\}")
Values = Mapping[str, Any]


def values_of(case: Case, **more: object) -> dict[str, Any]:
    """What a template can name. A case's own vars win over the rest."""
    given = case.input if isinstance(case.input, dict) else case.input_text
    built_in = {"id": case.id, "input": given, "messages": case.raw_messages, "vars": case.vars}
    if case.state is not None:
        built_in["state"] = case.state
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


def placeholders_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        if "{{" in value:
            yield from PLACEHOLDER.findall(value)
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from placeholders_in(item)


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


def _fill_texts(template: Any, values: Values) -> Any:
    if isinstance(template, dict):
        return {key: _fill_texts(value, values) for key, value in template.items()}
    if isinstance(template, list):
        return [_fill_texts(value, values) for value in template]
    return fill(template, values) if isinstance(template, str) else template


class Prompt:
    """A text, or a list of messages."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.messages = conversation_in(text)
        self.placeholders: set[str] = set(PLACEHOLDER.findall(text))

    @classmethod
    def read(cls, root: Path, file: str) -> "Prompt":
        text = read_text(root / file) if file else ""
        is_yaml_list = file.endswith((".yaml", ".yml")) and re.search(r"^\s*(- )?\s*role:", text, re.MULTILINE)
        if is_yaml_list or (file.endswith(".json") and '"role"' in text):
            document = plain(read_document(root / file))  # which says where it is broken
            if is_yaml_list and is_conversation(document):
                text = as_json_text(document)
        return cls(text)

    def messages_for(self, case: Case, **more: object) -> list[RawMessage] | None:
        """None if the prompt is a text. One that is just a placeholder is whatever that stands for."""
        if self.messages:
            return list(_fill_texts(self.messages, values_of(case, **more)))
        whole = PLACEHOLDER.fullmatch(self.text.strip()) if self.placeholders else None
        return conversation_in(look_up(whole[1], values_of(case, **more))) if whole else None

    def for_case(self, case: Case, **more: object) -> str:
        if not self.placeholders:
            return self.text
        if self.messages:  # a value's quotation marks must not end the string in which it stands
            return as_json_text(self.messages_for(case, **more))
        return fill(self.text, values_of(case, **more))
