"""Several runs in order, on the cases that they share."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean, median_low
from typing import Any

from msgspec import Struct

from gradeline.calls.prices import total
from gradeline.common.errors import GradelineError
from gradeline.core.grade import pass_values
from gradeline.core.metrics import PassRate
from gradeline.experiments.entrants import Entrant, Result, differing_params, names_of, shared_cases
from gradeline.experiments.gaps import gap_to_best
from gradeline.gate.pairing import PairedPasses
from gradeline.scoring.measures import PassCounter
from gradeline.stats.clusters import Clusters


class Variant(Struct, kw_only=True):
    """Field names are public, in the JSON of `rank` and `sweep`."""

    name: str
    rev: str
    params: dict[str, Any]  # those that differ
    pass_rate: float | None = None
    low: float | None = None
    high: float | None = None
    score: float | None = None
    gap: float | None = None
    gap_low: float | None = None
    gap_high: float | None = None
    worse: bool = False
    more_cases: int | None = None
    error_rate: float = 0
    is_ranked: bool = True  # False where it has too many errors
    cost_usd: float | None = None  # of the target, for one sample of each shared case
    judge_cost_usd: float | None = None  # of its whole run
    latency_ms: int | None = None
    tags: dict[str, PassRate] = {}


class Ranking(Struct, kw_only=True):
    variants: list[Variant]  # best first
    cases: int  # that every ranked run has graded
    left_out: int
    graded_differently: int  # cases

    @property
    def contenders(self) -> list[Variant]:
        """The best, and those that cannot be told from it."""
        return [variant for variant in self.variants if variant.is_ranked and not variant.worse]

    @property
    def cheapest(self) -> Variant | None:
        """Of the contenders, if all of their costs are known."""
        costs = [variant.cost_usd for variant in self.contenders]
        return None if None in costs else min(self.contenders, key=lambda variant: variant.cost_usd or 0)


def _error_rate(results: Sequence[Result]) -> float:
    return fmean(grade.status == "error" for result in results for grade in result.grades)


def _passes(result: Result) -> list[int]:
    return pass_values(grade.status for grade in result.grades)


def _graded_differently(entrants: Sequence[Entrant], case_ids: Sequence[str]) -> int:
    reads: dict[str, str | None] = {}
    for entrant in entrants:
        if any(reads.setdefault(name, value) != value for name, value in entrant.run.grading_reads.items()):
            return len(case_ids)  # the code of a judge or a check differs
    return sum(len({each.results[case_id].grades[0].grader for each in entrants}) > 1 for case_id in case_ids)


def _clusters(entrants: Sequence[Entrant], case_ids: Sequence[str]) -> Clusters:
    clusters = Clusters()
    asking = [entrant for entrant in entrants if not entrant.run.metrics.generate.stored]
    for case_id in case_ids:
        clusters.add_case(filter(None, (each.results[case_id].outputs[0].request for each in asking)))
    return clusters


def _measure_quality(variant: Variant, results: Sequence[Result], clusters: Clusters, *, by_tag: bool) -> None:
    overall, tags = PassCounter(clusters), defaultdict[str, PassCounter](lambda: PassCounter(clusters))
    for number, result in enumerate(results):
        statuses, scores = [grade.status for grade in result.grades], [grade.score for grade in result.grades]
        for counter in (overall, *(tags[tag] for tag in result.tags if by_tag)):
            counter.add_case(statuses, scores, number)
    rate = overall.score_rate()
    variant.pass_rate, variant.low, variant.high, variant.score = rate.pass_rate, rate.low, rate.high, rate.mean
    variant.tags = {tag: tags[tag].pass_rate() for tag in sorted(tags)}


def _measure_expense(variant: Variant, results: Sequence[Result]) -> None:
    outputs = [output for result in results for output in result.outputs]
    usd = total(output.cost_usd for output in outputs)
    variant.cost_usd = None if usd is None else round(usd * len(results) / len(outputs), 8)
    times = [output.ms for output in outputs if output.ms is not None]
    variant.latency_ms = median_low(times) if times else None


def _best_then_cheapest(variant: Variant, passes: list[list[int]]) -> tuple[float, float]:
    """A key to sort by. The rounding keeps equal pass rates equal."""
    cases_passed = sum(sum(case) / len(case) for case in passes)
    return -round(cases_passed, 9), variant.cost_usd or 0


def _order(ranked: list[tuple[Variant, list[Result]]], clusters: Clusters, *, may_decide: bool) -> list[Variant]:
    passes = [(variant, list(map(_passes, results))) for variant, results in ranked]
    passes.sort(key=lambda each: _best_then_cheapest(*each))
    (best, of_best), *others = passes
    best.gap = best.gap_low = best.gap_high = 0.0
    for variant, own in others:
        cases = [PairedPasses(clusters.of(n), *sides) for n, sides in enumerate(zip(of_best, own, strict=True))]
        gap = gap_to_best(cases, len(passes))
        variant.gap, variant.gap_low, variant.gap_high = gap.change.change, gap.change.low, gap.change.high
        if may_decide:
            variant.worse, variant.more_cases = gap.is_worse, gap.more_cases
    return [variant for variant, _ in passes]


def rank(entrants: Sequence[Entrant], max_errors: float, *, by_tag: bool = False) -> Ranking:
    """A run with a larger share of errors than `max_errors` is listed last, and not ranked."""
    shared, variants = shared_cases(entrants), []
    for entrant, name, params in zip(entrants, names_of(entrants), differing_params(entrants), strict=True):
        results = [entrant.results[case_id] for case_id in shared]
        variant = Variant(name=name, rev=entrant.rev, params=params, error_rate=_error_rate(results))
        variant.is_ranked = variant.error_rate <= max_errors
        variant.judge_cost_usd = entrant.run.metrics.grade.judge_cost_usd
        _measure_expense(variant, results)
        variants.append(variant)
    fit = [(variant, entrant) for variant, entrant in zip(variants, entrants, strict=True) if variant.is_ranked]
    case_ids = [case_id for case_id in shared if all(_passes(entrant.results[case_id]) for _, entrant in fit)]
    if not (fit and case_ids):
        raise GradelineError("Nothing can be ranked, since the runs have more errors than gate.max_errors allows.")
    clusters = _clusters([entrant for _, entrant in fit], case_ids)
    ranked = [(variant, [entrant.results[case_id] for case_id in case_ids]) for variant, entrant in fit]
    for variant, results in ranked:
        _measure_quality(variant, results, clusters, by_tag=by_tag)
    graded_differently = _graded_differently([entrant for _, entrant in fit], case_ids)
    in_order = _order(ranked, clusters, may_decide=not graded_differently)
    return Ranking(
        variants=in_order + [variant for variant in variants if not variant.is_ranked],
        cases=len(case_ids),
        left_out=len(set().union(*(entrant.results for entrant in entrants))) - len(case_ids),
        graded_differently=graded_differently,
    )
