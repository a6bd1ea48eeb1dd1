"""JSON in an answer, which models often put in a code fence."""

import json
import re
from contextlib import suppress
from typing import Any

from gradeline.parsing.documents import refuse_constant
from gradeline.scoring.checks.base import UndecidedError

_FENCE = re.compile(r"```+(?:json5?\b|jsonc\b|[a-z]*(?=[ \t]*\r?\n))?", re.IGNORECASE)


def strict_json(text: str) -> Any:
    return json.loads(text, parse_constant=refuse_constant)


def json_in(text: str) -> Any:
    """The whole text, or else its one fenced block of JSON. Raises ValueError if there is none."""
    try:
        return strict_json(text)
    except ValueError:
        documents = []
        for block in _FENCE.split(text)[1::2]:
            with suppress(ValueError):
                documents.append(strict_json(block))
        if not documents:
            raise
    if any(document != documents[0] for document in documents):
        raise UndecidedError("holds several different blocks of JSON")
    return documents[0]
