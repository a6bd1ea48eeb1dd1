"""People's labels, and the judge's view of labelled and of altered answers."""

import unicodedata
from typing import NamedTuple

from gradeline.core.grade import Judgement
from gradeline.core.output import Answer, Parts
from gradeline.core.row import Row

LevelsByRater = dict[str, int]
SKIP = "skip"  # in place of a level, where a rater passed over a text
SKIPPED_BY_RATER = "the rater skipped the text"
_NAMES_OF_MODELS = ("model-labelled", "model-labeled", "model:")


def rater_key(name: str) -> str:
    """The same for every way in which one person types their name."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def is_model(rater: str) -> bool:
    return rater_key(rater).startswith(_NAMES_OF_MODELS)


class AnswerKey(NamedTuple):
    """Names one answer to one case."""

    case_id: str
    identity: str


class Label(Row):
    id: str
    criterion: str
    level: int | None
    output: str  # the labelled text
    rater: str
    parts: Parts | None = None  # the rest of the labelled answer; None if the label gives only a text
    draw: str = ""
    note: str = ""
    skipped: str = ""  # why this label no longer applies

    @property
    def answer(self) -> Answer:
        return (self.parts or Parts()).with_text(self.output)

    @property
    def key(self) -> AnswerKey:
        return AnswerKey(self.id, self.answer.identity)


class Calibration(Judgement):
    """The judge's view of one labelled answer."""

    id: str
    sample: int
    answer: Answer
    labels: dict[str, LevelsByRater]  # by criterion
    held_out: bool
    draws: list[str] = []  # the random draws in which it was labelled

    @property
    def key(self) -> AnswerKey:
        return AnswerKey(self.id, self.answer.identity)

    def reference(self, criterion: str) -> int:
        return reference_level(self.labels[criterion])


class Probed(Judgement):
    """The judge's view of one altered answer, or of the `original`."""

    id: str
    probe: str
    source: str  # names the original answer
    output: str  # the text after the probe altered it
    parts: Parts | None = None  # the rest of an original answer, if it has more than a text


def reference_level(levels: LevelsByRater) -> int:
    """The raters' median level, and the lower one on a tie."""
    return sorted(levels.values())[(len(levels) - 1) // 2]
