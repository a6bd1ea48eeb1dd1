"""A rubric and its arithmetic."""

from collections.abc import Mapping, Sequence
from typing import Literal

from msgspec import UNSET, Struct, UnsetType, structs

MAX_CRITERIA, MAX_LEVELS = 100, 101
PASS_FAIL = {0: "does not meet the criterion", 1: "meets the criterion"}
CLAIMS_LEVELS = {0: "makes claims that the context does not support", 1: "its claims are supported, or it makes none"}


class Criterion(Struct, frozen=True):
    name: str
    description: str
    levels: dict[int, str]
    pass_level: int
    weight: float = 1
    # Unset, these leave the hash of a rubric as it was in format 1.
    min_supported: float | UnsetType = UNSET  # set for the kind `claims`
    needs: Literal["expected", "context"] | UnsetType = UNSET

    @property
    def is_claims(self) -> bool:
        return self.min_supported is not UNSET

    @property
    def least_supported(self) -> float:
        return 1.0 if self.min_supported is UNSET else self.min_supported

    @property
    def scale(self) -> str:
        return " ".join(map(str, sorted(self.levels)))


class Rubric(Struct, frozen=True):
    criteria: list[Criterion]

    @classmethod
    def of_sentences(cls, sentences: Sequence[str | Criterion]) -> "Rubric":
        """A case's own criteria, which are named by their place. A sentence is one that passes or fails."""
        names = ["rubric"] if len(sentences) == 1 else [f"rubric_{n + 1}" for n in range(len(sentences))]
        criteria = (Criterion("", each, PASS_FAIL, 1) if isinstance(each, str) else each for each in sentences)
        return cls([structs.replace(criterion, name=name) for name, criterion in zip(names, criteria, strict=True)])

    @property
    def has_claims(self) -> bool:
        return any(criterion.is_claims for criterion in self.criteria)

    def needing(self, part: str) -> str | None:
        """The name of a criterion that cannot be judged without a reference answer, or without a context."""
        return next((criterion.name for criterion in self.criteria if criterion.needs == part), None)

    def score(self, levels: Mapping[str, int]) -> float:
        """The weighted share of the top levels that these levels earn, from 0 to 100."""
        earned = sum(c.weight * levels[c.name] / max(c.levels) for c in self.criteria)
        return round(100 * earned / sum(c.weight for c in self.criteria), 4)

    def reversed(self) -> "Rubric":
        """The same rubric, with its criteria and their levels in the opposite order."""
        criteria = reversed(self.criteria)
        return Rubric([structs.replace(c, levels=dict(reversed(c.levels.items()))) for c in criteria])
