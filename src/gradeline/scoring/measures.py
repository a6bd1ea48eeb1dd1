"""A run's own numbers, added up one case at a time so that no stage need hold all its rows."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from math import ceil, sqrt
from statistics import fmean, stdev

from msgspec import UNSET, structs

from gradeline.calls.prices import total
from gradeline.core.case import Case
from gradeline.core.grade import Grade, Status, pass_values
from gradeline.core.metrics import GenerateMetrics, GradeMetrics, Interval, PassRate, ScoreRate, Tally
from gradeline.core.outcome import requests_of
from gradeline.core.sample import OutputRow
from gradeline.stats.clusters import Clusters
from gradeline.stats.intervals import Z, clustered_wilson, wilson
from gradeline.stats.repeats import Counts, chance_all_pass, chance_any_passes, mean_over_cases


class PassCounter:
    """Counts passes. In the interval, the results of a case are one cluster, and so are cases that share a call."""

    def __init__(self, sharing: Clusters | None = None) -> None:
        self.sharing = sharing
        self.cases: list[Counts] = []
        self.numbers: list[int] = []  # that `sharing` gave them
        self.errors = 0
        self.scores: list[float] = []

    def add_case(self, statuses: Sequence[Status], scores: Iterable[float | None] = (), number: int = 0) -> None:
        if values := pass_values(statuses):
            self.cases.append(Counts(sum(values), len(values)))
            self.numbers.append(number)
        self.errors += len(statuses) - len(values)
        self.scores += [score for score in scores if score is not None]

    def _clusters(self) -> list[Counts]:
        if self.sharing is None:
            return self.cases
        totals: dict[int, Counts] = {}
        for cluster, case in zip(map(self.sharing.of, self.numbers), self.cases, strict=True):
            earlier = totals.get(cluster)
            totals[cluster] = Counts(earlier.passed + case.passed, earlier.graded + case.graded) if earlier else case
        return list(totals.values())

    def pass_rate(self) -> PassRate:
        passed = sum(case.passed for case in self.cases)
        graded = sum(case.graded for case in self.cases)
        if not graded:
            return PassRate(pass_rate=None, low=None, high=None, passed=0, failed=0)
        low, high = clustered_wilson(self._clusters())
        return PassRate(pass_rate=passed / graded, low=low, high=high, passed=passed, failed=graded - passed)

    def tally(self) -> Tally:
        return Tally(**structs.asdict(self.pass_rate()), errors=self.errors)

    def score_rate(self) -> ScoreRate:
        return ScoreRate(**structs.asdict(self.pass_rate()), mean=fmean(self.scores) if self.scores else None)


class GradeMeter:
    def __init__(self) -> None:
        self.cases = 0
        self.sharing = Clusters()
        new_counter = partial(PassCounter, self.sharing)
        self.overall = new_counter()
        self.served_by: set[str] = set()
        self.tags: dict[str, PassCounter] = defaultdict(new_counter)
        self.checks: dict[str, PassCounter] = defaultdict(new_counter)
        self.criteria: dict[str, PassCounter] = defaultdict(new_counter)
        self.case_scores: list[float] = []
        self.no_claims: Counter[str] = Counter()

    def add_case(self, case: Case, outputs: Sequence[OutputRow], grades: Sequence[Grade]) -> None:
        self.cases += 1
        number = self.sharing.add_case(requests_of(outputs, grades))
        self.served_by.update(filter(None, (reply.served_by for grade in grades for reply in grade.replies)))
        statuses = [grade.status for grade in grades]
        for counter in (self.overall, *(self.tags[tag] for tag in case.tags)):
            counter.add_case(statuses, (), number)
        if scores := [grade.score for grade in grades if grade.score is not None]:
            self.case_scores.append(fmean(scores))
        results = [result for grade in grades for result in grade.checks]
        for name in dict.fromkeys(result.name for result in results):
            own = [result for result in results if result.name == name]
            self.checks[name].add_case([result.status for result in own], (result.score for result in own), number)
        for name in dict.fromkeys(name for grade in grades for name in grade.criteria):
            found = [grade.criteria[name] for grade in grades if name in grade.criteria]
            if found[0].claims is not UNSET:
                self.no_claims[name] += sum(score.claims == [] for score in found)
            self.criteria[name].add_case(
                ["pass" if s.passed else "fail" for s in found], (s.level for s in found), number
            )

    def metrics(self) -> GradeMetrics:
        metrics = GradeMetrics(
            **structs.asdict(self.overall.tally()),
            score=fmean(self.case_scores) if self.case_scores else None,
            score_interval=_score_interval(self.case_scores),
            cases=self.cases,
            no_claims=dict(sorted(self.no_claims.items())),
            judge_served_by=sorted(self.served_by),
            tags={tag: self.tags[tag].tally() for tag in sorted(self.tags)},
            checks={name: self.checks[name].score_rate() for name in sorted(self.checks)},
            criteria={name: self.criteria[name].score_rate() for name in sorted(self.criteria)},
        )
        self._add_repeats(metrics)
        return metrics

    def _add_repeats(self, metrics: GradeMetrics) -> None:
        cases = Counter(self.overall.cases)
        most_samples = max((counts.graded for counts in cases), default=0)
        if most_samples < 2:
            return
        for k in range(1, most_samples + 1):
            # Each case gives a number from 0 to 1, whose variance is at most a coin's, so Wilson's interval holds.
            metrics.pass_hat_k[k], n = mean_over_cases(chance_all_pass, cases, k)
            metrics.pass_hat_k_intervals[k] = wilson(metrics.pass_hat_k[k], n)
            metrics.pass_at_k[k], n = mean_over_cases(chance_any_passes, cases, k)
            metrics.pass_at_k_intervals[k] = wilson(metrics.pass_at_k[k], n)


def _score_interval(scores: Sequence[float]) -> Interval | None:
    if len(set(scores)) < 2:
        return None
    mean, half = fmean(scores), Z * stdev(scores) / sqrt(len(scores))
    return max(0.0, mean - half), min(100.0, mean + half)


class OutputMeter:
    def __init__(self) -> None:
        self.outputs = 0
        self.tool_calls = 0
        self.keys: set[str] = set()
        self.costs: list[float | None] = []
        self.user_costs: list[float | None] = []
        self.tokens_in: list[int | None] = []
        self.tokens_out: list[int | None] = []
        self.times: list[int] = []
        self.days: set[str] = set()
        self.served_by: set[str] = set()

    def add(self, output: OutputRow) -> None:
        self.outputs += 1
        self.tool_calls += len(output.actions)
        keys = {reply.key for reply in output.replies}
        if keys and keys <= self.keys:
            return  # cases that ask the same thing share their calls, which were paid for once
        self.keys |= keys
        self.costs.append(output.cost_usd)
        if output.user_cost_usd is not UNSET:
            self.user_costs.append(output.user_cost_usd)
        self.tokens_in.append(output.tokens_in)
        self.tokens_out.append(output.tokens_out)
        if output.ms is not None:
            self.times.append(output.ms)
        self.served_by.update(filter(None, (reply.served_by for reply in output.replies if reply.role != "user")))
        self.days.update(reply.day for reply in output.replies if reply.day)

    def metrics(self) -> GenerateMetrics:
        times = sorted(self.times)
        return GenerateMetrics(
            cost_usd=total(self.costs),
            latency_ms=times[(len(times) - 1) // 2] if times else None,
            latency_p95_ms=times[ceil(0.95 * len(times)) - 1] if times else None,
            tokens_in=total(self.tokens_in),
            tokens_out=total(self.tokens_out),
            tool_calls=self.tool_calls,
            user_cost_usd=total(self.user_costs) if self.user_costs else UNSET,
            oldest_output=min(self.days, default=None),
            served_by=sorted(self.served_by),
        )
