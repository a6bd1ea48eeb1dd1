"""Which answers a person is asked to label."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gradeline.common.errors import GradelineError
from gradeline.common.hashes import digest
from gradeline.core.case import Case
from gradeline.core.grade import Grade
from gradeline.core.label import AnswerKey, Label, is_model, rater_key
from gradeline.core.output import Answer
from gradeline.core.rubric import Rubric
from gradeline.loaders.rubrics import Rubrics
from gradeline.project.runs import Run
from gradeline.trust.draws import draw_name

NOTHING_TO_PICK = {
    "random": "No output has a rubric to label by. Set judge.rubric or give cases a rubric, then run `dvc repro`.",
    "fails": "The judge failed no output of this run.",
    "splits": "No panel was split in this run. judge.model takes a list of judges.",
    "others": "No other rater has labelled a text.",
}


class Item(NamedTuple):
    case: Case
    answer: Answer
    rubric: Rubric

    @property
    def key(self) -> AnswerKey:
        return AnswerKey(self.case.id, self.answer.identity)


class Picked(NamedTuple):
    items: list[Item]
    draw: str  # its name, if the items are a random draw


def _judge_failed(grade: Grade) -> bool:
    return grade.judge_status == "fail"


def _panel_was_split(grade: Grade) -> bool:
    votes = [vote for vote in grade.votes.values() if vote]
    return any(vote != votes[0] for vote in votes)


def _from_run(pick: str, run: Run) -> Iterator[tuple[str, Answer]]:
    is_wanted = {"fails": _judge_failed, "splits": _panel_was_split}.get(pick)
    for case_id, (output, *_) in run.outputs.items():
        if not output.error and (is_wanted is None or is_wanted(run.grades[case_id][0])):
            yield case_id, output.answer


def _of_others(labels: Iterable[Label], rater: str) -> list[tuple[str, Answer]]:
    """People's texts if there are any, since the aim is to see how far people agree."""
    others = [label for label in labels if rater_key(label.rater) != rater_key(rater) and not label.skipped]
    of_people = [label for label in others if not is_model(label.rater)]
    return [(label.id, label.answer) for label in of_people or others]


def pick_items(pick: str, run: Run, rubrics: Rubrics, labels: Iterable[Label], rater: str) -> Picked:
    """Picks answers, in a random order that is the same each time, so that any first part of a draw is random too."""
    answers = _of_others(labels, rater) if pick == "others" else _from_run(pick, run)
    items: dict[AnswerKey, Item] = {}
    for case_id, answer in answers:
        case = run.cases[case_id]
        if rubric := rubrics.of(case):
            item = Item(case, answer, rubric)
            items[item.key] = item
    if not items:
        raise GradelineError(NOTHING_TO_PICK[pick])
    draw = draw_name(list(items), run.cases) if pick == "random" else ""
    return Picked([items[key] for key in sorted(items, key=lambda key: digest(draw, *key))], draw)
