"""Whether a judge's evidence really stands in the output."""

import re

from gradeline.scoring.reading import as_read, caseless

_ONE_MARK = str.maketrans('"`', "''")  # a judge that writes JSON changes double quotation marks


def _folded(text: str) -> str:
    return " ".join(caseless(as_read(text)).translate(_ONE_MARK).split())


def quote_found(evidence: str, output: str) -> bool:
    """Whether the evidence stands in the output, whatever its letter case, spacing and style of quotation marks."""
    quote = _folded(evidence).strip("' ")
    return bool(quote) and (evidence in output or quote in _folded(output))


def _of_same_length(text: str) -> str:
    table = {ord(character): read for character in set(text) if len(read := as_read(character)) == 1}
    return text.translate(table).translate(_ONE_MARK)


def quote_span(evidence: str, output: str) -> tuple[int, int] | None:
    """Where the evidence stands in the output, so that a page can highlight it."""
    if evidence.strip() and (start := output.find(evidence)) >= 0:
        return start, start + len(evidence)
    words = _of_same_length(evidence).strip("' \n").split()
    found = words and re.search(r"\s+".join(map(re.escape, words)), _of_same_length(output), re.IGNORECASE)
    return found.span() if found else None
