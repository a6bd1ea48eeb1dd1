"""Checks on outputs that list items."""

import json
import re
from contextlib import suppress
from typing import Annotated

from msgspec import Meta

from gradeline.core.output import Output
from gradeline.parsing.values import as_json_text
from gradeline.scoring.checks import patterns
from gradeline.scoring.checks.base import (
    Finding,
    PartCheck,
    check,
    quoted,
    require_text,
)
from gradeline.scoring.checks.fences import json_in
from gradeline.scoring.reading import as_read, caseless, holds_as_words

Share = Annotated[float, Meta(ge=0, le=1)]
_BULLET = re.compile(r"^[ \t]*(?:(?:[-*+]|\d+[.)])[ \t]+|[•・◦‣][ \t]*|\d+(?:、|[.)](?=[^\x00-\x7f]))[ \t]*)(.+)", re.M)
# After those of ASCII come the commas and semicolons that Unicode does not take for forms of them.
_SEPARATOR = re.compile(r"[;\n]|(?<!\d),|,(?!\d{3}\b)|[\u3001\u060c\u061b\u055d\u1363\u1364\u104a\u1802]")


class ListCheck(PartCheck, kw_only=True):
    pattern: str = ""
    exact: bool = False

    def fold(self, text: str) -> str:
        return text.lower() if self.exact else caseless(as_read(text))

    def names(self, item: str, wanted: str) -> bool:
        return holds_as_words(self.fold(item), self.fold(wanted))

    def __post_init__(self) -> None:
        if self.pattern:
            patterns.compiled(self.pattern)

    def text_of(self, output: Output) -> str:
        if self.part == "context":  # each passage is one item
            return json.dumps(self.value_of(output), ensure_ascii=False)
        return super().text_of(output)

    def items(self, text: str) -> list[str]:
        """The pattern's matches, or a JSON array, or bullet and numbered lines, or the parts between commas."""
        as_given = text
        if not self.exact:
            text = as_read(text)
        if self.pattern:
            matches = patterns.find(self.pattern, text if self.pattern.isascii() else as_given, every=True)
            return [match[match.lastindex or 0] or "" for match in matches]
        with suppress(ValueError):
            if isinstance(listed := json_in(as_given), list):
                return [as_json_text(item) for item in listed]
        if bullets := _BULLET.findall(text):
            return bullets
        return [part.strip() for part in _SEPARATOR.split(text) if part.strip() and not part.rstrip().endswith(":")]


@check("set")
class Set(ListCheck):
    value: list[str]
    precision: Share = 1.0
    recall: Share = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        require_text(*self.value)

    def test_text(self, text: str) -> Finding:
        items = list({self.fold(item): item for item in self.items(text)}.values())
        missing = [wanted for wanted in self.value if not any(self.names(item, wanted) for item in items)]
        extra = [item for item in items if not any(self.names(item, wanted) for wanted in self.value)]
        precision = (len(items) - len(extra)) / len(items) if items else 0.0
        recall = (len(self.value) - len(missing)) / len(self.value)
        found = f"has precision {precision:.2f} and recall {recall:.2f}"
        if missing:
            found += f"; lacks {quoted(*missing)}"
        if extra:
            found += f"; adds {quoted(*extra)}"
        return Finding(precision >= self.precision and recall >= self.recall, found)


@check("ranked")
class Ranked(ListCheck):
    value: str
    top: Annotated[int, Meta(ge=1)] = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        require_text(self.value)

    def test_text(self, text: str) -> Finding:
        for place, item in enumerate(self.items(text), 1):
            if self.names(item, self.value):
                return Finding(
                    place <= self.top, f"lists {quoted(self.value)} in place {place} (top {self.top} needed)"
                )
        return Finding(False, f"does not list {quoted(self.value)}")
