"""Tests for a drop that is spread over many cases: overall, in a tag, or in the rubric score."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from math import comb
from statistics import fmean

from gradeline.common.wording import code
from gradeline.core.gate import Change, Reason
from gradeline.core.outcome import Outcome, passes
from gradeline.gate.alpha import Alphas, testable_tags
from gradeline.gate.evidence import CaseEvidence, Comparison
from gradeline.gate.pairing import PairedPasses, paired_change
from gradeline.stats.permutation import Tails, cluster_totals, permutation_test

Value = Callable[[Outcome], int | None]  # None leaves the sample out
SUGGESTIVE_P = 0.15  # a drop that is this unlikely by chance gets one more sample of every case


def passed(outcome: Outcome) -> int | None:
    return None if outcome.status == "error" else int(outcome.status == "pass")


def rounded_score(outcome: Outcome) -> int | None:
    return None if outcome.score is None else round(outcome.score)


def change_of(cases: Iterable[CaseEvidence]) -> Change:
    return paired_change(
        PairedPasses(case.cluster, passes(case.before), passes(case.now), case.is_tested) for case in cases
    )


def tails_of(sides: Iterable[tuple[Hashable, Sequence[Outcome], Sequence[Outcome]]], value: Value = passed) -> Tails:
    """Takes each case's cluster, its old samples and its new ones."""
    rows = ((cluster, list(map(value, old)), list(map(value, new))) for cluster, old, new in sides)
    return permutation_test(cluster_totals(rows))


def run_tails(cases: Iterable[CaseEvidence], value: Value = passed) -> Tails:
    """The chances of a run as low, and as high, as this one if nothing changed."""
    return tails_of(((case.cluster, case.before, case.now) for case in cases), value)


def cases_for_second_look(comparison: Comparison) -> list[CaseEvidence]:
    """None unless a drop is suggestive. A case with no graded sample on one side adds nothing, and may hang."""
    if comparison.stored or run_tails(comparison.tested).lower > SUGGESTIVE_P:
        return []
    return [case for case in comparison.tested if passes(case.now) and passes(case.before)]


def _fell(cases: Iterable[CaseEvidence], value: Value = passed) -> list[str]:
    """The cases that a drop is made of. Any one of them may have fallen by chance."""
    both_sides = ((case.id, _values(case.before, value), _values(case.now, value)) for case in cases)
    return [case_id for case_id, old, new in both_sides if old and new and fmean(new) < fmean(old)]


def _values(outcomes: Iterable[Outcome], value: Value) -> list[int]:
    return [each for each in map(value, outcomes) if each is not None]


def _overall_drop(comparison: Comparison, alphas: Alphas) -> Iterator[Reason]:
    if (p := run_tails(comparison.tested).lower) <= alphas.overall:
        fall = -100 * (change_of(comparison.cases).change or 0)
        text = f"The pass rate fell {fall:.1f} points on the same cases (p = {p:.2g})."
        yield Reason("target", text, _fell(comparison.tested))
        return
    sides = [(c.cluster, c.before, [*c.now, c.second_look]) for c in comparison.tested if c.second_look]
    if sides and (p := tails_of(sides).lower) <= alphas.second_look:
        change = paired_change(PairedPasses(cluster, passes(old), passes(new)) for cluster, old, new in sides)
        fall = -100 * (change.change or 0)
        text = f"The pass rate fell {fall:.1f} points, with one more sample a case (p = {p:.2g})."
        yield Reason("target", text, _fell(comparison.tested))


def smallest_possible_p(cases: int, before: int, after: int) -> float:
    return float(comb(before + after, after) ** -cases)


def _tag_drops(comparison: Comparison, alpha: float) -> Iterator[Reason]:
    # A tag too small ever to reach the threshold takes no share of it.
    tags = {
        tag: cases
        for tag, cases in testable_tags(comparison).items()
        if smallest_possible_p(len(cases), len(cases[0].before), len(cases[0].now)) <= alpha
    }
    for tag, cases in tags.items():
        if (p := run_tails(cases).lower) <= alpha / len(tags):
            fall = -100 * (change_of(cases).change or 0)
            text = f"The pass rate of the tag {code(tag)} fell {fall:.1f} points (p = {p:.2g})."
            yield Reason("target", text, _fell(cases))


def _mean_fall_in_score(cases: Sequence[CaseEvidence]) -> float:
    both_sides = ((_values(case.before, rounded_score), _values(case.now, rounded_score)) for case in cases)
    return fmean(fmean(old) - fmean(new) for old, new in both_sides if old and new)


def broad_drops(comparison: Comparison, alphas: Alphas) -> Iterator[Reason]:
    yield from _overall_drop(comparison, alphas)
    yield from _tag_drops(comparison, alphas.tags)
    if alphas.score and (p := run_tails(comparison.tested, rounded_score).lower) <= alphas.score:
        fall = _mean_fall_in_score(comparison.tested)
        text = f"The rubric score fell by {fall:.1f} on the same cases (p = {p:.2g})."
        yield Reason("target", text, _fell(comparison.tested, rounded_score))


def has_dropped(comparison: Comparison, alphas: Alphas) -> bool:
    return next(broad_drops(comparison, alphas), None) is not None
