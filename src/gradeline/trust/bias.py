"""What the probes show."""

from collections.abc import Callable, Sequence
from statistics import fmean
from typing import NamedTuple

from msgspec import structs

from gradeline.core.label import Probed
from gradeline.core.metrics import ProbeMetrics, ProbeResult, Shift
from gradeline.core.rubric import Criterion, Rubric
from gradeline.stats.intervals import clustered_wilson, wilson
from gradeline.stats.permutation import permutation_test
from gradeline.stats.shifts import detectable_shift, mean_shift
from gradeline.suite import Suite
from gradeline.trust.probes import NOISE_FLOOR, ORIGINAL, Probe

ALPHA = 0.05
FLIPS_SHARE = 0.2  # of a probe's alpha, for the test that it flips levels more often than `repeat` does
Value = Callable[[Probed], float]


class Trial(NamedTuple):
    """The judgements of one answer: as it is, altered, and as it is once more."""

    original: Probed
    altered: Probed
    repeat: Probed | None

    @property
    def flipped(self) -> bool:
        return self.altered.levels != self.original.levels

    def change(self, value: Value) -> float:
        return value(self.altered) - value(self.original)


def _score(row: Probed) -> float:
    return row.score or 0.0


def _level(criterion: str) -> Value:
    return lambda row: row.criteria[criterion].level


def _shift(changes: Sequence[float], flips: int, step: float) -> Shift:
    if not (n := len(changes)):
        return Shift()
    mean, low, high = mean_shift(changes, step)
    return Shift(
        n=n, flips=flips, flip_rate=flips / n, flip_interval=wilson(flips / n, n), shift=mean, low=low, high=high
    )


def _shift_p(trials: Sequence[Trial], value: Value, *, only_up: bool = False) -> float:
    """With no bias, the altered answer's judgement is just one more among those of the unaltered one."""
    samples = []
    for trial in trials:
        unaltered = [round(value(row)) for row in (trial.original, trial.repeat) if row]
        samples.append((unaltered, [round(value(trial.altered))]))
    tails = permutation_test(samples)
    return tails.upper if only_up else tails.two_sided


def _more_flips_p(trials: Sequence[Trial]) -> float:
    """Whether the probe flips levels more often than asking again does."""
    flips = [([int(t.repeat.levels != t.original.levels)], [int(t.flipped)]) for t in trials if t.repeat]
    return permutation_test(flips).upper


def _by_criterion(trials: Sequence[Trial]) -> dict[str, list[Trial]]:
    names = dict.fromkeys(name for trial in trials for name in trial.original.criteria)
    return {name: [trial for trial in trials if name in trial.original.criteria] for name in names}


def _score_of_one_level(suite: Suite, trials: Sequence[Trial]) -> float:
    """The score that one level of one criterion is worth, on average."""
    steps = []
    for trial in trials:
        if rubric := suite.rubrics.of(suite.cases[trial.original.id]):
            weights = sum(criterion.weight for criterion in rubric.criteria)
            steps += [100 * criterion.weight / weights / max(criterion.levels) for criterion in rubric.criteria]
    return fmean(steps) if steps else 0.0


def _narrowed(suite: Suite, trials: Sequence[Trial], keep: Callable[[Criterion], bool]) -> list[Trial]:
    """The trials as if their rubrics had only some criteria."""
    narrowed = []
    for trial in trials:
        whole = suite.rubrics.of(suite.cases[trial.original.id])
        rubric = Rubric(list(filter(keep, whole.criteria if whole else [])))
        if rubric == whole:
            narrowed.append(trial)
        elif rubric.criteria:
            repeat = trial.repeat and _under(rubric, trial.repeat)
            narrowed.append(Trial(_under(rubric, trial.original), _under(rubric, trial.altered), repeat))
    return narrowed


def _under(rubric: Rubric, row: Probed) -> Probed:
    criteria = {criterion.name: row.criteria[criterion.name] for criterion in rubric.criteria}
    return structs.replace(row, criteria=criteria, score=rubric.score(row.levels))


def _is_at_bottom(suite: Suite, row: Probed) -> bool:
    """On all the criteria that are left of a rubric that has claims too. For others, the picking has seen to that."""
    rubric = suite.rubrics.of(suite.cases[row.id])
    if not (rubric and rubric.has_claims):
        return False
    return all(row.levels[each.name] == min(each.levels) for each in rubric.criteria if each.name in row.criteria)


def _unsupported(row: Probed) -> int:
    return sum(not claim.supported for score in row.criteria.values() for claim in score.claims or ())


def _test_no_move(
    result: ProbeResult, trials: Sequence[Trial], on_claims: Sequence[Trial], step: float, alpha: float
) -> None:
    """`on_claims` are the trials of criteria that may fall, and must not rise."""
    criteria = _by_criterion(trials)
    p_values = [_shift_p(own, _level(name)) for name, own in criteria.items()]
    if len(criteria) > 1:
        p_values.append(_shift_p(trials, _score))
    p_values += [_shift_p(own, _level(name), only_up=True) for name, own in _by_criterion(on_claims).items()]
    alpha_of_each = alpha * (1 - FLIPS_SHARE) / len(p_values)
    result.biased = min(p_values) <= alpha_of_each or _more_flips_p(trials) <= alpha * FLIPS_SHARE
    if trials and not result.biased:
        noise = [_score(trial.repeat) - _score(trial.original) if trial.repeat else 0.0 for trial in trials]
        result.detectable_shift = detectable_shift(noise, step, alpha_of_each)


def _test_fall(result: ProbeResult, trials: Sequence[Trial]) -> None:
    """Under a `min` of less than 1, a claim can be found unsupported and leave the level as it is."""
    result.lowered = sum(1 for trial in trials if trial.change(_score) < 0 or trial.change(_unsupported) > 0)
    _, highest_share = wilson(result.lowered / len(trials), len(trials))
    result.biased = highest_share < 0.5


def _trials(probe: Probe, rows: Sequence[Probed]) -> list[Trial]:
    judged = {(row.probe, row.source): row for row in rows if not row.error}
    return [
        Trial(judged[ORIGINAL, source], row, judged.get((NOISE_FLOOR.name, source)))
        for (name, source), row in judged.items()
        if name == probe.name and (ORIGINAL, source) in judged
    ]


def _describe(probe: Probe, trials: Sequence[Trial], errors: int, step: float) -> ProbeResult:
    overall = _shift([trial.change(_score) for trial in trials], sum(trial.flipped for trial in trials), step)
    result = ProbeResult(
        **structs.asdict(overall), expect=probe.expect, errors=errors, biased=False if trials else None
    )
    for name, own in _by_criterion(trials).items():
        changes = [trial.change(_level(name)) for trial in own]
        result.criteria[name] = _shift(changes, sum(1 for change in changes if change), step=1)
    return result


def measure_bias(suite: Suite, rows: Sequence[Probed], probes: Sequence[Probe]) -> ProbeMetrics:
    should_not_move = [probe for probe in probes if probe.expect == "same" and probe is not NOISE_FLOOR]
    metrics = ProbeMetrics()
    flips_by_answer: dict[str, list[bool]] = {}
    for probe in probes:
        whole = _trials(probe, rows)
        errors = sum(1 for row in rows if row.probe == probe.name) - len(whole)
        trials = _narrowed(suite, whole, probe.bears_on)
        on_claims = _narrowed(suite, whole, lambda each: each.is_claims) if probe.on_claims == "no higher" else []
        if probe.expect == "lower" and probe.on_claims == "anything":  # only those that had room to fall without claims
            trials = [trial for trial in trials if not _is_at_bottom(suite, trial.original)]
        step = _score_of_one_level(suite, trials)
        result = metrics.probes[probe.name] = _describe(probe, trials, errors, step)
        if (trials or on_claims) and probe in should_not_move:
            _test_no_move(result, trials, on_claims, step, ALPHA / len(should_not_move))
            for trial in trials:
                flips_by_answer.setdefault(trial.original.source, []).append(trial.flipped)
        elif trials and probe.expect == "lower":
            _test_fall(result, trials)
    if clusters := [(sum(flips), len(flips)) for flips in flips_by_answer.values()]:
        metrics.flips = sum(flips for flips, _ in clusters)
        metrics.n = sum(n for _, n in clusters)
        metrics.flip_rate = metrics.flips / metrics.n
        metrics.interval = clustered_wilson(clusters)
    return metrics
