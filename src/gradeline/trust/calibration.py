"""Has the judge grade the labelled texts."""

from collections.abc import Iterable, Sequence
from typing import Any

from gradeline.common.hashes import digest
from gradeline.core.rows import Calibration, Label
from gradeline.scoring.judge import Question
from gradeline.suite import Suite

HOLD_OUT_FROM = 100
Text = tuple[str, str]  # a case's id, and one output for it
DISAGREEMENT_COLUMNS = ("id", "text", "criterion", "label", "judge", "gap", "quote", "reason")


def labelled_texts(labels: Iterable[Label]) -> dict[Text, dict[str, dict[str, int]]]:
    """Levels by criterion and rater. Where a rater met a text in two draws, the later label stands."""
    texts: dict[Text, dict[str, dict[str, int]]] = {}
    for label in labels:
        if label.level is not None:
            texts.setdefault((label.id, label.output), {}).setdefault(label.criterion, {})[label.rater] = label.level
    return texts


def question_about(suite: Suite, text: Text, sample: int) -> Question:
    case = suite.cases[text[0]]
    rubric = suite.rubrics.of(case)
    assert rubric, "prepare skips the labels of a case that has no rubric"
    return Question(case, text[1], rubric, sample)


def calibrate(suite: Suite, labels: Iterable[Label], samples: Sequence[int] = (0,)) -> list[Calibration]:
    texts = labelled_texts(labels)
    asked = [(text, sample) for text in texts for sample in samples]
    judgements = suite.ask([question_about(suite, text, sample) for text, sample in asked])
    split = len(texts) >= HOLD_OUT_FROM
    return [
        Calibration(text[0], sample, text[1], texts[text], split and digest(text) < "8", **judgement.fields())
        for (text, sample), judgement in zip(asked, judgements, strict=True)
    ]


def disagreements(rows: Iterable[Calibration]) -> list[dict[str, Any]]:
    """Largest gap first. Held-out texts stay out: a rubric repaired on them would flatter itself."""
    table = []
    for row in rows:
        for name in () if row.error or row.held_out else row.labels:
            label, score = row.reference(name), row.criteria[name]
            if gap := score.level - label:
                cells = (row.id, row.output, name, label, score.level, gap, score.evidence, score.reason)
                table.append(dict(zip(DISAGREEMENT_COLUMNS, cells, strict=True)))
    return sorted(table, key=lambda entry: -abs(entry["gap"]))
