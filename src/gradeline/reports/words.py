"""Word-level differences between two texts."""

import re
from typing import Literal

Piece = tuple[Literal["same", "removed", "added"], str]
MOST_WORDS = 20_000
CONTEXT = 60


def word_diff(before: str, after: str, most_words: int = MOST_WORDS) -> list[Piece]:
    """From the first difference on, `most_words` are aligned; whatever differs after them counts as replaced whole."""
    from rapidfuzz.distance import Indel, Postfix, Prefix

    old, new = (re.findall(r"\S+\s*|\s+", text) for text in (before, after))
    head = Prefix.similarity(old, new)
    tail = Postfix.similarity(old[head:], new[head:])
    gone, come = old[head : len(old) - tail], new[head : len(new) - tail]
    spans = Indel.opcodes(gone[:most_words], come[:most_words]).as_list()
    spans.append(("replace", most_words, len(gone), most_words, len(come)))
    pieces: list[Piece] = [("same", "".join(old[:head]))]
    removed = added = ""
    for tag, start, end, new_start, new_end in spans:
        if tag == "equal":
            pieces += [("removed", removed), ("added", added), ("same", "".join(gone[start:end]))]
            removed = added = ""
        else:
            removed, added = removed + "".join(gone[start:end]), added + "".join(come[new_start:new_end])
    pieces += [("removed", removed), ("added", added), ("same", "".join(old[len(old) - tail :]))]
    return [piece for piece in pieces if piece[1]]


def short_diff(before: str, after: str, most: int) -> list[Piece]:
    """Within about `most` characters: long unchanged stretches lose their middle, and then the end is cut."""
    pieces = word_diff(before, after, min(most, MOST_WORDS))
    if sum(len(text) for _, text in pieces) <= most:
        return pieces
    kept: list[Piece] = []
    left = most
    for kind, whole in pieces:
        long = kind == "same" and len(whole) > 2 * CONTEXT + 3
        text = f"{whole[:CONTEXT]} … {whole[-CONTEXT:]}" if long else whole
        if left <= 0:
            return [*kept, ("same", "… [cut]")]
        kept.append((kind, text if len(text) <= most // 2 else f"{text[: most // 2]}… [cut]"))
        left -= len(kept[-1][1]) + 12
    return kept


def marked(pieces: list[Piece]) -> str:
    """As `git diff --word-diff` shows it."""
    forms = {"same": "{}", "removed": "[-{}-]", "added": "{{+{}+}}"}
    return "".join(forms[kind].format(text) for kind, text in pieces)
