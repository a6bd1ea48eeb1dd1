"""What the probes show."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from gradeline.core.rows import Probed
from gradeline.stats.intervals import clustered_wilson, wilson
from gradeline.stats.permutation import permutation_test
from gradeline.stats.shifts import detectable_shift, mean_shift
from gradeline.suite import Suite
from gradeline.trust.probes import NOISE_FLOOR, Probe
from gradeline.trust.probing import ORIGINAL

ALPHA = 0.05
FLIPS_SHARE = 0.2  # of a probe's alpha, for the test that it flips levels more often than `repeat` does


class Trial(NamedTuple):
    original: Probed
    altered: Probed
    repeat: Probed | None

    @property
    def flipped(self) -> bool:
        return self.altered.levels != self.original.levels

    def change(self, value: Callable[[Probed], float]) -> float:
        return value(self.altered) - value(self.original)


def _score(row: Probed) -> float:
    return row.score or 0.0


def _level(name: str) -> Callable[[Probed], float]:
    return lambda row: row.criteria[name].level


def _figures(changes: Sequence[float], flips: int, step: float) -> dict[str, Any]:
    if not (n := len(changes)):
        return {"n": 0, "flips": 0} | dict.fromkeys(("flip_rate", "flip_interval", "shift", "low", "high"))
    shift, low, high = mean_shift(changes, step)
    rate = {"flip_rate": flips / n, "flip_interval": wilson(flips / n, n)}
    return {"n": n, "flips": flips, **rate, "shift": shift, "low": low, "high": high}


def _shift_p(trials: Sequence[Trial], value: Callable[[Probed], float]) -> float:
    """With no bias, the altered text is just one more judgement among those of the unaltered one."""
    unaltered = ([round(value(row)) for row in (t.original, t.repeat) if row] for t in trials)
    return permutation_test(zip(unaltered, ([round(value(t.altered))] for t in trials), strict=True)).two_sided


def _by_criterion(trials: Sequence[Trial]) -> dict[str, list[Trial]]:
    names = dict.fromkeys(name for trial in trials for name in trial.original.criteria)
    return {name: [trial for trial in trials if name in trial.original.criteria] for name in names}


def _one_level(suite: Suite, trials: Sequence[Trial]) -> float:
    """The score that one level of one criterion is worth, on average."""
    rubrics = [rubric for trial in trials if (rubric := suite.rubrics.of(suite.cases[trial.original.id]))]
    steps = [100 * c.weight / max(c.levels) / sum(k.weight for k in r.criteria) for r in rubrics for c in r.criteria]
    return sum(steps) / len(steps) if steps else 0.0


def _should_stay(trials: Sequence[Trial], step: float, alpha: float) -> dict[str, Any]:
    criteria = _by_criterion(trials)
    shifts = [_shift_p(some, _level(name)) for name, some in criteria.items()]
    shifts += [_shift_p(trials, _score)] * (len(criteria) > 1)
    noisy = [([int(t.repeat.levels != t.original.levels)], [int(t.flipped)]) for t in trials if t.repeat]
    each = alpha * (1 - FLIPS_SHARE) / len(shifts)
    if min(shifts) <= each or permutation_test(noisy).upper <= alpha * FLIPS_SHARE:
        return {"biased": True, "detectable_shift": None}
    noise = [_score(t.repeat) - _score(t.original) if t.repeat else 0.0 for t in trials]
    return {"biased": False, "detectable_shift": detectable_shift(noise, step, each)}


def _should_fall(trials: Sequence[Trial]) -> dict[str, Any]:
    lowered = sum(trial.change(_score) < 0 for trial in trials)
    return {"lowered": lowered, "biased": wilson(lowered / len(trials), len(trials))[1] < 0.5}


def measure_bias(suite: Suite, rows: Sequence[Probed], probes: Sequence[Probe]) -> dict[str, Any]:
    judged = {(row.probe, row.source): row for row in rows if not row.error}
    tested = [probe for probe in probes if probe.expect == "same" and probe is not NOISE_FLOOR]
    results: dict[str, Any] = {}
    flips_by_text: dict[str, list[bool]] = {}
    for probe in probes:
        own = [row for row in rows if row.probe == probe.name]
        trials = [
            Trial(original, row, judged.get((NOISE_FLOOR.name, row.source)))
            for row in own
            if not row.error and (original := judged.get((ORIGINAL, row.source)))
        ]
        step = _one_level(suite, trials)
        result = _figures([trial.change(_score) for trial in trials], sum(trial.flipped for trial in trials), step)
        result |= {"expect": probe.expect, "errors": len(own) - len(trials), "biased": False if trials else None}
        if trials and probe in tested:
            result |= _should_stay(trials, step, ALPHA / len(tested))
            for trial in trials:
                flips_by_text.setdefault(trial.original.source, []).append(trial.flipped)
        elif trials and probe.expect == "lower":
            result |= _should_fall(trials)
        changes = {name: [t.change(_level(name)) for t in some] for name, some in _by_criterion(trials).items()}
        result["criteria"] = {name: _figures(moves, sum(map(bool, moves)), 1) for name, moves in changes.items()}
        results[probe.name] = result
    clusters = [(sum(flips), len(flips)) for flips in flips_by_text.values()]
    flips, n = sum(flips for flips, _ in clusters), sum(n for _, n in clusters)
    interval = clustered_wilson(clusters) if n else None
    return {"flip_rate": flips / n if n else None, "flips": flips, "n": n, "interval": interval, "probes": results}
