"""How far a person has got with labelling. Nothing here tells the page what the judge said."""

from collections.abc import Iterable
from typing import NamedTuple

from msgspec import Struct

from gradeline.core.label import AnswerKey, Label
from gradeline.core.message import Entry, json_text
from gradeline.core.rubric import Criterion
from gradeline.labelling.picking import Item
from gradeline.labelling.sheets import LabelSheet


class ShownText(Struct):
    id: str
    input: str
    expected: str | None
    parts: list[Entry]  # the same parts of the output that the judge is shown
    output: str


class ShownCriterion(Struct):
    name: str
    description: str
    levels: list[tuple[int, str]]
    given: int | None


class PageState(Struct):
    """What the page draws."""

    rater: str
    file: str
    total: int
    done: int
    can_undo: bool
    problem: str
    text: ShownText | None = None  # None once everything is labelled
    criteria: list[ShownCriterion] = []
    asked: str = ""


class _Step(NamedTuple):
    position: int
    item: Item
    criterion: Criterion


class _Given(NamedTuple):
    key: AnswerKey
    criterion: str
    row: bytes


class Labelling:
    def __init__(self, items: list[Item], draw: str, labels: Iterable[Label], sheet: LabelSheet) -> None:
        self.items, self.draw, self.sheet = items, draw, sheet
        self.keys = [item.key for item in items]
        own = (label for label in labels if label.rater == sheet.rater and not label.skipped)
        self.levels = {(label.key, label.criterion): label.level for label in own if label.draw == draw or not draw}
        self.given: list[_Given] = []

    def _next_step(self) -> _Step | None:
        for position, item in enumerate(self.items):
            for criterion in item.rubric.criteria:
                if (self.keys[position], criterion.name) not in self.levels:
                    return _Step(position, item, criterion)
        return None

    def state(self, problem: str = "") -> PageState:
        total = len(self.items)
        state = PageState(self.sheet.rater, str(self.sheet.path), total, total, bool(self.given), problem)
        if step := self._next_step():
            case, answer, rubric = step.item
            state.done, state.asked = step.position, step.criterion.name
            state.text = ShownText(case.id, case.input_text, case.expected, answer.sections(), answer.text)
            state.criteria = [
                ShownCriterion(c.name, c.description, list(c.levels.items()), self.levels.get((step.item.key, c.name)))
                for c in rubric.criteria
            ]
        return state

    def give(self, position: object, criterion: object, level: object, note: object) -> bool:
        """Saves a label. Returns False if it is not the one that is due, as when a second tab has moved on."""
        step = self._next_step()
        if step is None or position != step.position or criterion != step.criterion.name:
            return False
        if type(level) is not int or level not in step.criterion.levels:
            return False
        case, answer, _ = step.item
        row = self.sheet.add(
            {
                "id": case.id,
                "criterion": step.criterion.name,
                "level": str(level),
                "output": answer.text,
                "output_parts": json_text(answer.parts),
                "draw": self.draw,
                "note": str(note or "").strip().encode(errors="replace").decode(),
                "input": case.input_text,
                "scale": step.criterion.scale,
            }
        )
        self.given.append(_Given(step.item.key, step.criterion.name, row))
        self.levels[step.item.key, step.criterion.name] = level
        return True

    def undo(self) -> bool:
        """Takes back the last label that was given here. Returns False if there is none."""
        if not (self.given and self.sheet.remove(self.given[-1].row)):
            return False
        key, criterion, _ = self.given.pop()
        del self.levels[key, criterion]
        return True
