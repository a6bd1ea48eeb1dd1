"""A ranking and a preference, in words."""

from collections.abc import Iterator, Sequence

from gradeline.common.wording import code, counted, named
from gradeline.core.gate import Change
from gradeline.experiments.gaps import ALPHA
from gradeline.experiments.preference import Preference, Share
from gradeline.experiments.ranking import Ranking, Variant
from gradeline.reports import figures
from gradeline.reports.markdown import table

HEADER = ("Variant", "Run", "Pass rate", "Score", "Gap to the best", "Errors", "Cost, target + judge", "Latency")


def _gap(variant: Variant, ranking: Ranking) -> str:
    if not variant.is_ranked:
        return "not ranked"
    if variant is ranking.variants[0]:
        return "best"
    gap = figures.points(Change(change=variant.gap, low=variant.gap_low, high=variant.gap_high))
    return f"{gap}, worse" if variant.worse else gap


def cells_of(variant: Variant, ranking: Ranking) -> list[str]:
    """The figures under HEADER, after the variant's two names."""
    return [
        figures.spanned(variant.pass_rate, (variant.low, variant.high), ".1%"),
        figures.spanned(variant.score, None, ".1f"),
        _gap(variant, ranking),
        figures.percent(variant.error_rate),
        f"{figures.dollars(variant.cost_usd)} + {figures.dollars(variant.judge_cost_usd)}",
        figures.NONE if variant.latency_ms is None else f"{variant.latency_ms:,} ms",
    ]


def _what_would_settle(runner_up: Variant) -> str:
    if runner_up.more_cases is None:
        at_most = -100 * (runner_up.gap_low or 0)
        return f"{code(runner_up.name)} passed just as many, and could still be {at_most:.1f} points behind."
    return (
        f"If {code(runner_up.name)} really is {-100 * (runner_up.gap or 0):.1f} points behind, "
        f"about {counted(runner_up.more_cases, 'more sample')}, each of a new case, would show it."
    )


def _pick(ranking: Ranking) -> str:
    best, *tied = ranking.contenders
    if ranking.graded_differently:
        return (
            f"Nothing is picked: {counted(ranking.graded_differently)} had different judges, rubrics or checks in "
            "these runs, so a gap may be the grader's."
        )
    if not tied:
        is_alone = sum(variant.is_ranked for variant in ranking.variants) == 1
        why = "is the only run that can be ranked" if is_alone else "did better than every other, by more than chance"
        return f"Pick {code(best.name)}: it {why}."
    tie = f"{code(best.name)} did best, but cannot be told from {named([variant.name for variant in tied])}."
    if cheapest := ranking.cheapest:
        choice = f"Pick {code(cheapest.name)}, the cheapest of those, at {figures.dollars(cheapest.cost_usd)}."
    else:
        choice = f"Pick {code(best.name)}, unless it costs more: not all of their costs are known."
    return f"{tie} {choice} {_what_would_settle(tied[0])}"


def ranking_sentences(ranking: Ranking) -> Iterator[str]:
    yield _pick(ranking)
    for variant in ranking.variants:
        if not variant.is_ranked:
            yield f"{code(variant.name)} is not ranked: {variant.error_rate:.0%} of its samples are errors."
    left_out = f" It leaves out {ranking.left_out:,} that some run lacks or did not grade." if ranking.left_out else ""
    yield (
        f"The ranking is on {counted(ranking.cases)}.{left_out} Intervals are 95%. "
        "A variant is called worse only after allowing for their number, which the intervals do not."
    )


def tag_rows(ranking: Ranking) -> list[tuple[str, list[str]]]:
    tags = sorted({tag for variant in ranking.variants for tag in variant.tags})
    return [(tag, [figures.pass_rate(variant.tags.get(tag)) for variant in ranking.variants]) for tag in tags]


def ranking_text(ranking: Ranking) -> list[str]:
    rows = [[code(each.name), code(each.rev), *cells_of(each, ranking)] for each in ranking.variants]
    parts = [table(HEADER, rows)]
    if tags := tag_rows(ranking):
        header = ["Tag", *(code(variant.name) for variant in ranking.variants)]
        parts.append(table(header, [[code(tag), *cells] for tag, cells in tags]))
    return [*parts, *ranking_sentences(ranking)]


def _share(share: Share) -> str:
    return figures.spanned(share.share, (share.low, share.high), ".0%")


def _conclusion(result: Preference, names: Sequence[str], max_errors: float) -> str:
    cases = result.a_wins + result.b_wins + result.ties + result.errors
    if result.p is None or result.errors > max_errors * cases:
        return f"Nothing can be concluded: {result.errors:,} of {counted(cases)} are errors."
    if result.p > ALPHA:
        return f"The judge prefers neither by more than chance explains (sign test, p = {result.p:.2g})."
    name = names[0] if result.a_wins > result.b_wins else names[1]
    return f"The judge prefers {code(name)} (sign test, p = {result.p:.2g})."


def preference_sentences(result: Preference, names: Sequence[str], max_errors: float) -> Iterator[str]:
    yield _conclusion(result, names, max_errors)
    yield (
        f"A, {code(names[0])}, wins {result.a_wins:,}, and B, {code(names[1])}, wins {result.b_wins:,}. "
        f"Of {counted(result.ties, 'tie')}, {result.identical:,} have the same output and {result.order_flips:,} "
        f"flipped with the order. Errors: {result.errors:,}. With a tie as a half, A's win rate is "
        f"{figures.spanned(result.win_rate, (result.low, result.high), '.1%')}."
    )
    if first := result.picks_first:
        bias = "" if first.low <= 0.5 <= first.high else " That is a bias, which asking in both orders cancels."
        yield f"It chose the output that it saw first {_share(first)} of the time.{bias}"
    if result.picks_longer:
        people = f" People chose it in {_share(result.people_pick_longer)}." if result.people_pick_longer else ""
        yield f"The longer output won {_share(result.picks_longer)} of the decided cases.{people}"
    if result.quotes_found:
        yield f"Its quote stood in the output that it chose {_share(result.quotes_found)} of the time."
    if result.labels:
        agreement = figures.spanned(result.agreement, result.agreement_interval, ".1%")
        yield f"It agrees with {agreement} of {counted(result.labels, 'label')}."
    yield f"Intervals are 95%. The judge's calls cost {figures.dollars(result.cost_usd)}."
