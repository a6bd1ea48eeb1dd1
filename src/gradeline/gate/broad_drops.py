"""Tests for a drop that is spread over many cases: overall, in a tag, or in the rubric score."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from math import comb
from statistics import fmean

from gradeline.common.wording import code
from gradeline.core.gate import Change, Reason
from gradeline.gate.alpha import Alphas, testable_tags
from gradeline.gate.evidence import CaseEvidence, Comparison, Outcome, passes
from gradeline.gate.pairing import PairedPasses, paired_change
from gradeline.stats.permutation import cluster_totals, permutation_test

Value = Callable[[Outcome], int | None]  # None leaves the sample out


def passed(outcome: Outcome) -> int | None:
    return None if outcome.status == "error" else int(outcome.status == "pass")


def rounded_score(outcome: Outcome) -> int | None:
    return None if outcome.score is None else round(outcome.score)


def change_of(cases: Iterable[CaseEvidence]) -> Change:
    return paired_change(PairedPasses(passes(case.before), passes(case.now), case.target_changed) for case in cases)


def drop_p(cases: Iterable[CaseEvidence], value: Value = passed) -> float:
    """The chance of new samples as low as these if nothing changed."""
    rows = ((case.cluster, list(map(value, case.before)), list(map(value, case.now))) for case in cases)
    return permutation_test(cluster_totals(rows)).lower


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
        if (p := drop_p(cases)) <= alpha / len(tags):
            fall = -100 * (change_of(cases).change or 0)
            yield Reason("target", f"The pass rate of the tag {code(tag)} fell {fall:.1f} points (p = {p:.2g}).")


def _scores(outcomes: Iterable[Outcome]) -> list[int]:
    return [score for score in map(rounded_score, outcomes) if score is not None]


def _mean_fall_in_score(cases: Sequence[CaseEvidence]) -> float:
    both_sides = ((_scores(case.before), _scores(case.now)) for case in cases)
    return fmean(fmean(old) - fmean(new) for old, new in both_sides if old and new)


def broad_drops(comparison: Comparison, alphas: Alphas, change: Change, p: float) -> Iterator[Reason]:
    """`change` and `p` are those of the overall pass rate."""
    if p <= alphas.overall:
        fall = -100 * (change.change or 0)
        yield Reason("target", f"The pass rate fell {fall:.1f} points on the same cases (p = {p:.2g}).")
    yield from _tag_drops(comparison, alphas.tags)
    if alphas.score and (score_p := drop_p(comparison.changed, rounded_score)) <= alphas.score:
        fall = _mean_fall_in_score(comparison.changed)
        yield Reason("target", f"The rubric score fell by {fall:.1f} on the same cases (p = {score_p:.2g}).")
