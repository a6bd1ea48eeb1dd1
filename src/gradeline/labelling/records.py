"""What the labelling page and its server send each other. None of it tells what the judge said."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from gradeline.core.message import Entry
from gradeline.pages.answers import ShownAnswer, ShownQuestion

Level = int | Literal["skip"]
TextState = Literal["open", "labelled", "skipped"]


class Given(Struct, frozen=True):
    level: Level
    note: str = ""


class Change(Struct):
    """Gives, changes or takes back one label."""

    text: str
    criterion: str
    level: Level | None
    was: Level | None = None  # as the page last saw it
    note: Annotated[str, Meta(max_length=2000)] = ""
    advance: bool = False  # whether to go on to the next text once this one is finished


class ShownCriterion(Struct):
    name: str
    description: str
    levels: list[tuple[int, str]]
    given: Given | None


class ShownText(Struct):
    id: str
    case_id: str
    state: TextState
    is_in_round: bool
    question: ShownQuestion
    answer: ShownAnswer
    vars: list[Entry]  # those that the judge is given
    instructions: str  # the judge's prompt
    criteria: list[ShownCriterion]


class ListedText(Struct):
    id: str
    case_id: str
    is_in_round: bool
    given: dict[str, Given]


class Progress(Struct):
    total: int
    labelled: int
    skipped: int

    @property
    def left(self) -> int:
        return self.total - self.labelled - self.skipped


class PageState(Struct):
    rater: str
    file: str
    progress: Progress
    text: ShownText | None  # None at the end of the round
    previous: str | None  # the ids of the texts around it
    following: str | None
    advice: str  # what to do after the round, in Markdown
    problem: str = ""
