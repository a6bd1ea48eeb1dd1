"""Which answers people labelled."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from msgspec import structs

from gradeline.core.label import AnswerKey, Calibration, Label, LevelsByRater, is_model
from gradeline.core.output import Answer, Parts
from gradeline.core.sample import OutputRow

Outputs = Mapping[str, Sequence[OutputRow]]


@dataclass
class LabelledAnswer:
    case_id: str
    answer: Answer
    levels: dict[str, LevelsByRater] = field(default_factory=dict)  # by criterion
    draws: list[str] = field(default_factory=list)


def with_whole_answers(labels: Iterable[Label], outputs: Outputs, earlier: Iterable[Calibration]) -> list[Label]:
    """Completes each label that gives only a text. It means the case's current output that has that text.

    A draw was made from one run, though. So a drawn label goes on meaning the answer that it meant in `earlier`, the
    last calibration, even if the target now gives the same text with other tool calls.
    """
    drawn = {(draw, row.id, row.answer.text): row.answer.parts for row in earlier for draw in row.draws}

    def parts_of(label: Label) -> Parts:
        if parts := drawn.get((label.draw, label.id, label.output)):
            return parts
        same_text = (output for output in outputs.get(label.id, ()) if output.text == label.output)
        return next((output.parts for output in same_text), Parts())

    return [label if label.parts else structs.replace(label, parts=parts_of(label)) for label in labels]


def labelled_answers(labels: Iterable[Label]) -> dict[AnswerKey, LabelledAnswer]:
    """Groups the labels that apply. A rater's later label replaces an earlier one, and a person's a model's."""
    answers: dict[AnswerKey, LabelledAnswer] = {}
    for label in labels:
        if label.level is None:
            continue
        labelled = answers.setdefault(label.key, LabelledAnswer(label.id, label.answer))
        labelled.levels.setdefault(label.criterion, {})[label.rater] = label.level
        if label.draw and label.draw not in labelled.draws:
            labelled.draws.append(label.draw)
    for labelled in answers.values():
        labelled.levels = {criterion: _people_first(levels) for criterion, levels in labelled.levels.items()}
    return answers


def by_people(levels: LevelsByRater) -> LevelsByRater:
    return {rater: level for rater, level in levels.items() if not is_model(rater)}


def _people_first(levels: LevelsByRater) -> LevelsByRater:
    return by_people(levels) or levels


def sample_with(key: AnswerKey, outputs: Outputs) -> int | None:
    """The number of the run's first sample that gave this answer, if one did."""
    return next((output.sample for output in outputs.get(key.case_id, ()) if output.identity == key.identity), None)
