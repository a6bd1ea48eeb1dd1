"""A stand-in for a model judge, so that the example runs with no key. It knows only rubrics/answer.yaml.

It compares words, so it misses a paraphrase, and a wrong number among the right words can fool it.
"""

from typing import Any

from assistant import sentences, words

DECLINES = "do not know"


def claims(output: str, context: list[dict[str, str]]) -> dict[str, Any]:
    """Each sentence is a claim. Its support is a sentence of the context that has all of its words."""
    known = [sentence for passage in context for sentence in sentences(passage["text"])]
    listed = []
    for claim in sentences(output):
        if DECLINES not in claim.replace("  ", " "):
            support = next((sentence for sentence in known if words(claim) <= words(sentence)), "")
            listed.append({"claim": claim, "support": support})
    return {"claims": listed}


def relevance(output: str, question: str) -> dict[str, Any]:
    is_relevant = bool(words(output) & words(question)) or "know" in words(output)
    reason = "It speaks to the question." if is_relevant else "It shares no word with the question."
    return {"evidence": output[:40], "reason": reason, "level": int(is_relevant)}


def judge(case: dict[str, Any], output: str, rubric: dict[str, Any]) -> dict[str, Any]:
    scores = {"faithful": claims(output, case.get("context") or []), "relevant": relevance(output, case["input"])}
    for criterion in rubric["criteria"]:
        if criterion["name"] not in scores:
            raise ValueError(
                f"The stand-in judge does not know the criterion {criterion['name']!r}. "
                "Choose a model in judge.model (params.yaml)."
            )
    return {"scores": {criterion["name"]: scores[criterion["name"]] for criterion in rubric["criteria"]}}
