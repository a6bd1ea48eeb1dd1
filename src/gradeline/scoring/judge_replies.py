"""Reading a judge's reply. Anything but one whole verdict is refused."""

import json
import re
from collections.abc import Iterator
from typing import Any

from gradeline.core.rows import Score
from gradeline.core.rubric import Criterion, Rubric
from gradeline.parsing.documents import unique_keys
from gradeline.scoring.quotes import quote_found

MOST_BROKEN_OBJECTS = 200
_OBJECT_START = re.compile(r'\{\s*"')
_decoder = json.JSONDecoder(object_pairs_hook=unique_keys, strict=False)


def _verdicts(text: str) -> Iterator[Any]:
    position = broken = 0
    while start := _OBJECT_START.search(text, position):
        try:
            found, position = _decoder.raw_decode(text, start.start())
        except (json.JSONDecodeError, RecursionError):
            position, broken = start.end(), broken + 1
            # Else a verdict that the output planted, and the judge quoted, would stand in for the judge's own.
            if text.startswith('scores"', position) or broken > MOST_BROKEN_OBJECTS:
                raise ValueError("its JSON is broken") from None
            continue
        if "scores" in found:
            yield found["scores"]


def _text(value: object) -> str:
    return value.encode(errors="replace").decode() if isinstance(value, str) else ""


def _score(scores: Any, criterion: Criterion, output: str) -> Score:
    entry = scores.get(criterion.name) if isinstance(scores, dict) else None
    if not isinstance(entry, dict) or "level" not in entry:
        raise ValueError(f"it gives no level for '{criterion.name}'")
    level = entry["level"]
    if type(level) is not int or level not in criterion.levels:
        raise ValueError(f"the level {json.dumps(level)[:20]} is off the scale of '{criterion.name}'")
    evidence = _text(entry.get("evidence"))
    return Score(
        level, level >= criterion.pass_level, evidence, quote_found(evidence, output), _text(entry.get("reason"))
    )


def read_verdict(reply: str, rubric: Rubric, output: str) -> dict[str, Score]:
    """Raises ValueError with the cause."""
    verdicts = [{c.name: _score(scores, c, output) for c in rubric.criteria} for scores in _verdicts(reply)]
    if not verdicts:
        raise ValueError("it holds no verdict")
    if len({tuple(score.level for score in verdict.values()) for verdict in verdicts}) > 1:
        raise ValueError("it holds two different verdicts")
    return verdicts[-1]
