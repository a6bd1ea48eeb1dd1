"""A rubric and its arithmetic."""

from collections.abc import Mapping

from msgspec import Struct

PASS_FAIL = {0: "does not meet the criterion", 1: "meets the criterion"}


class Criterion(Struct, frozen=True):
    name: str
    description: str
    levels: dict[int, str]
    pass_level: int
    weight: float = 1

    @property
    def scale(self) -> str:
        return " ".join(map(str, sorted(self.levels)))


class Rubric(Struct, frozen=True):
    criteria: list[Criterion]

    @classmethod
    def of_sentences(cls, sentences: list[str]) -> "Rubric":
        names = ["rubric"] if len(sentences) == 1 else [f"rubric_{n + 1}" for n in range(len(sentences))]
        return cls([Criterion(name, text, PASS_FAIL, 1) for name, text in zip(names, sentences, strict=True)])

    def score(self, levels: Mapping[str, int]) -> float:
        earned = sum(c.weight * levels[c.name] / max(c.levels) for c in self.criteria)
        return round(100 * earned / sum(c.weight for c in self.criteria), 4)

    def reversed(self) -> "Rubric":
        return Rubric(
            [
                Criterion(c.name, c.description, dict(reversed(c.levels.items())), c.pass_level, c.weight)
                for c in reversed(self.criteria)
            ]
        )
