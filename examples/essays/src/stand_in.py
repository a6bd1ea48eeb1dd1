"""A stand-in for a model judge, so that the example runs with no key. It knows only rubrics/essay.yaml.

An essay starts at level 1 and gains a level for each sign of good writing that it shows. Signs are not
substance: a hollow essay full of "for example" fools it, and a good one without such phrases is marked down.
"""

import re
from typing import Any

LEVELS = {1, 2, 3, 4}
# Three signs a criterion, one for each level above the lowest.
SIGNS = {
    "thesis": {
        "the question's subject": r"\bban(s|ned|ning)?\b",
        "a firm position": r"(?<!maybe )\b(cars|towns) (should|must)( not)? (be )?ban(ned)?\b",
        "an objection": r"\b(some argue|supporters say|critics|opponents|case against)\b",
    },
    "support": {
        "a reason": r"\b(because|since)\b",
        "an example": r"\bfor (example|instance)\b",
        "a figure": r"\b\d+\b",
    },
    "structure": {
        "paragraphs": r"(?<=\n\n)\S",
        "linking words": r"\b(first|second|however|also|yet)\b",
        "a conclusion": r"\b(in conclusion|therefore|to sum up)\b",
    },
}


def mark(essay: str, signs: dict[str, str]) -> dict[str, Any]:
    found = {sign: match for sign, pattern in signs.items() if (match := re.search(pattern, essay, re.IGNORECASE))}
    # Quote from the last sign found, or from the opening if there is none, to the end of that sentence.
    start = list(found.values())[-1].start() if found else 0
    evidence = re.split(r"(?<=[.!?])\s", essay[start:], maxsplit=1)[0].strip()
    reason = "; ".join(f"{'has' if sign in found else 'lacks'} {sign}" for sign in signs)
    return {"evidence": evidence, "reason": f"{reason.capitalize()}.", "level": 1 + len(found)}


def judge(case: dict[str, Any], output: str, rubric: dict[str, Any]) -> dict[str, Any]:
    """Give each criterion a level, a reason and a quote from the essay."""
    for criterion in rubric["criteria"]:
        if criterion["name"] not in SIGNS or set(criterion["levels"]) != LEVELS:
            raise ValueError(
                f"The stand-in judge does not know the criterion {criterion['name']!r} "
                f"with levels {sorted(criterion['levels'])}. Choose a model in judge.model (params.yaml)."
            )
    names = [criterion["name"] for criterion in rubric["criteria"]]
    return {"scores": {name: mark(output, SIGNS[name]) for name in names}}
