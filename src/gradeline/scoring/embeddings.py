"""Compares texts through an embedding model."""

import math
from collections.abc import Sequence

from gradeline.calls.caller import Caller
from gradeline.calls.drivers import Driver
from gradeline.calls.embedding import vector_of
from gradeline.calls.model import Call
from gradeline.calls.prices import total
from gradeline.calls.providers import embedding_model
from gradeline.common.errors import GradelineError, SetupError
from gradeline.core.reply import Reply

DIGITS = 6  # so that a text is wholly similar to itself


def _cosine(first: Sequence[float], second: Sequence[float]) -> float:
    product = math.fsum(a * b for a, b in zip(first, second, strict=True))
    return round(product / (math.hypot(*first) * math.hypot(*second)), DIGITS)


class Embeddings:
    """Each text's vector is a call of its own, and stays in the store.

    Vectors are too large for git. Rows carry the similarity instead, as a reply from which a clone replays it.
    """

    def __init__(self, caller: Caller) -> None:
        params = caller.project.params
        if params.judge.embeddings in ("", "none"):
            raise SetupError(
                "`similar` needs an embedding model; set judge.embeddings, such as openai:text-embedding-3-small"
            )
        self.caller = caller
        try:
            self.model = embedding_model(params.judge.embeddings, params.providers)
        except GradelineError as error:
            raise SetupError(f"params.yaml: judge.embeddings: {error}") from None

    def compare(self, text: str, references: Sequence[str], case_id: str) -> Driver[Reply]:
        """The reply's text is the highest cosine between `text` and any of the references."""
        comparison = Call.of(self.model, "judge", {"text": text, "references": references}, 0, "similarity")
        if stored := self.caller.recall(comparison):
            return stored
        bodies = [self.model.body(each) for each in (text, *references)]
        replies = yield [Call.of(self.model, "judge", body, 0, None)._replace(case_id=case_id) for body in bodies]
        if failed := next((reply for reply in replies if reply.error), None):
            return failed
        vector, *others = map(vector_of, replies)
        if any(len(other) != len(vector) for other in others):
            error = "its vectors differ in length, so the model behind its name has changed; prune the call store"
            return Reply(key=comparison.key, model=self.model.stored_name, role="judge", error=error)
        similarity = max(_cosine(vector, other) for other in others)
        cost = total(self.caller.prices.cost(self.model, reply) for reply in replies)
        return self.caller.remember(comparison, Reply(text=str(similarity), cost_usd=cost))
