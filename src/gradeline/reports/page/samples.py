"""One sample of a case in the report: its answer, and what checks and judges found."""

from collections.abc import Iterable, Mapping

from msgspec import Struct

from gradeline.common.wording import cut
from gradeline.core.gate import Recheck
from gradeline.core.grade import Claim, Grade, Score, Status
from gradeline.core.message import json_text
from gradeline.core.output import Answer
from gradeline.core.rubric import Criterion
from gradeline.pages.answers import ShownAnswer, show_answer
from gradeline.pages.packing import Cutter
from gradeline.project.runs import GradedSample
from gradeline.scoring.quotes import quote_span

SHORTEST_DESCRIPTION = 300


class ShownCriterion(Struct, frozen=True, omit_defaults=True):
    """A criterion at one of its levels."""

    name: str
    level: int
    top_level: int | None = None
    description: str = ""
    meaning: str = ""


class ShownCheck(Struct):
    name: str
    status: Status
    words: str


class ShownClaim(Struct, omit_defaults=True):
    claim: str
    support: str
    supported: bool
    passage: int | None = None  # the place of the one that holds its support


class ShownScore(Struct, omit_defaults=True):
    criterion: int  # its place in the page's list
    passed: bool
    reason: str = ""
    quote: str = ""
    quote_found: bool = True
    votes: str = ""
    claims: list[ShownClaim] = []


class ShownSample(Struct, omit_defaults=True):
    status: Status
    answer: ShownAnswer
    trial: str = ""
    checks: list[ShownCheck] = []
    scores: list[ShownScore] = []
    error: str = ""
    reply: str = ""  # the judge's last, if it erred
    thinking: str = ""
    metadata: str = ""
    score: float | None = None
    ms: int | None = None
    # Only of the gate's further samples: how often it came, and why it did not pass.
    times: int = 0
    reasons: list[str] = []


class CriterionList:
    """Most cases share their criteria, so the page lists each once."""

    def __init__(self, most: int) -> None:
        self._most = max(most, SHORTEST_DESCRIPTION)
        self._places: dict[ShownCriterion, int] = {}

    @property
    def shown(self) -> list[ShownCriterion]:
        return list(self._places)

    def place_of(self, name: str, level: int, criterion: Criterion | None) -> int:
        shown = ShownCriterion(name, level)
        if criterion and level in criterion.levels:
            description, meaning = cut(criterion.description, self._most), cut(criterion.levels[level], self._most)
            shown = ShownCriterion(name, level, max(criterion.levels), description, meaning)
        return self._places.setdefault(shown, len(self._places))


def as_it_stands(quote: str, text: str) -> str | None:
    """A quote in the text's own spelling, by which the page finds it again."""
    span = quote_span(quote, text)
    return text[span[0] : span[1]] if span else None


def _claim(claim: Claim, answer: Answer, cutter: Cutter) -> ShownClaim:
    shown = ShownClaim(cutter.text(claim.claim), cutter.text(claim.support), claim.supported)
    for place, passage in enumerate(answer.passages() if claim.supported else ()):
        if support := as_it_stands(claim.support, passage.text):
            shown.support, shown.passage = cutter.text(support), place
            break
    return shown


def _score(score: Score, place: int, answer: Answer, cutter: Cutter) -> ShownScore:
    shown = ShownScore(place, score.passed, cutter.text(score.reason), quote_found=score.quote_found)
    if isinstance(score.claims, list):
        shown.claims = [_claim(claim, answer, cutter) for claim in cutter.items(score.claims)]
    else:
        quote = as_it_stands(score.evidence, answer.whole_text()) if score.quote_found else None
        shown.quote = cutter.text(quote or score.evidence)
    return shown


def _votes(grade: Grade, name: str) -> str:
    return ", ".join(f"{judge}: {vote[name] if vote else 'error'}" for judge, vote in grade.votes.items())


def show_sample(
    sample: GradedSample, rubric: Mapping[str, Criterion], criteria: CriterionList, cutter: Cutter
) -> ShownSample:
    output, grade = sample
    shown = ShownSample(
        grade.status,
        show_answer(output, cutter),
        checks=[ShownCheck(c.name, c.status, cutter.text(c.reason or c.found)) for c in grade.checks],
        error=cutter.text(grade.error or ""),
        reply=cutter.text(grade.replies[-1].text) if grade.error and grade.replies else "",
        thinking=cutter.text(output.thinking),
        metadata=cutter.text(json_text(output.metadata)) if output.metadata else "",
        score=grade.score,
        ms=output.ms,
    )
    for name, score in grade.criteria.items():
        shown.scores.append(_score(score, criteria.place_of(name, score.level, rubric.get(name)), output, cutter))
        shown.scores[-1].votes = _votes(grade, name)
    return shown


def show_rechecks(rechecks: Iterable[Recheck], cutter: Cutter) -> list[ShownSample]:
    """The gate may have taken a hundred samples of a case, so those that are alike are shown once."""
    alike: dict[tuple[Status, str], ShownSample] = {}
    for recheck in rechecks:
        if recheck.answer is None or recheck.status is None:
            continue
        key = recheck.status, recheck.answer.identity
        if key not in alike:
            reasons = list(map(cutter.text, recheck.reasons))
            alike[key] = ShownSample(recheck.status, show_answer(recheck.answer, cutter), reasons=reasons)
        alike[key].times += 1
    return cutter.items(list(alike.values()))
