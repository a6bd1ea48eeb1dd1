"""The judge's report card."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

from msgspec import structs

from gradeline.core.label import Calibration, LevelsByRater
from gradeline.core.metrics import Agreement, AgreeMetrics, Confusion, CriterionCard, MemberCard, Quotes, RaterPair
from gradeline.core.rubric import Criterion
from gradeline.stats.intervals import clustered_wilson, wilson
from gradeline.stats.ratings import Estimate, Ratings, ordinal_alpha
from gradeline.suite import Suite
from gradeline.trust.labelled import by_people
from gradeline.trust.rating import rate_judge

WHY_UNDEFINED = {
    "kappa": "labels and judge give one and the same level throughout",
    "weighted_kappa": "labels and judge give one and the same level throughout",
    "tau_b": "the labels or the judge give one level throughout",
    "tpr": "no text is labelled as passing",
    "tnr": "no text is labelled as failing",
}
MOST_PAIRS = 20
STATISTICS = ("agreement", "within_one", "lean", *WHY_UNDEFINED)
LevelsOf = Callable[[Calibration], Mapping[str, int] | None]  # the levels to compare with a row's labels, if any


class Group(NamedTuple):
    """One criterion, and the answers that are labelled on it."""

    criterion: Criterion
    rows: list[Calibration]

    def ratings(self, case_numbers: dict[str, int], levels_of: LevelsOf) -> Ratings:
        name, scale = self.criterion.name, self.criterion.levels
        rated = [(row, levels[name]) for row in self.rows if (levels := levels_of(row))]
        return Ratings(
            cases=[case_numbers.setdefault(row.id, len(case_numbers)) for row, _ in rated],
            labels=[row.reference(name) for row, _ in rated],
            judged=[level for _, level in rated],
            pass_level=self.criterion.pass_level,
            span=max(scale) - min(scale),
        )


class Measured(NamedTuple):
    by_criterion: dict[str, Agreement]
    overall: Agreement


def _groups(suite: Suite, rows: Sequence[Calibration]) -> dict[str, Group]:
    """Groups the rows by criterion. Criteria that share a name but not a scale and pass mark are kept apart."""
    found: dict[tuple[str, str, int], Group] = {}
    for row in rows:
        rubric = suite.rubrics.of(suite.cases[row.id])
        for criterion in rubric.criteria if rubric else ():
            if criterion.name in row.labels:
                key = (criterion.name, criterion.scale, criterion.pass_level)
                found.setdefault(key, Group(criterion, [])).rows.append(row)
    uses = Counter(name for name, _, _ in found)
    return {
        name if uses[name] == 1 else f"{name} (levels {scale}, pass {pass_level})": group
        for (name, scale, pass_level), group in found.items()
    }


def _agreement(ratings: Sequence[Ratings], estimates: Mapping[str, Estimate]) -> Agreement:
    if not estimates:
        return Agreement(undefined=dict.fromkeys(STATISTICS, "no labelled text was judged"))
    labels_pass = [label >= own.pass_level for own in ratings for label in own.labels]
    judge_passes = [level >= own.pass_level for own in ratings for level in own.judged]
    figures = Agreement(
        n=len(labels_pass),
        labelled_pass=labels_pass.count(True),
        labelled_fail=labels_pass.count(False),
        judged_pass=judge_passes.count(True),
    )
    for name in STATISTICS:
        value, low, high = estimates[name]
        setattr(figures, name, value)
        if value is None:
            figures.undefined[name] = WHY_UNDEFINED[name]
        elif low is not None and high is not None:
            figures.intervals[name] = low, high
    return figures


def _measure(groups: Mapping[str, Group], levels_of: LevelsOf) -> Measured:
    case_numbers: dict[str, int] = {}
    ratings = {name: group.ratings(case_numbers, levels_of) for name, group in groups.items()}
    rated = {name: own for name, own in ratings.items() if own.labels}
    if not rated:
        return Measured({name: _agreement([], {}) for name in ratings}, _agreement([], {}))
    from gradeline.stats.agreement import agreement  # numpy, which a suite with no labels need not load

    *each, overall = agreement(list(rated.values()))
    estimates = dict(zip(rated, each, strict=True))
    by_criterion = {name: _agreement([own], estimates.get(name, {})) for name, own in ratings.items()}
    return Measured(by_criterion, _agreement(list(rated.values()), overall))


def _confusion(group: Group) -> Confusion:
    name, levels = group.criterion.name, list(group.criterion.levels)
    counts = Counter((row.reference(name), row.criteria[name].level) for row in group.rows if not row.error)
    return Confusion(levels, [[counts[label, judged] for judged in levels] for label in levels])


def _quotes(rows: Sequence[Calibration]) -> Quotes:
    judged = [row.criteria.values() for row in rows if not row.error]
    clusters = [(sum(score.quote_found for score in scores), len(scores)) for scores in judged]
    if not clusters:
        return Quotes()
    return Quotes(sum(found for found, _ in clusters), sum(n for _, n in clusters), clustered_wilson(clusters))


def _member_card(groups: Mapping[str, Group], rows: Sequence[Calibration], name: str) -> MemberCard:
    measured = _measure(groups, lambda row: row.votes[name])
    errors = sum(1 for row in rows if row.votes[name] is None)
    return MemberCard(**structs.asdict(measured.overall), errors=errors, criteria=measured.by_criterion)


def _pairs(of_people: Sequence[LevelsByRater]) -> list[RaterPair]:
    """Those that share the most texts first."""
    shared, agreed = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
    for levels in of_people:
        for pair in combinations(sorted(levels), 2):
            shared[pair] += 1
            agreed[pair] += levels[pair[0]] == levels[pair[1]]
    return [RaterPair(pair, n, agreed[pair], wilson(agreed[pair] / n, n)) for pair, n in shared.most_common(MOST_PAIRS)]


def _criterion_card(suite: Suite, group: Group, figures: Agreement, held_out: Agreement | None) -> CriterionCard:
    errors = sum(1 for row in group.rows if row.error)
    of_people = [by_people(row.labels[group.criterion.name]) for row in group.rows]
    human_alpha = ordinal_alpha([list(levels.values()) for levels in of_people])
    if human_alpha is None:
        figures.undefined["human_alpha"] = "it needs texts that several people labelled, and more than one level"
    error_share = errors / len(group.rows)
    rating = rate_judge(held_out or figures, error_share, suite.params.agree, has_held_out_half=held_out is not None)
    return CriterionCard(
        **structs.asdict(figures),
        **rating._asdict(),
        errors=errors,
        human_alpha=human_alpha,
        confusion=_confusion(group),
        pairs=_pairs(of_people),
        model_labelled=of_people.count({}),
    )


def report_card(suite: Suite, rows: Sequence[Calibration]) -> AgreeMetrics:
    """Measures the judge against the labels. Where a half is held out, that half alone decides each verdict."""
    groups = _groups(suite, rows)
    measured = _measure(groups, lambda row: row.levels)
    held_out = sum(1 for row in rows if row.held_out)
    on_held_out = _measure(groups, lambda row: row.levels if row.held_out else None).by_criterion if held_out else {}
    members = rows[0].votes if rows else ()
    quotes = _quotes(rows)
    return AgreeMetrics(
        **structs.asdict(measured.overall),
        texts=len(rows),
        held_out=held_out,
        errors=sum(1 for row in rows if row.error),
        quotes_found=quotes.found / quotes.n if quotes.n else None,
        quotes=quotes,
        criteria={
            name: _criterion_card(suite, group, measured.by_criterion[name], on_held_out.get(name))
            for name, group in groups.items()
        },
        members={name: _member_card(groups, rows, name) for name in members},
    )
