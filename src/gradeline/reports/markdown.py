"""Markdown that also reads well in a terminal."""

import re
from collections.abc import Sequence

from gradeline.common.wording import fence_for, printable

COMMENT_LIMIT = 30_000  # a summary and a diff share one GitHub comment, which takes 65,536 characters


def block(text: str) -> str:
    fence = fence_for(text, 3)
    return f"{fence}text\n{printable(text)}\n{fence}"


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    # A pipe ends a cell even inside a code span, and a backslash before it would undo its escape.
    cells = [[re.sub(r"(\\*)\|", r"\1\1\\|", cell) for cell in row] for row in (header, *rows)]
    widths = [max(3, *(len(row[column]) for row in cells)) for column in range(len(header))]
    lines = [[cell.ljust(width) for cell, width in zip(row, widths, strict=True)] for row in cells]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def bullets(lines: Sequence[str], most: int, rest: str = "") -> str:
    more = [f"… and {len(lines) - most:,} more{rest}"] if len(lines) > most else []
    return "\n".join(f"- {line}" for line in (*lines[:most], *more))


def document(parts: Sequence[str], limit: int = COMMENT_LIMIT) -> str:
    """Whole parts, for as long as they fit a pull request's comment."""
    kept: list[str] = []
    for part in filter(None, parts):
        if (limit := limit - len(part.encode()) - 2) < 0:
            kept.append("… [cut to fit a comment; `gradeline report` has everything]")
            break
        kept.append(part)
    return "\n\n".join(kept) + "\n"
