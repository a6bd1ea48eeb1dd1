"""JSON that people wrote, and files that hold one YAML or JSON document."""

import json
import re
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

import msgspec

from gradeline.common.errors import GradelineError
from gradeline.common.files import read_text
from gradeline.parsing.values import TOO_DEEP, number

_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


def unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        seen: set[str] = set()
        for key, _ in pairs:
            if key in seen:
                raise ValueError(f"the key '{key}' is given twice")
            seen.add(key)
    return mapping


def refuse_constant(word: str) -> NoReturn:
    raise ValueError(f"'{word}' is not JSON; write null, or put it in quotes")


_decoder = json.JSONDecoder(
    object_pairs_hook=unique_keys, parse_float=partial(number, kind=float), parse_constant=refuse_constant
)


def parse_json(text: str, path: Path, first_line: int = 1) -> Any:
    try:
        value = _decoder.decode(text)
        if _SURROGATE.search(text):
            json.dumps(value, ensure_ascii=False, default=str).encode()
    except json.JSONDecodeError as error:
        place = f"{path}:{first_line + error.lineno - 1}"
        raise GradelineError(f"{place}: not valid JSON: {error.msg}, column {error.colno}") from None
    except UnicodeEncodeError:
        raise GradelineError(f"{path}:{first_line}: holds half of a character (a lone surrogate escape)") from None
    except RecursionError:
        raise GradelineError(f"{path}:{first_line}: {TOO_DEEP}") from None
    except ValueError as error:
        raise GradelineError(f"{path}:{first_line}: {error}") from None
    return value


def item_lines(text: str, key: str | None) -> list[int]:
    """The line on which each item of a JSON list starts."""
    data = text.encode()
    try:
        listed = msgspec.json.decode(data, type=dict[str, msgspec.Raw])[key] if key else data
        items = msgspec.json.decode(listed, type=list[msgspec.Raw])
    except msgspec.DecodeError:
        return []
    lines, line, position = [], 1, 0
    for item in map(bytes, items):
        start = data.index(item, position)
        line += data.count(b"\n", position, start)
        lines.append(line)
        line += item.count(b"\n")
        position = start + len(item)
    return lines


def read_document(path: Path) -> Any:
    if path.suffix.lower() == ".json":
        return parse_json(read_text(path), path)
    from gradeline.parsing.yaml_files import read_documents

    documents = read_documents(path)
    if len(documents) > 1:
        raise GradelineError(f"{path}: holds {len(documents)} YAML documents, and needs one")
    return documents[0] if documents else {}
