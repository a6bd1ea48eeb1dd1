"""Why the wire trips."""

from typing import Literal, TypedDict


class Reason(TypedDict):
    """The text is Markdown. It holds ids and numbers but no case text, since it goes to git under either store."""

    kind: Literal["target", "judge", "errors", "cases", "limit"]
    text: str
