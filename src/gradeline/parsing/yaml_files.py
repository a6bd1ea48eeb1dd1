"""YAML read as DVC reads it (1.2), with line numbers and with limits on depth and on aliases.

Built on the parser's events: PyYAML's own loader follows YAML 1.1, lets a repeated key win silently,
and overflows the C stack on deep nesting. DVC's ruamel.yaml follows 1.2, but takes twenty times as long on a file of
cases.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from gradeline.common.errors import GradelineError
from gradeline.common.files import MAX_FILE_BYTES, read_text
from gradeline.parsing.values import MAX_DEPTH, TOO_DEEP, Typed, as_text, number

ALIAS_ALLOWANCE, ALIAS_GROWTH = 10_000_000, 100
_INTEGER = re.compile(r"[-+]?[0-9]{1,100}")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+\.[0-9]*|[0-9]+(?=[eE]))([eE][-+]?[0-9]{1,2})?")
_NUMBER_SIGN = re.compile(r" +#\d")
_WORDS: dict[str, object] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    "true": True,
    "false": False,
    **{word: Typed(word, word[0] == "T") for word in ("True", "TRUE", "False", "FALSE")},
}


class Mapping(dict[str, Any]):
    __slots__ = ("line",)
    line: int


def line_of(value: object, otherwise: int = 1) -> int:
    return value.line if isinstance(value, Mapping) else otherwise


class _Builder:
    def __init__(self, text: str) -> None:
        self.events: Iterator[Any] = yaml.parse(text, yaml.CSafeLoader)
        self.lines = text.split("\n") if _NUMBER_SIGN.search(text) else None
        self.anchors: dict[str, tuple[object, int]] = {}
        self.line = 1
        self.size = 0
        self.max_size = min(ALIAS_ALLOWANCE + ALIAS_GROWTH * len(text), 2 * MAX_FILE_BYTES)

    def documents(self) -> list[Any]:
        starts = (event for event in self.events if isinstance(event, yaml.DocumentStartEvent))
        return [document for _ in starts if (document := self.node(next(self.events), 0)) is not None]

    def node(self, event: Any, depth: int) -> Any:
        self.line = event.start_mark.line + 1
        if isinstance(event, yaml.AliasEvent):
            return self.alias(str(event.anchor))
        if depth > MAX_DEPTH:
            raise ValueError(TOO_DEEP)
        if event.tag not in (None, "!") and not event.tag.startswith("tag:yaml.org,2002:"):
            raise ValueError(f"'{event.tag}' would be read as a YAML tag; put the text in quotes")
        before = self.size
        self.size += 8
        if isinstance(event, yaml.ScalarEvent):
            value = self.scalar(event)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self.node(item, depth + 1) for item in self.children()]
        else:
            value = self.mapping(depth)
        if event.anchor:
            self.anchors[event.anchor] = value, self.size - before
        return value

    def children(self) -> Iterator[Any]:
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            yield event

    def alias(self, anchor: str) -> object:
        if anchor not in self.anchors:
            raise ValueError(f"'*{anchor}' is an alias with no anchor before it; put text that starts with * in quotes")
        value, size = self.anchors[anchor]
        self.size += size
        if self.size > self.max_size:
            raise ValueError(f"aliases expand this file past the limit of 10 MB plus {ALIAS_GROWTH} times its size")
        return value

    def scalar(self, event: Any) -> object:
        text: str = event.value
        self.size += len(text)
        if event.style or (event.tag or "").endswith(":str"):
            return text
        if self.lines and text and _NUMBER_SIGN.match(self.lines[event.end_mark.line], event.end_mark.column):
            raise ValueError("YAML would drop the text from ' #' on as a comment; put the whole value in quotes")
        if text in _WORDS:
            return _WORDS[text]
        if _INTEGER.fullmatch(text):
            return number(text, int, may_be_text=True)
        return number(text, float, may_be_text=True) if _FLOAT.fullmatch(text) else text

    def mapping(self, depth: int) -> Mapping:
        mapping = Mapping()
        mapping.line = self.line
        for event in self.children():
            key = as_text(self.node(event, depth + 1))
            if key in mapping:
                raise ValueError(f"the key '{key}' is given twice")
            mapping[key] = self.node(next(self.events), depth + 1)
        merged = mapping.pop("<<", [])
        for defaults in merged if isinstance(merged, list) else [merged]:
            if not isinstance(defaults, dict):
                raise ValueError("'<<' merges mappings only")
            mapping.update({key: value for key, value in defaults.items() if key not in mapping})
        return mapping


def read_documents(path: Path) -> list[Any]:
    builder = _Builder(read_text(path))
    try:
        return builder.documents()
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else builder.line
        raise GradelineError(f"{path}:{line}: not valid YAML: {error.problem} {error.context or ''}".strip()) from None
    except (yaml.YAMLError, ValueError) as error:
        raise GradelineError(f"{path}:{builder.line}: {str(error).splitlines()[0]}") from None
