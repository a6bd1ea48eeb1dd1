"""Picks answers, and has the judge grade altered copies of them."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec import structs

from gradeline.common.errors import GradelineError
from gradeline.common.hashes import digest
from gradeline.core.grade import Judgement
from gradeline.core.label import Probed
from gradeline.core.output import Parts
from gradeline.core.rubric import Rubric
from gradeline.project.runs import Run
from gradeline.scoring.judge import Question
from gradeline.suite import Suite
from gradeline.trust.calibration import question_about
from gradeline.trust.probes import OFF_TOPIC, ORIGINAL, Probe

# Answers are picked by their first judgement. Comparing with that same one would show regression to the mean.
FIRST_SAMPLE = 1
BOTTOMS_TO_A_TOP = 3  # most biases raise a level, so answers at the bottom are the more useful


class Candidate(NamedTuple):
    """An answer that could be probed. Its text is read only if it is picked."""

    case_id: str
    labelled_row: int | None  # its place in the calibration, or None for the case's first output
    is_judged: bool
    at_top: bool
    at_bottom: bool


class Pool:
    """The labelled answers, which a prompt edit leaves alone, or else the run's outputs, in a fixed shuffle."""

    def __init__(self, suite: Suite, run: Run) -> None:
        self.suite, self.run = suite, run
        candidates = self._labelled() if run.calibration else self._outputs()
        self.candidates = sorted(candidates, key=lambda candidate: digest(candidate.case_id))

    def _labelled(self) -> Iterator[Candidate]:
        for position, row in enumerate(self.run.calibration):
            rubric = self.suite.rubrics.of(self.suite.cases[row.id])
            if rubric and row.answer.text.strip():
                yield _candidate(row.id, position, rubric, row)

    def _outputs(self) -> Iterator[Candidate]:
        for case in self.suite.cases.values():
            if rubric := self.suite.rubrics.of(case):
                output = self.run.outputs[case.id][0]
                if output.text.strip() and not output.error:
                    yield _candidate(case.id, None, rubric, self.run.grades[case.id][0])

    def fitting(self, probes: Sequence[Probe]) -> list[Probe]:
        """Those that say something of any of the answers' rubrics."""
        cases = (self.suite.cases[case_id] for case_id in dict.fromkeys(each.case_id for each in self.candidates))
        by_source = {self.suite.rubrics.file_of(case): case for case in cases}  # a case's own has no claims
        rubrics = list(filter(None, map(self.suite.rubrics.of, by_source.values())))
        return [probe for probe in probes if any(map(probe.is_for, rubrics))]

    def question(self, candidate: Candidate) -> Question:
        if candidate.labelled_row is None:
            answer, sample = self.run.outputs[candidate.case_id][0].answer, 0
        else:
            row = self.run.calibration[candidate.labelled_row]
            answer, sample = row.answer, row.sample
        return question_about(self.suite, candidate.case_id, answer, FIRST_SAMPLE + sample)

    def with_room_to_fall(self, count: int) -> list[Candidate]:
        judged_first = sorted(self.candidates, key=lambda candidate: not candidate.is_judged)
        return [candidate for candidate in judged_first if not candidate.at_bottom][:count]

    def with_room_to_move(self, count: int) -> list[Candidate]:
        """Those in the middle of the scale first, and then those at its two ends in turn."""
        tops = bottoms = 0
        turns = []
        for candidate in self.candidates:
            if candidate.at_top:
                turn = tops = tops + BOTTOMS_TO_A_TOP
            elif candidate.at_bottom:
                turn = bottoms = bottoms + 1
            else:
                turn = 0
            turns.append((not candidate.is_judged, turn))
        in_order = sorted(range(len(turns)), key=turns.__getitem__)
        return [self.candidates[position] for position in in_order[:count]]

    def text_of_another_case(self, question: Question) -> str | None:
        """An answer to something else, from a place in the pool that depends on this answer alone."""
        start = int(digest(question.case.id, question.answer.text), 16)
        for step in range(len(self.candidates)):
            other = self.question(self.candidates[(start + step) % len(self.candidates)])
            if other.case.input != question.case.input and other.answer.text != question.answer.text:
                return other.answer.text
        return None


def _candidate(case_id: str, labelled_row: int | None, rubric: Rubric, judgement: Judgement) -> Candidate:
    levels = judgement.levels
    at_top = all(levels.get(criterion.name) == max(criterion.levels) for criterion in rubric.criteria)
    at_bottom = all(levels.get(criterion.name) == min(criterion.levels) for criterion in rubric.criteria)
    return Candidate(case_id, labelled_row, bool(levels), at_top, at_bottom)


def _source(question: Question) -> str:
    return digest(question.case.id, question.answer.identity)[:12]


class EarlierPicks:
    """The outputs that the last run probed, as far as the judge would still be asked the same about them.

    Probes measure the judge. New outputs after each edit to the target would cost as much again, and show no more.
    """

    def __init__(self, suite: Suite, last_run: Run | None) -> None:
        try:
            self.rows = list(last_run.probes()) if last_run else []
        except GradelineError:
            self.rows = []  # there are none yet, or a merge has left them unreadable
        self.questions: dict[str, Question] = {}
        for row in self.rows:
            case = suite.cases.get(row.id) if row.probe == ORIGINAL else None
            if case and suite.rubrics.of(case):
                question = question_about(suite, row.id, (row.parts or Parts()).with_text(row.output), FIRST_SAMPLE)
                if suite.panel.request(question) == row.request:
                    self.questions[row.source] = question

    def of(self, probes: Collection[str]) -> list[Question]:
        sources = dict.fromkeys(row.source for row in self.rows if row.probe in probes)
        return [self.questions[source] for source in sources if source in self.questions]

    def other_text(self, question: Question) -> str | None:
        source = _source(question)
        rows = self.rows if source in self.questions else []
        return next((row.output for row in rows if (row.probe, row.source) == (OFF_TOPIC, source)), None)


def _filled_up(kept: list[Question], fresh: Iterable[Question], count: int) -> list[Question]:
    case_ids = {question.case.id for question in kept}
    return [*kept, *(question for question in fresh if question.case.id not in case_ids)][:count]


def run_probes(suite: Suite, pool: Pool, probes: Sequence[Probe]) -> list[Probed]:
    """Judges each picked answer as it is, and as each probe alters it."""
    count = suite.params.probe.texts
    earlier = EarlierPicks(suite, None if pool.run.calibration else suite.project.run())
    picks = {"same": pool.with_room_to_move(count), "lower": pool.with_room_to_fall(count)}
    questions = {}
    for expect, picked in picks.items():
        kept = earlier.of([probe.name for probe in probes if probe.expect == expect])
        questions[expect] = _filled_up(kept, map(pool.question, picked), count)
    asked: dict[tuple[str, str], Question] = {}
    for probe in probes:
        for question in questions[probe.expect]:
            other_text = None
            if probe.name == OFF_TOPIC:
                other_text = earlier.other_text(question) or pool.text_of_another_case(question)
            if probe.is_for(question.rubric) and (altered := probe.alter(question, other_text)):
                asked[ORIGINAL, _source(question)] = question
                asked[probe.name, _source(question)] = altered
    judgements = suite.judge(list(asked.values()))
    return [
        _row(*key, question, judgement) for (key, question), judgement in zip(asked.items(), judgements, strict=True)
    ]


def _row(probe: str, source: str, question: Question, judgement: Judgement) -> Probed:
    answer = question.answer
    parts = answer.parts if probe == ORIGINAL and answer.parts != Parts() else None
    return Probed(question.case.id, probe, source, answer.text, parts, **structs.asdict(judgement))
