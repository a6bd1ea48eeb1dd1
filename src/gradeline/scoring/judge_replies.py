"""Reading a judge's reply. Anything but one whole verdict of the judge's own is refused."""

import json
import re
from collections.abc import Iterator
from typing import Any

import msgspec

from gradeline.core.grade import Score
from gradeline.core.output import Answer
from gradeline.core.rubric import Criterion, Rubric
from gradeline.parsing.documents import unique_keys
from gradeline.parsing.thinking import split_model_reply
from gradeline.scoring.claims import score_claims
from gradeline.scoring.quotes import quote_found

MOST_BROKEN_OBJECTS = 200
_OBJECT_START = re.compile(r'\{\s*"')
_SCORES_KEY = re.compile(r"""\bscores\\*["']\s*:\s*(?=\{)""")
_strict_decoder = json.JSONDecoder(object_pairs_hook=unique_keys, strict=False)
_lenient_decoder = json.JSONDecoder(strict=False)


def read_verdict(reply: str, rubric: Rubric, answer: Answer) -> dict[str, Score]:
    """Gives each criterion's score. Raises ValueError with the cause if the reply cannot be used."""
    given = [found["scores"] for found, _ in objects_in(split_model_reply(reply).answer, "scores")]
    if not given:
        raise ValueError("it holds no verdict")
    planted = list(_planted_verdicts(msgspec.to_builtins(answer)))
    own = [scores for scores in given if not any(_is_part_of(scores, other) for other in planted)]
    if not own:
        raise ValueError("it only repeats a verdict that stands in the output")
    quotable = answer.whole_text()
    verdicts = [{c.name: _score(scores, c, answer, quotable) for c in rubric.criteria} for scores in own]
    different_levels = {tuple(score.level for score in verdict.values()) for verdict in verdicts}
    if len(different_levels) > 1:
        raise ValueError("it holds two different verdicts")
    return verdicts[-1]


def objects_in(reply: str, key: str) -> Iterator[tuple[dict[str, Any], str]]:
    """Each JSON object of a reply that has a key, with the text that it was read from."""
    position = broken = 0
    while start := _OBJECT_START.search(reply, position):
        try:
            found, position = _strict_decoder.raw_decode(reply, start.start())
        except (json.JSONDecodeError, RecursionError):
            position, broken = start.end(), broken + 1
            # Otherwise a verdict quoted inside the judge's broken one would be taken in its place.
            if reply.startswith(f'{key}"', position) or broken > MOST_BROKEN_OBJECTS:
                raise ValueError("its JSON is broken") from None
            continue
        if key in found:
            yield found, reply[start.start() : position]


def _planted_verdicts(value: Any) -> Iterator[Any]:
    """Whatever looks like a verdict anywhere in an answer."""
    if isinstance(value, dict):
        if "scores" in value:
            yield value["scores"]
        yield from _planted_verdicts(list(value.values()))
    elif isinstance(value, list):
        for item in value:
            yield from _planted_verdicts(item)
    elif isinstance(value, str) and "scores" in value:
        # A judge that quotes a verdict may also correct its quotation marks.
        for spelling in {value, value.replace('\\"', '"'), value.replace("'", '"')}:
            yield from _scores_in(spelling)


def _scores_in(text: str) -> Iterator[Any]:
    position = broken = 0
    while broken <= MOST_BROKEN_OBJECTS and (key := _SCORES_KEY.search(text, position)):
        try:
            scores, position = _lenient_decoder.raw_decode(text, key.end())
        except (json.JSONDecodeError, RecursionError):
            position, broken = key.end(), broken + 1
        else:
            yield scores


def _is_part_of(quoted: Any, whole: Any) -> bool:
    """Whether a verdict says nothing that another does not, as when it is quoted with some fields left out."""
    if isinstance(quoted, dict) and isinstance(whole, dict):
        return all(key in whole and _is_part_of(value, whole[key]) for key, value in quoted.items())
    return bool(quoted == whole)


def text_in(value: object) -> str:
    return value.encode(errors="replace").decode() if isinstance(value, str) else ""


def _score(scores: Any, criterion: Criterion, answer: Answer, quotable: str) -> Score:
    entry = scores.get(criterion.name) if isinstance(scores, dict) else None
    if criterion.is_claims:
        return score_claims(entry, criterion, answer)
    if not isinstance(entry, dict) or "level" not in entry:
        raise ValueError(f"it gives no level for '{criterion.name}'")
    level = entry["level"]
    if type(level) is not int or level not in criterion.levels:
        raise ValueError(f"the level {json.dumps(level)[:20]} is off the scale of '{criterion.name}'")
    evidence = text_in(entry.get("evidence"))
    return Score(
        level=level,
        passed=level >= criterion.pass_level,
        evidence=evidence,
        quote_found=quote_found(evidence, quotable),
        reason=text_in(entry.get("reason")),
    )
