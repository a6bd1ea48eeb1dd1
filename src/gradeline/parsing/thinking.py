"""Separating a model's thinking from its answer."""

import json
import re
from itertools import islice
from typing import NamedTuple

TAGS = {"<think>": "</think>", "<thinking>": "</thinking>", "[THINK]": "[/THINK]"}
MOST_JSON_STARTS = 200
_JSON_START = re.compile(r'\{\s*"|\[\s*"|\A\s*"')
_decoder = json.JSONDecoder(strict=False)


class Split(NamedTuple):
    answer: str
    thinking: str


def split_leading_block(text: str) -> Split:
    """For what own code gave or people stored: only a whole block at the very start is thinking."""
    start = text.lstrip()
    for opening, closing in TAGS.items():
        if start.startswith(opening) and closing in start:
            thinking, _, answer = start.removeprefix(opening).partition(closing)
            return Split(answer.lstrip(), thinking.strip())
    return Split(text, "")


def split_model_reply(text: str) -> Split:
    """For a model's own reply, which may be cut off while thinking, or whose chat template wrote the opening tag."""
    start = text.lstrip()
    for opening, closing in TAGS.items():
        if start.startswith(opening):
            return split_leading_block(text if closing in text else text + closing)
    thinking, closing, answer = text.partition("</think>")
    if closing and "<think>" not in thinking and not _is_inside_json(text, len(thinking)):
        return Split(answer.lstrip(), thinking.strip())
    return Split(text, "")


def _is_inside_json(text: str, position: int) -> bool:
    for start in islice(_JSON_START.finditer(text, 0, position), MOST_JSON_STARTS):
        try:
            _, end = _decoder.raw_decode(text, start.end() - len(start[0].lstrip()))
        except (ValueError, RecursionError):
            continue
        if end > position:
            return True
    return False
