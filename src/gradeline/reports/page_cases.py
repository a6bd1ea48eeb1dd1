"""The report's cases, as JSON that stays within the page's size however long the texts are."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import msgspec
from msgspec import Struct

from gradeline.common.wording import cut
from gradeline.core.case import Case
from gradeline.core.grade import Grade, Status
from gradeline.core.message import Entry, json_text
from gradeline.core.sample import OutputRow
from gradeline.loaders.rubrics import Rubrics
from gradeline.pages import in_script
from gradeline.project.runs import Run, first_not_passing
from gradeline.reports.words import Piece, short_diff
from gradeline.scoring.quotes import quote_span

BUDGET_BYTES = 8_500_000
LONGEST_TEXT, SHORTEST_TEXT = 50_000, 6
TRIAL_STEP = 37  # lengths are tried out on every so many cases
MORE_FOR_TROUBLE = 4  # cases that did not pass are the ones that people read


class ShownCriterion(NamedTuple):
    """A tuple, so that the page's JSON has no keys to repeat. `report.js` reads it in this order."""

    about: list[int]  # its name, its description and its level's meaning, as places in the page's shared texts
    level: int
    top_level: int
    passed: int
    reason: str
    evidence: str
    quote_found: int
    votes: str


class ShownCase(Struct, omit_defaults=True, kw_only=True):
    id: str
    status: Status
    output: list[str]  # plain and quoted stretches in turn
    score: float | None = None
    tags: list[str] = []
    ms: int | None = None
    name: str = ""
    input: str = ""
    expected: str = ""
    parts: list[Entry] = []  # the output's other parts
    error: str = ""
    reply: str = ""  # the judge's last, if it erred
    flags: list[str] = []
    samples: list[Status] = []
    full: int | None = None  # the length of a text that was cut
    checks: list[tuple[str, Status, str]] = []
    criteria: list[ShownCriterion] = []
    was: list[Status] = []
    diff: list[Piece] = []


def highlighted(text: str, quotes: Iterable[str], most: int) -> list[str]:
    """Splits a text into plain and quoted stretches in turn."""
    shown, parts, position = cut(text, most), [], 0
    for start, end in sorted(span for quote in quotes if (span := quote_span(quote, text))):
        if start < most and (end := min(end, most)) > position:
            parts += [shown[position:start], shown[max(start, position) : end]]
            position = end
    return [*parts, shown[position:]]


def _other_parts(output: OutputRow, most: int) -> list[Entry]:
    metadata = json_text(output.metadata) if output.metadata else ""
    parts = [Entry("Thinking", output.thinking), *output.sections(), Entry("Metadata", metadata)]
    return [Entry(title, cut(text, most)) for title, text in parts if text]


class CaseData:
    def __init__(self, run: Run, before: Run | None, rubrics: Rubrics, flags: Mapping[str, Iterable[str]]) -> None:
        self.run, self.before, self.rubrics = run, before, rubrics
        self.flags: dict[str, list[str]] = {}
        for flag, case_ids in flags.items():
            for case_id in case_ids:
                self.flags.setdefault(case_id, []).append(flag)
        self.shared_texts: dict[str, int] = {}

    def json(self) -> str:
        """The data of the page's script, safe inside a script element."""
        case_ids, most = list(self.run.cases), LONGEST_TEXT
        # Trying lengths on a few cases first spares building all of them again and again.
        if few := case_ids[TRIAL_STEP // 2 :: TRIAL_STEP]:
            _, most = self._fitted(few, BUDGET_BYTES * len(few) / len(case_ids), most)
        encoded, _ = self._fitted(case_ids, BUDGET_BYTES, most)
        return encoded.decode()

    def _fitted(self, case_ids: list[str], budget: float, most: int) -> tuple[bytes, int]:
        """These cases within the budget, and the length to which that cut their texts."""
        while True:
            self.shared_texts = {}
            cases = [msgspec.Raw(msgspec.json.encode(self._case(case_id, most))) for case_id in case_ids]
            encoded = in_script(msgspec.json.encode({"cases": cases, "texts": list(self.shared_texts)}))
            if len(encoded) <= budget or most <= SHORTEST_TEXT:
                return encoded, most
            most = max(SHORTEST_TEXT, int(most * 0.8 * budget / len(encoded)))

    def _case(self, case_id: str, most: int) -> ShownCase:
        case, samples = self.run.cases[case_id], self.run.samples(case_id)
        output, grade = first_not_passing(samples)
        if grade.status != "pass":
            most *= MORE_FOR_TROUBLE
        quotes = (score.evidence for score in grade.criteria.values() if score.quote_found)
        shown = ShownCase(
            id=case_id,
            status=grade.status,
            output=highlighted(output.text, quotes, most),
            score=grade.score,
            tags=case.tags,
            ms=output.ms,
            name=cut(case.name, most),
            input=cut(case.input_text, most),
            expected=cut(case.expected or "", most),
            parts=_other_parts(output, most),
            error=cut(grade.error or "", most),
            reply=cut(grade.replies[-1].text, most) if grade.error and grade.replies else "",
            flags=self.flags.get(case_id, []),
            samples=[sample.grade.status for sample in samples] if len(samples) > 1 else [],
            full=len(output.text) if len(output.text) > most else None,
            checks=[(check.name, check.status, cut(check.reason, 2 * most)) for check in grade.checks],
            criteria=self._criteria(case, grade, most),
        )
        if self.before and case_id in self.before.outputs:
            old_outputs = self.before.outputs[case_id]
            shown.was = [old.status for old in self.before.grades[case_id]]
            if all(old.answer != output.answer for old in old_outputs):
                shown.diff = short_diff(old_outputs[0].whole_text(), output.whole_text(), most)
        return shown

    def _criteria(self, case: Case, grade: Grade, most: int) -> list[ShownCriterion]:
        rubric = self.rubrics.of(case)
        shown = []
        for criterion in rubric.criteria if rubric and grade.criteria else ():
            score = grade.criteria[criterion.name]
            about = (criterion.name, cut(criterion.description, max(most, 300)), criterion.levels[score.level])
            votes = (f"{judge}: {vote[criterion.name] if vote else 'error'}" for judge, vote in grade.votes.items())
            shown.append(
                ShownCriterion(
                    about=[self.shared_texts.setdefault(text, len(self.shared_texts)) for text in about],
                    level=score.level,
                    top_level=max(criterion.levels),
                    passed=int(score.passed),
                    reason=cut(score.reason, most),
                    evidence=cut(score.evidence, most),
                    quote_found=int(score.quote_found),
                    votes=", ".join(votes),
                )
            )
        return shown
