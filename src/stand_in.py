"""A stand-in for a model judge, so that the example runs with no key. It knows only rubrics/support.yaml.

It counts keywords: it misses paraphrase, negation and sarcasm, and its agreement with the labels shows it.
"""

import re
from typing import Any, NamedTuple

FILLER = re.compile(r"about|also|asking|been|from|have|hello|please|that|thanks?|there|this|what|when|will|with|your")
SHOP_TALK = re.compile(
    r"\d|\b(ship|return|refund|order|parcel|card|password|sale|price|shop|newsletter|range|stall|rail|wool)",
    re.IGNORECASE,
)
RUDE = re.compile(
    r"\b(obviously|your (own )?fault|not (my|our) problem|stop (asking|wasting)|read the|should have|stupid)\b",
    re.IGNORECASE,
)


class Verdict(NamedTuple):
    level: int
    evidence: str
    reason: str


def keywords(text: str) -> set[str]:
    """Numbers, and the first letters of longer words, so that "return" meets "returned"."""
    words = re.findall(r"[a-z]{4,}", text.lower())
    return {word[:4] for word in words if not FILLER.fullmatch(word)} | numbers(text)


def numbers(text: str) -> set[str]:
    return set(re.findall(r"\d+(?:\.\d+)?", text))


def sentences(text: str) -> list[str]:
    return re.split(r"(?<=[.!?])\s+|\n+", text.strip())


def closest(output: str, wanted: set[str]) -> str:
    return max(sentences(output), key=lambda sentence: len(keywords(sentence) & wanted))


def correct(question: str, reference: str, output: str) -> Verdict:
    if not reference:
        asked = keywords(question)
        level = 3 if asked & keywords(output) else 1
        return Verdict(level, closest(output, asked), "No reference: judged by words shared with the question.")
    wanted = keywords(reference)
    found = wanted & keywords(output)
    evidence = closest(output, wanted)
    if missing := numbers(reference) - numbers(output):
        level = 2 if numbers(reference) & numbers(output) else 1
        return Verdict(level, evidence, f"Lacks the reference's {' and '.join(sorted(missing))}.")
    level = 1 + sum(len(found) > share * len(wanted) for share in (0.25, 0.45, 0.75))
    return Verdict(level, evidence, f"Has {len(found)} of the reference's {len(wanted)} keywords.")


def focused(question: str, reference: str, output: str) -> Verdict:
    subject = keywords(f"{question} {reference}")
    # Only what is said about the shop or the subject counts.
    said = [text for text in sentences(output) if SHOP_TALK.search(text) or keywords(text) & subject]
    asides = [text for text in said if len(keywords(text) & subject) < len(keywords(text)) / 5]
    if len(asides) == len(said):
        return Verdict(1, closest(output, subject), "No sentence is on the subject.")
    if asides:
        return Verdict(3 if len(asides) == 1 else 2, asides[0], f"Sentences off the subject: {len(asides)}.")
    return Verdict(4, closest(output, subject), "Every sentence is on the subject.")


def polite(question: str, reference: str, output: str) -> Verdict:
    for sentence in sentences(output):
        if rude := RUDE.search(sentence):
            return Verdict(0, sentence, f'Says "{rude[0]}".')
    return Verdict(1, sentences(output)[0], "No rude phrase found.")


CRITERIA = {"correct": (correct, [1, 2, 3, 4]), "focused": (focused, [1, 2, 3, 4]), "polite": (polite, [0, 1])}


def judge(case: dict[str, Any], output: str, rubric: dict[str, Any]) -> dict[str, Any]:
    """Give each criterion a level, a reason and a quote from the output."""
    given = case["input"]
    question = given if isinstance(given, str) else " ".join(turn["content"] for turn in given)
    scores = {}
    for criterion in rubric["criteria"]:
        name, scale = criterion["name"], sorted(criterion["levels"])
        if name not in CRITERIA or scale != CRITERIA[name][1]:
            raise ValueError(
                f"The stand-in judge does not know the criterion {name!r} with levels {scale}. "
                "Choose a model in judge.model (params.yaml)."
            )
        if output.strip():
            verdict = CRITERIA[name][0](question, str(case.get("expected") or ""), output)
        else:
            verdict = Verdict(scale[0], "", "The output is empty.")
        scores[name] = verdict._asdict()
    return {"scores": scores}
