"""The assertions that a model grades, as criteria of a rubric."""

import math
from typing import Any

from gradeline.core.message import json_text
from gradeline.core.rubric import Criterion
from gradeline.loaders.promptfoo.values import Spec, refusal

TENTHS = 10
_DEFAULT_THRESHOLDS = {"g-eval": 0.7, "context-faithfulness": 0.5, "context-recall": 0.5, "context-relevance": 0.5}
_FACTUALITY = (
    "The output does not contradict this reference answer on any fact that matters to the question. "
    "It may say more or less than the reference does.\nReference answer: {value}"
)
_STATEMENTS = {
    "llm-rubric": "{value}",
    "g-eval": "{value}",
    "model-graded-closedqa": "The output, as an answer to the input, meets this requirement: {value}",
    "factuality": _FACTUALITY,
    "model-graded-factuality": _FACTUALITY,
    "context-faithfulness": "The output's statements of fact follow from this context.\nContext: {context}",
    "context-recall": (
        "Leave the output aside. The statements of this reference answer are supported by the context.\n"
        "Reference answer: {value}\nContext: {context}"
    ),
    "context-relevance": (
        "Leave the output aside. The sentences of this context are needed to answer the query.\n"
        "Query: {query}\nContext: {context}"
    ),
}
TYPES = tuple(_STATEMENTS)
_HAVE_NO_SCORE = ("model-graded-closedqa", "factuality", "model-graded-factuality")


def _statement(kind: str, value: Any, variables: Spec) -> str:
    wording, parts = _STATEMENTS[kind], {"value": value}
    for name in ("context", "query"):
        given = variables.get(name)
        parts[name] = "\n\n".join(map(json_text, given)) if isinstance(given, list) else given
    for name, part in parts.items():
        if f"{{{name}}}" in wording and not part:
            raise ValueError(f"the assertion '{kind}' needs {'a value' if name == 'value' else f'the var {name!r}'}")
    if kind == "g-eval" and isinstance(value, list):
        parts["value"] = "Each of these counts equally:\n" + "\n".join(f"- {json_text(item)}" for item in value)
    return wording.format_map({name: json_text(part) for name, part in parts.items()})


def criterion_of(kind: str, value: Any, threshold: float | None, variables: Spec, *, negated: bool) -> str | Criterion:
    """With a threshold, the judge says in tenths how far the statement holds."""
    statement = _statement(kind, value, variables)
    if kind in _HAVE_NO_SCORE or (threshold is None and kind == "llm-rubric"):
        return f"The following is NOT true of the output.\n{statement}" if negated else statement
    if negated:
        raise refusal(f"'not-{kind}' with a score")
    needed = _DEFAULT_THRESHOLDS.get(kind, 0) if threshold is None else threshold
    if not 0 <= needed <= 1:
        raise ValueError(f"the threshold of '{kind}' must be from 0 to 1")
    levels = {level: f"It holds to {100 * level // TENTHS}%." for level in range(TENTHS + 1)}
    pass_level = math.ceil(round(needed * TENTHS, 9))
    # Beside its score, promptfoo's rubric must also be met in the judge's own view.
    return Criterion("", statement, levels, max(pass_level, TENTHS // 2) if kind == "llm-rubric" else pass_level)
