"""Whether a judge's evidence really stands in the output."""

import re
import unicodedata

_MARKS = "'\"`\u2018\u2019\u201a\u201c\u201d\u201e\u00ab\u00bb"
_ONE_STYLE = str.maketrans(dict.fromkeys(_MARKS, "'"))


def _folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).translate(_ONE_STYLE).casefold().split())


def _core(evidence: str) -> str:
    return _folded(evidence).strip("' ")


def quote_found(evidence: str, output: str) -> bool:
    """Whether the evidence stands in the output, whatever its letter case, spacing and style of quotation marks."""
    quote = _core(evidence)
    return bool(quote) and (evidence in output or quote in _folded(output))


def quote_span(evidence: str, output: str) -> tuple[int, int] | None:
    """Where the evidence stands in the output, so that a page can highlight it."""
    if evidence.strip() and (start := output.find(evidence)) >= 0:
        return start, start + len(evidence)
    words = evidence.translate(_ONE_STYLE).strip("' \n").split()
    found = words and re.search(r"\s+".join(map(re.escape, words)), output.translate(_ONE_STYLE), re.IGNORECASE)
    return found.span() if found else None
