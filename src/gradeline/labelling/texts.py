"""A text to label, with all that the judge is shown of it."""

from collections.abc import Mapping
from typing import NamedTuple

from gradeline.common.hashes import digest
from gradeline.core.case import Case
from gradeline.core.message import Entry, json_text
from gradeline.core.rubric import Criterion
from gradeline.labelling.picking import Item
from gradeline.labelling.records import Given, ShownCriterion, ShownText, TextState
from gradeline.labelling.sheets import Cells
from gradeline.pages.answers import show_answer, show_question
from gradeline.pages.packing import Cutter
from gradeline.parsing.templates import look_up, values_of
from gradeline.scoring.judge import ModelJudge, PythonJudge
from gradeline.scoring.panel import Panel

_SHOWN_ANYWAY = ("id", "input", "messages")


class Text(NamedTuple):
    item: Item
    draw: str
    is_in_round: bool

    def make_id(self) -> str:
        """Changes with all that a rater reads, so that a label can land on no other text than the one on screen."""
        return digest(self.item.key, self.item.case.question, self.item.rubric, self.draw)[:16]

    def criterion(self, name: str) -> Criterion | None:
        return next((criterion for criterion in self.item.rubric.criteria if criterion.name == name), None)

    def state(self, given: Mapping[str, Given]) -> TextState:
        if any(label.level == "skip" for label in given.values()):
            return "skipped"
        return "labelled" if all(criterion.name in given for criterion in self.item.rubric.criteria) else "open"

    def cells(self, criterion: Criterion, given: Given | None) -> Cells:
        case, answer, _ = self.item
        return {
            "id": case.id,
            "criterion": criterion.name,
            "level": str(given.level) if given else "",
            "output": answer.text,
            "output_parts": json_text(answer.parts),
            "draw": self.draw,
            "note": given.note if given else "",
            "input": case.input_text,
            "scale": criterion.scale,
        }


def _vars_of_judge(case: Case, panel: Panel) -> list[Entry]:
    """A model gets those that its prompt names, and a Python judge gets all."""
    names = sorted(name for name in panel.prompt.placeholders if name in case.vars or name not in _SHOWN_ANYWAY)
    values = {name: look_up(name, values_of(case)) for name in names}
    if any(isinstance(judge, PythonJudge) for judge in panel.judges):
        values |= case.vars
    return [Entry(name, json_text(value)) for name, value in values.items()]


def show_text(text: Text, given: Mapping[str, Given], panel: Panel) -> ShownText:
    case, answer, rubric = text.item
    has_prompt = any(isinstance(judge, ModelJudge) for judge in panel.judges)
    return ShownText(
        id=text.make_id(),
        case_id=case.id,
        state=text.state(given),
        is_in_round=text.is_in_round,
        question=show_question(case, Cutter()),
        answer=show_answer(answer, Cutter()),
        vars=_vars_of_judge(case, panel),
        instructions=panel.prompt.for_case(case).strip() if has_prompt else "",
        criteria=[
            ShownCriterion(each.name, each.description, list(each.levels.items()), given.get(each.name))
            for each in rubric.criteria
        ],
    )
