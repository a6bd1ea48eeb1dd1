"""The example's target: a retriever that counts shared words, and a writer that needs no model.

The writer looks for its two rules in the prompt, so deleting one changes its answers.
"""

import re
from pathlib import Path
from typing import Any

DOCUMENTS = Path(__file__).parents[1] / "data/docs"
TOP = 2
COMMON = {"the", "for", "are", "can", "how", "what", "when", "doe", "many", "long", "there", "you"}


def words(text: str) -> set[str]:
    return {word.removesuffix("s") for word in re.findall(r"[a-z]{3,}", text.lower())} - COMMON


def sentences(text: str) -> list[str]:
    return re.findall(r"\S[^.]*\.", text)


def retrieve(question: str) -> list[dict[str, str]]:
    passages = [{"id": file.stem, "text": file.read_text().strip()} for file in sorted(DOCUMENTS.glob("*.md"))]
    passages.sort(key=lambda passage: len(words(passage["text"]) & words(question)), reverse=True)
    return passages[:TOP]


def write(question: str, passages: list[dict[str, str]], prompt: str) -> str:
    known = [sentence for passage in passages for sentence in sentences(passage["text"])]
    best = max(known, key=lambda sentence: len(words(sentence) & words(question)))
    if not words(best) & words(question) and "say that you do not know" in prompt:
        return "I do not know."
    if "Say nothing that the passages do not say" in prompt:
        return best
    return f"{best} Staff will gladly make an exception."


def answer(case: dict[str, Any], prompt: str) -> dict[str, Any]:
    """Return the passages with the answer, so that checks and the judge can see them."""
    passages = retrieve(case["input"])
    return {"text": write(case["input"], passages, prompt), "context": passages}
