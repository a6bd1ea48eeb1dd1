"""Which texts a person labels, and how far they have got. Nothing here tells the page what the judge said."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from gradeline.common.errors import GradelineError
from gradeline.common.hashes import digest
from gradeline.core.rows import Action, Case, Grade, Label, action_lines
from gradeline.core.rubric import Criterion, Rubric
from gradeline.labelling.sheets import LabelSheet
from gradeline.loaders.rubrics import Rubrics
from gradeline.project.runs import Run
from gradeline.trust.draws import draw_name

NOTHING_TO_PICK = {
    "random": "No output has a rubric to label by. Set judge.rubric or give cases a rubric, then run `dvc repro`.",
    "fails": "The judge failed no output of this run.",
    "splits": "No panel was split in this run. judge.model takes a list of judges.",
    "others": "No other rater has labelled a text.",
}


class Text(NamedTuple):
    case: Case
    output: str
    rubric: Rubric
    actions: Sequence[Action] = ()


def _is_picked(pick: str, grade: Grade) -> bool:
    if pick == "fails":
        return not all(score.passed for score in grade.criteria.values())
    return len({str(vote) for vote in grade.votes.values() if vote}) > 1


def pick_texts(pick: str, run: Run, rubrics: Rubrics, labels: Iterable[Label], rater: str) -> tuple[list[Text], str]:
    """The texts in a random order that is the same each time, so any first part of a draw is random too."""
    found: dict[tuple[str, str], list[Action]]
    if pick == "others":
        found = {(label.id, label.output): [] for label in labels if label.rater != rater and not label.skipped}
    else:
        firsts = [outputs[0] for outputs in run.outputs.values() if not outputs[0].error]
        found = {(o.id, o.text): o.actions for o in firsts if pick == "random" or _is_picked(pick, run.grades[o.id][0])}
    cases = run.cases
    texts = [Text(cases[n], text, r, actions) for (n, text), actions in found.items() if (r := rubrics.of(cases[n]))]
    if not texts:
        raise GradelineError(NOTHING_TO_PICK[pick])
    draw = draw_name([(text.case.id, text.output) for text in texts], cases) if pick == "random" else ""
    return sorted(texts, key=lambda text: digest(draw, text.case.id, text.output)), draw


class Labelling:
    def __init__(self, texts: list[Text], draw: str, labels: Iterable[Label], sheet: LabelSheet) -> None:
        self.texts, self.draw, self.sheet = texts, draw, sheet
        own = (label for label in labels if label.rater == sheet.rater and not label.skipped)
        self.levels = {(x.id, x.output, x.criterion): x.level for x in own if x.draw == draw or not draw}
        self.given: list[tuple[tuple[str, str, str], bytes]] = []

    def _next(self) -> tuple[int, Text, Criterion] | None:
        steps = ((n, text, criterion) for n, text in enumerate(self.texts) for criterion in text.rubric.criteria)
        return next(((n, t, c) for n, t, c in steps if (t.case.id, t.output, c.name) not in self.levels), None)

    def state(self) -> dict[str, Any]:
        state = {"total": len(self.texts), "done": len(self.texts), "rater": self.sheet.rater, "text": None}
        state |= {"file": str(self.sheet.path), "can_undo": bool(self.given)}
        if not (step := self._next()):
            return state
        done, (case, output, rubric, actions), asked = step
        criteria = [
            {
                "name": c.name,
                "description": c.description,
                "levels": list(c.levels.items()),
                "given": self.levels.get((case.id, output, c.name)),
            }
            for c in rubric.criteria
        ]
        text = {"id": case.id, "input": case.input_text, "expected": case.expected, "output": output}
        text["actions"] = action_lines(actions)
        return state | {"done": done, "text": text, "criteria": criteria, "asked": asked.name}

    def give(self, done: object, name: object, level: object, note: object) -> bool:
        """False if this is not the label that is due, as when a second tab has moved on."""
        step = self._next()
        if not step or (done, name) != (step[0], step[2].name) or type(level) is not int or level not in step[2].levels:
            return False
        _, (case, output, _, _), criterion = step
        cells = {"id": case.id, "criterion": criterion.name, "level": str(level), "output": output, "draw": self.draw}
        cells |= {"note": str(note or "").strip().encode(errors="replace").decode(), "input": case.input_text}
        key = (case.id, output, criterion.name)
        self.given.append((key, self.sheet.add(cells | {"scale": criterion.scale})))
        self.levels[key] = level
        return True

    def undo(self) -> bool:
        if not (self.given and self.sheet.remove(self.given[-1][1])):
            return False
        del self.levels[self.given.pop()[0]]
        return True
