"""Finding the answer in what an endpoint sent: JSON, plain text or server-sent events."""

import json
from collections.abc import Iterator
from typing import Any

from gradeline.calls.errors import RejectedError
from gradeline.common.wording import one_line
from gradeline.parsing.json_paths import json_path
from gradeline.parsing.outputs import is_output_mapping
from gradeline.parsing.values import TOO_DEEP

TRIES_ON_GARBAGE = 3
END_OF_STREAM = "[DONE]"
_NOT_JSON = object()


def _json_in(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return _NOT_JSON
    except RecursionError:
        raise RejectedError(f"the reply is {TOO_DEEP}") from None


def _json_or_text(text: str) -> Any:
    """For what is not declared to be JSON. A bare number such as 1.50 stays as it was written."""
    value = _json_in(text)
    return value if isinstance(value, dict | list | str) else text


class AnswerReader:
    def __init__(self, path: str) -> None:
        self.path = path
        self.find = json_path(path)

    def read(self, content: bytes, content_type: str) -> Any:
        """The answer, as a Python target would return it. Raises RejectedError if there is none."""
        from email.message import Message

        header = Message()
        header["content-type"] = content_type
        try:
            text = content.decode(header.get_content_charset("utf-8")).removeprefix("\N{BYTE ORDER MARK}")
        except (UnicodeDecodeError, LookupError):
            raise RejectedError(f"the reply is not text in the encoding that it names ({content_type})") from None
        if header.get_content_type() == "text/event-stream":
            return _joined(list(self._pieces_of_stream(text)))
        document = _json_in(text) if "json" in header.get_content_subtype() else _json_or_text(text)
        is_web_page = text.lstrip()[:9].lower().startswith(("<!doctype", "<html"))
        if document is _NOT_JSON or is_web_page:
            raise RejectedError(f"the reply is neither JSON nor plain text: {one_line(text)}", TRIES_ON_GARBAGE)
        if not (found := self.find(document)):
            raise RejectedError(f"the reply has nothing at {self.path}: {one_line(text)}")
        return found[0]

    def _pieces_of_stream(self, text: str) -> Iterator[Any]:
        from sseclient import SSEClient

        for event in SSEClient(line for line in [text.encode()]).events():
            data = _json_or_text(event.data)
            if event.event == "error" or (isinstance(data, dict) and data.get("error")):
                raise RejectedError(f"the stream reported an error: {one_line(event.data)}")
            if event.data != END_OF_STREAM:
                yield from (piece for piece in self.find(data)[:1] if piece is not None)


def _joined(pieces: list[Any]) -> Any:
    """Joins the texts of a stream's events. Events that are mappings can add the other parts of an output."""
    if all(isinstance(piece, str) for piece in pieces):
        return "".join(pieces)
    parts: dict[str, Any] = {}
    for piece in pieces:
        for key, value in (piece if isinstance(piece, dict) else {"text": _piece_text(piece)}).items():
            earlier: Any = parts.get(key)
            adds_on = (key == "text" or isinstance(value, list)) and type(earlier) is type(value)
            if value is not None:
                parts[key] = earlier + value if adds_on else value
    if not is_output_mapping(parts):
        raise RejectedError(f"the events hold no `text`; set `answer` to the path of theirs, among {', '.join(parts)}")
    return parts


def _piece_text(piece: Any) -> str:
    return piece if isinstance(piece, str) else json.dumps(piece, ensure_ascii=False)
