"""Likeness of meaning, by an embedding model."""

from typing import Annotated

from msgspec import Meta

from gradeline.calls.drivers import Driver
from gradeline.core.case import CheckSpec
from gradeline.scoring.checks.base import Finding, PartCheck, Subject, UndecidedError, check, quoted, require_text
from gradeline.scoring.checks.resources import Resources


@check("similar")
class Similar(PartCheck):
    """The cosine between the output's embedding and that of the nearest of the values."""

    value: list[str]
    min: Annotated[float, Meta(ge=-1, le=1)] = 0.75

    @classmethod
    def read(cls, options: CheckSpec) -> CheckSpec:
        value = options.get("value")  # a sentence with commas is no list
        return options if isinstance(value, list | None) else options | {"value": [value]}

    def __post_init__(self) -> None:
        require_text(*(text.strip() for text in self.value))

    def validate(self, resources: Resources) -> None:
        resources.require_embeddings()

    def find(self, subject: Subject) -> Driver[Finding]:
        text = self.text_of(subject.output)
        if not text.strip():
            return Finding(False, "is empty", score=0.0)
        reply = yield from subject.resources.require_embeddings().compare(text, self.value, subject.case.id)
        subject.replies.append(reply)
        if reply.error:
            raise UndecidedError(f"the embedding model: {reply.error}")
        cosine = float(reply.text)
        words = f"has a similarity of {cosine:.2f} to {quoted(*self.value)} ({self.min:g} needed)"
        return Finding(cosine >= self.min, words, score=cosine)
