"""The example's target: a support assistant that quotes the policy lines closest to the question.

It needs no model and holds no policy of its own, so an edit to the prompt really changes its answers.
It matches words, not meanings, which is why some cases fail.
"""

import re
from collections import Counter
from typing import Any

NO_ANSWER = "Sorry, I can't answer that from our shop's policy. Please contact the support team."
COMMON = re.compile(
    r"a|about|an|and|are|as|at|be|but|by|can|do|does|for|from|go|have|how|i|if|in|is|it|me|my|not|of|on|only"
    r"|or|our|so|that|the|this|to|until|us|was|we|what|when|will|with|within|you|your|[a-z]"
)


def stems(text: str) -> set[str]:
    """Cut words down so that "shipping" meets "ship" and "returned" meets "returns"."""
    words = (word for word in re.findall(r"[a-z]+", text.lower()) if not COMMON.fullmatch(word))
    return {re.sub(r"(.)\1$", r"\1", re.sub(r"(?<=...)(ing|ed|es|e|s)$", "", word)) for word in words}


def retrieve(question: str, policy: list[str], top_k: int) -> list[str]:
    """The policy lines that best match the question, best first."""
    asked = stems(question)
    lines_with = Counter(stem for line in policy for stem in stems(line))
    # A word that many lines share says little. Sorted, so that the sum is the same in every process.
    match = {line: sum(1 / lines_with[stem] for stem in sorted(asked & stems(line))) for line in policy}
    # Better no answer than a weak match, or a runner-up far behind the best.
    floor = max(0.5, max(match.values(), default=0) / 2)
    ranked = sorted(policy, key=lambda line: -match[line])
    return [line for line in ranked[:top_k] if match[line] >= floor]


def answer(case: dict[str, Any], prompt: str, top_k: int = 2) -> str:
    """Answer the case's input with at most `top_k` of the prompt's "- " lines."""
    policy = [line.removeprefix("- ").strip() for line in prompt.splitlines() if line.startswith("- ")]
    given = case["input"]
    questions = [given] if isinstance(given, str) else [turn["content"] for turn in given if turn["role"] == "user"]
    # A follow-up such as "and how long?" has its subject in an earlier turn.
    for question in reversed(questions):
        if lines := retrieve(question, policy, top_k):
            return " ".join(["Thanks for asking.", *lines])
    return NO_ANSWER
