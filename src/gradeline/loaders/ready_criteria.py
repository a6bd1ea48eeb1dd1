"""Criteria that a rubric can use by their name alone. Their words are part of call keys."""

from typing import Any

READY: dict[str, dict[str, Any]] = {
    "correct": {
        "description": (
            "The output gives the answer that the reference answer gives, and contradicts it nowhere. "
            "Other wording, and more detail, are fine."
        ),
        "needs": "expected",
    },
    "relevant": {
        "description": (
            "The output addresses what the input asks, and does not stray to other subjects. "
            "Whether it is right does not matter here."
        ),
    },
    "abstains": {
        "description": (
            "If the retrieved context does not hold the answer, the output says that it cannot answer, and offers no "
            "guess. If the context does hold the answer, the output does not decline."
        ),
        "needs": "context",
    },
    "faithful": {"kind": "claims"},
}
