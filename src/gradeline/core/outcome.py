"""What the gate needs to know of a sample. It holds no text, so a whole suite's outcomes fit in memory."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from msgspec import Struct

from gradeline.common.errors import is_time_out
from gradeline.core.grade import Grade, Judgement, Status, checks_status, pass_values
from gradeline.core.sample import OutputRow


class Outcome(Struct, frozen=True, gc=False, omit_defaults=True):
    status: Status
    score: float | None = None
    of_checks: Status = "pass"
    of_judge: Status = "pass"
    judge_replies: str = ""  # tells one judgement from another
    crashed: bool = False  # own code or an endpoint failed on a try, whether or not a later one worked
    timed_out: bool = False

    @classmethod
    def of(cls, output: OutputRow, grade: Grade) -> "Outcome":
        return cls(
            grade.status,
            grade.score,
            checks_status(grade.checks),
            grade.judge_status,
            judge_replies="".join(reply.checksum for reply in grade.replies),
            crashed=output.had_failed_try,
            timed_out=grade.status == "error" and any(map(is_time_out, grade.reasons())),
        )

    @classmethod
    def of_ungraded(cls, output: OutputRow) -> "Outcome":
        """For a try that only shows whether the target answers."""
        status: Status = "error" if output.error else "pass"
        return cls(status, crashed=output.had_failed_try, timed_out=is_time_out(output.error or ""))


def passes(outcomes: Iterable[Outcome]) -> list[int]:
    return pass_values(outcome.status for outcome in outcomes)


def always(status: Status, outcomes: Iterable[Outcome]) -> bool:
    return all(outcome.status == status for outcome in outcomes)


def count(status: Status, outcomes: Iterable[Outcome]) -> int:
    return sum(outcome.status == status for outcome in outcomes)


def requests_of(outputs: Iterable[OutputRow], grades: Iterable[Grade]) -> Iterator[str]:
    """What the target and the judge were asked for a case's samples."""
    rows: list[OutputRow | Grade] = [*outputs, *grades]
    return (row.request for row in rows if row.replies and row.request)


class Fact(NamedTuple):
    """Something that a judge said of a labelled answer: a level, or that its quote was found."""

    criterion: str
    what: Literal["level", "quote"]
    value: int


def facts_in(judgement: Judgement) -> frozenset[Fact] | None:
    """None if the judge erred, since an error says nothing of how it grades."""
    if judgement.error:
        return None
    levels = {Fact(name, "level", score.level) for name, score in judgement.criteria.items()}
    quotes = {Fact(name, "quote", 1) for name, score in judgement.criteria.items() if score.quote_found}
    return frozenset(levels | quotes)
