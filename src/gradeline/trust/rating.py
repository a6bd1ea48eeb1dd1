"""Whether the judge can be trusted on a criterion, in words."""

from math import ceil
from typing import NamedTuple

from gradeline.core.metrics import Agreement, Trust
from gradeline.project.params import Agree

MOST_ERRORS = 0.1
FEWEST_OF_A_KIND = 10
MOST_MORE_LABELS = 1000


class Rating(NamedTuple):
    verdict: Trust
    why: str
    more_labels: int | None = None


class _Statistic(NamedTuple):
    title: str
    value: float
    low: float
    high: float | None  # None where there is no interval
    threshold: float


def _statistics(figures: Agreement, params: Agree) -> list[_Statistic]:
    wanted = [("kappa", "kappa", params.min_kappa), ("tpr", "TPR", params.min_tpr), ("tnr", "TNR", params.min_tnr)]
    found = []
    for name, title, threshold in wanted:
        if (value := figures.statistic(name)) is not None:
            low, high = figures.intervals.get(name, (value, None))
            found.append(_Statistic(title, value, low, high, threshold))
    return found


def _falls_short(statistic: _Statistic, has_enough_labels: bool) -> bool:
    if has_enough_labels:
        return statistic.value < statistic.threshold
    # On few labels, kappa's bootstrap is too sure of itself.
    return statistic.title != "kappa" and statistic.high is not None and statistic.high < statistic.threshold


def _growth_needed(statistic: _Statistic) -> float:
    """How many times the labels it would take, since an interval narrows with the square root of their number."""
    margin = max(statistic.value - statistic.threshold, 1e-6)
    return ((statistic.value - statistic.low) / margin) ** 2


def _too_few(more: float, why: str, has_held_out_half: bool) -> Rating:
    count = max(1, ceil(more))
    if has_held_out_half:
        count *= 2  # only half of new labels land in the half that decides
    if count >= MOST_MORE_LABELS:
        return Rating("too few labels", f"label over {MOST_MORE_LABELS} more: {why}", MOST_MORE_LABELS)
    return Rating("too few labels", f"label about {count} more: {why}", count)


def rate_judge(figures: Agreement, error_share: float, params: Agree, *, has_held_out_half: bool) -> Rating:
    """Trusted means that the intervals of kappa, TPR and TNR each lie wholly above their threshold."""
    if error_share > MOST_ERRORS:
        return Rating("not trusted", f"the judge gave no verdict on {error_share:.0%} of the texts")
    if figures.labelled_fail and figures.judged_pass == figures.n:
        return Rating("not trusted", f"it passes every text, even the {figures.labelled_fail} labelled as failing")
    counts = {"pass": figures.labelled_pass, "fail": figures.labelled_fail}
    lacking = [kind for kind, count in counts.items() if not count]
    has_enough_labels = figures.n >= params.min_labels and not lacking
    statistics = _statistics(figures, params)
    for statistic in statistics:
        if _falls_short(statistic, has_enough_labels):
            return Rating("not trusted", f"{statistic.title} is {statistic.value:.2f}, under {statistic.threshold:g}")
    if not has_enough_labels:
        why = f"it needs texts that {' and that '.join(lacking)}" if lacking else f"it needs {params.min_labels}"
        return _too_few(max(params.min_labels - figures.n, FEWEST_OF_A_KIND * len(lacking)), why, has_held_out_half)
    if uncertain := [statistic for statistic in statistics if statistic.low < statistic.threshold]:
        worst = max(uncertain, key=_growth_needed)
        why = f"{worst.title} could be as low as {worst.low:.2f}"
        return _too_few(figures.n * (_growth_needed(worst) - 1), why, has_held_out_half)
    return Rating("trusted", f"kappa, TPR and TNR clear their thresholds on {figures.n} texts")
