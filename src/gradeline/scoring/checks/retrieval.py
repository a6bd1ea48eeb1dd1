"""Checks on what a target retrieved."""

import json
from typing import Annotated, Literal

from msgspec import Meta

from gradeline.core.case import CheckSpec
from gradeline.core.output import Output
from gradeline.parsing.values import as_json_text, as_texts
from gradeline.scoring.checks.base import Check, Finding, Subject, UndecidedError, check, quoted
from gradeline.stats.retrieval import MEASURES

SLACK = 1e-12


def _ids_in(output: Output) -> list[str]:
    if output.context is None:
        raise UndecidedError("the output has no context")
    ids = [passage.get("id") if isinstance(passage, dict) else None for passage in output.context]
    if None in ids:
        raise UndecidedError(f"passage {ids.index(None) + 1} has no id; give each as {{id, text}}")
    return list(map(as_json_text, ids))


@check("retrieved")
class Retrieved(Check):
    """Scores the ids of the context against those that are relevant, each of which may have a gain."""

    value: dict[str, Annotated[float, Meta(ge=0, le=1e9)]]
    top: Annotated[int, Meta(ge=1)] | None = None
    measure: Literal["recall", "precision", "mrr", "ndcg"] = "recall"
    min: Annotated[float, Meta(ge=0, le=1)] = 1

    @classmethod
    def read(cls, options: CheckSpec) -> CheckSpec:
        value = options.get("value")
        if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
            value = json.loads(value)
        return options if value is None else options | {"value": _with_gains(value)}

    def __post_init__(self) -> None:
        if not any(self.value.values()):
            raise ValueError("names no relevant id, so it tests nothing")

    def test(self, subject: Subject) -> Finding:
        ids = _ids_in(subject.output)
        unmet = {name: gain for name, gain in self.value.items() if gain}
        relevant = list(unmet.values())
        gains = [unmet.pop(name, 0.0) for name in ids[: self.top]]  # a second chunk of a document earns nothing
        score = MEASURES[self.measure](gains, relevant, self.top)
        words = f"has {self.measure} {score:.2f}{f' in its top {self.top}' if self.top else ''} ({self.min:g} needed)"
        if unmet:
            words += f"; lacks {quoted(*unmet)}"
        return Finding(score >= self.min - SLACK, words, score)


def _with_gains(value: object) -> object:
    return value if isinstance(value, dict) else dict.fromkeys(as_texts(value), 1)
