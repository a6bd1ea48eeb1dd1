"""Picks texts, and has the judge grade altered copies of them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gradeline.common.hashes import digest
from gradeline.core.rows import Judgement, Probed
from gradeline.project.runs import Run
from gradeline.scoring.judge import Question
from gradeline.suite import Suite
from gradeline.trust.calibration import question_about
from gradeline.trust.probes import Probe

# Texts are picked by their first judgement. Comparing with that same one would show regression to the mean.
SAMPLE = 1
ORIGINAL = "original"
BOTTOMS_TO_A_TOP = 3  # most biases raise a level


class Candidate(NamedTuple):
    question: Question
    at_top: bool
    at_bottom: bool
    judged: bool


def _candidate(question: Question, judgement: Judgement) -> Candidate:
    levels, criteria = judgement.levels, question.rubric.criteria
    at_top, at_bottom = (all(levels.get(c.name) == end(c.levels) for c in criteria) for end in (max, min))
    return Candidate(question._replace(sample=SAMPLE), at_top, at_bottom, bool(levels))


def candidates(suite: Suite, run: Run) -> list[Candidate]:
    """The labelled texts, which a prompt edit leaves alone, or else the run's outputs. In a stable, shuffled order."""
    found = [_candidate(question_about(suite, (row.id, row.output), 0), row) for row in run.calibration]
    if not found:
        firsts = ((suite.question(outputs[0]), run.grades[id_][0]) for id_, outputs in run.outputs.items())
        found = [_candidate(question, grade) for question, grade in firsts if question]
    texts = [candidate for candidate in found if candidate.question.text.strip()]
    return sorted(texts, key=lambda candidate: digest(candidate.question.case.id))


def _with_room(pool: Sequence[Candidate], expect: str, count: int) -> list[Question]:
    if expect == "lower":
        return [c.question for c in sorted(pool, key=lambda c: not c.judged) if not c.at_bottom][:count]
    places = {"top": 0, "bottom": 0}

    def turn(candidate: Candidate) -> tuple[bool, int]:
        end = "top" if candidate.at_top else "bottom" if candidate.at_bottom else None
        if end:
            places[end] += BOTTOMS_TO_A_TOP if end == "top" else 1
        return not candidate.judged, places[end] if end else 0

    return [candidate.question for candidate in sorted(pool, key=turn)[:count]]


def _strangers(question: Question, pool: Sequence[Candidate]) -> Iterator[str]:
    """Outputs that answer something else, from a place in the pool that depends on the text alone."""
    start = int(digest(question.case.id, question.text), 16)
    for step in range(len(pool)):
        other = pool[(start + step) % len(pool)].question
        if other.case.input != question.case.input and other.text != question.text:
            yield other.text


def run_probes(suite: Suite, pool: Sequence[Candidate], probes: Sequence[Probe]) -> list[Probed]:
    picks = {expect: _with_room(pool, expect, suite.params.probe.texts) for expect in {p.expect for p in probes}}
    asked: dict[tuple[str, str], Question] = {}
    for probe in probes:
        for question in picks[probe.expect]:
            stranger = next(_strangers(question, pool), "") if probe.name == "off_topic" else ""
            if stranger or probe.name != "off_topic":
                source = digest(question.case.id, question.text)[:12]
                asked[ORIGINAL, source], asked[probe.name, source] = question, probe.alter(question, stranger)
    return [
        Probed(question.case.id, name, source, question.text, **judgement.fields())
        for ((name, source), question), judgement in zip(asked.items(), suite.ask(list(asked.values())), strict=True)
    ]
