"""Whether the judge can be trusted on a criterion, in words."""

from math import ceil
from typing import Any

from gradeline.project.params import Agree

MOST_ERRORS = 0.1
FEWEST_OF_A_KIND = 10
MOST_MORE = 1000
NAMES = {"kappa": "kappa", "tpr": "TPR", "tnr": "TNR"}


def _verdict(verdict: str, why: str, more: int | None = None) -> dict[str, Any]:
    return {"verdict": verdict, "why": why, "more_labels": more}


def verdict_on(figures: dict[str, Any], error_share: float, settings: Agree, *, halved: bool) -> dict[str, Any]:
    """Trusted means that each interval lies wholly above its threshold."""
    n, failing, passing = figures["n"], figures["labelled_fail"], figures["labelled_pass"]
    floors = {"kappa": settings.min_kappa, "tpr": settings.min_tpr, "tnr": settings.min_tnr}

    def too_few(more: float, why: str) -> dict[str, Any]:
        # Only half of new labels land in the half that decides.
        count = min(MOST_MORE, max(1, ceil(more)) * (2 if halved else 1))
        return _verdict(
            "too few labels", f"label {'about' if count < MOST_MORE else 'over'} {count} more: {why}", count
        )

    if error_share > MOST_ERRORS:
        return _verdict("not trusted", f"the judge gave no verdict on {error_share:.0%} of the texts")
    if failing and figures["judged_pass"] == n:
        return _verdict("not trusted", f"it passes every text, even the {failing} labelled as failing")
    bounds = {name: figures["intervals"].get(name, [figures[name]] * 2) for name in floors if figures[name] is not None}
    enough = n >= settings.min_labels and failing and passing
    for name, (_, high) in bounds.items():
        sure = name in figures["intervals"] and high < floors[name] and (name != "kappa" or enough)
        if sure or (enough and figures[name] < floors[name]):
            return _verdict("not trusted", f"{NAMES[name]} is {figures[name]:.2f}, under {floors[name]:g}")
    if not enough:
        lacking = [kind for kind, count in (("pass", passing), ("fail", failing)) if not count]
        why = f"it needs texts that {' and that '.join(lacking)}" if lacking else f"it needs {settings.min_labels}"
        return too_few(max(settings.min_labels - n, FEWEST_OF_A_KIND * len(lacking)), why)
    # An interval narrows with the square root of the count.
    growth = {
        name: ((figures[name] - low) / max(figures[name] - floors[name], 1e-6)) ** 2
        for name, (low, _) in bounds.items()
        if low < floors[name]
    }
    if growth:
        name = max(growth, key=growth.__getitem__)
        return too_few(n * (growth[name] - 1), f"{NAMES[name]} could be as low as {bounds[name][0]:.2f}")
    return _verdict("trusted", f"kappa, TPR and TNR clear their thresholds on {n} texts")
