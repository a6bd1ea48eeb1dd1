"""The judge's report card."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from gradeline.core.rows import Calibration
from gradeline.core.rubric import Criterion
from gradeline.stats.intervals import clustered_wilson
from gradeline.stats.ratings import Estimate, Ratings, ordinal_alpha
from gradeline.suite import Suite
from gradeline.trust.rating import verdict_on

WHY_UNDEFINED = {
    "kappa": "labels and judge give one and the same level throughout",
    "weighted_kappa": "labels and judge give one and the same level throughout",
    "tau_b": "the labels or the judge give one level throughout",
    "tpr": "no text is labelled as passing",
    "tnr": "no text is labelled as failing",
}
STATISTICS = ("agreement", "within_one", "lean", *WHY_UNDEFINED)
Levels = Callable[[Calibration], Mapping[str, int] | None]


class Group(NamedTuple):
    """One criterion, and the texts that are labelled on it."""

    criterion: Criterion
    rows: list[Calibration]

    def ratings(self, case_numbers: dict[str, int], levels: Levels) -> Ratings:
        name, scale = self.criterion.name, self.criterion.levels
        rated = [(row, found[name]) for row in self.rows if (found := levels(row))]
        cases = [case_numbers.setdefault(row.id, len(case_numbers)) for row, _ in rated]
        labels, judged = [row.reference(name) for row, _ in rated], [level for _, level in rated]
        return Ratings(cases, labels, judged, self.criterion.pass_level, max(scale) - min(scale))


def _groups(suite: Suite, rows: Sequence[Calibration]) -> dict[str, Group]:
    """Criteria that share a name but not a scale and pass mark are kept apart."""
    found: dict[tuple[str, str, int], Group] = {}
    for row in rows:
        rubric = suite.rubrics.of(suite.cases[row.id])
        for criterion in rubric.criteria if rubric else ():
            if criterion.name in row.labels:
                key = (criterion.name, criterion.scale, criterion.pass_level)
                found.setdefault(key, Group(criterion, [])).rows.append(row)
    uses = Counter(name for name, _, _ in found)
    return {n if uses[n] == 1 else f"{n} (levels {scale}, pass {mark})": g for (n, scale, mark), g in found.items()}


def _figures(ratings: Sequence[Ratings], estimates: Mapping[str, Estimate]) -> dict[str, Any]:
    labels = [label >= r.pass_level for r in ratings for label in r.labels]
    judged = [level >= r.pass_level for r in ratings for level in r.judged]
    values = {name: estimates[name].value if estimates else None for name in STATISTICS}
    return {
        "n": len(labels),
        **values,
        "labelled_pass": sum(labels),
        "labelled_fail": labels.count(False),
        "judged_pass": sum(judged),
        "intervals": {name: [found.low, found.high] for name, found in estimates.items() if found.low is not None},
        "undefined": {
            name: WHY_UNDEFINED[name] if labels else "no labelled text was judged"
            for name, value in values.items()
            if value is None
        },
    }


def _measure(groups: Mapping[str, Group], levels: Levels) -> tuple[dict[str, dict[str, Any]], dict[str, Any]]:
    """Figures by criterion, and overall."""
    case_numbers: dict[str, int] = {}
    ratings = {name: group.ratings(case_numbers, levels) for name, group in groups.items()}
    rated = {name: found for name, found in ratings.items() if found.labels}
    if not rated:
        return {name: _figures([], {}) for name in ratings}, _figures([], {})
    from gradeline.stats.agreement import agreement  # numpy, which a suite with no labels need not load

    *each, overall = agreement(list(rated.values()))
    estimates = dict(zip(rated, each, strict=True))
    by_name = {name: _figures([found], estimates.get(name, {})) for name, found in ratings.items()}
    return by_name, _figures(list(rated.values()), overall)


def _confusion(group: Group) -> dict[str, Any]:
    name, levels = group.criterion.name, list(group.criterion.levels)
    counts = Counter((row.reference(name), row.criteria[name].level) for row in group.rows if not row.error)
    return {"levels": levels, "by_label": [[counts[label, judged] for judged in levels] for label in levels]}


def _quotes(rows: Sequence[Calibration]) -> dict[str, Any]:
    found = [(sum(s.quote_found for s in row.criteria.values()), len(row.criteria)) for row in rows if not row.error]
    hits, n = sum(hits for hits, _ in found), sum(n for _, n in found)
    interval = clustered_wilson(found) if n else None
    return {"quotes_found": hits / n if n else None, "quotes": {"found": hits, "n": n, "interval": interval}}


def _member(groups: Mapping[str, Group], rows: Sequence[Calibration], name: str) -> dict[str, Any]:
    by_name, overall = _measure(groups, lambda row: row.votes[name])
    return overall | {"errors": sum(row.votes[name] is None for row in rows), "criteria": by_name}


def report_card(suite: Suite, rows: Sequence[Calibration]) -> dict[str, Any]:
    groups = _groups(suite, rows)
    criteria, overall = _measure(groups, lambda row: row.levels)
    held_out = sum(row.held_out for row in rows)
    deciding = _measure(groups, lambda row: row.levels if row.held_out else None)[0] if held_out else criteria
    for name, group in groups.items():
        figures, errors = criteria[name], sum(bool(row.error) for row in group.rows)
        alpha = ordinal_alpha([list(row.labels[group.criterion.name].values()) for row in group.rows])
        if alpha is None:
            figures["undefined"]["human_alpha"] = "it needs texts with several raters, and more than one level"
        verdict = verdict_on(deciding[name], errors / len(group.rows), suite.params.agree, halved=bool(held_out))
        figures |= {"errors": errors, "human_alpha": alpha, "confusion": _confusion(group), **verdict}
    members = {name: _member(groups, rows, name) for name in (rows[0].votes if rows else ())}
    counts = {"texts": len(rows), "held_out": held_out, "errors": sum(bool(row.error) for row in rows)}
    return counts | overall | _quotes(rows) | {"criteria": criteria, "members": members}
