"""The page that shows several runs side by side."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import msgspec

from gradeline.common.wording import cut
from gradeline.core.grade import Status
from gradeline.experiments.entrants import Entrant, shared_cases
from gradeline.experiments.preference import Duel
from gradeline.experiments.ranking import Ranking
from gradeline.pages import in_script, render, with_code_spans
from gradeline.reports import comparison, figures
from gradeline.reports.page_cases import BUDGET_BYTES, LONGEST_TEXT, MORE_FOR_TROUBLE

SHORTEST_TEXT, BYTES_AROUND_A_TEXT = 20, 24
CHART_WIDTH = 92  # in percent; the rest is for the last point's number


class Cell(NamedTuple):
    """Tuples, so that the page's JSON has no keys to repeat. `compare.js` reads them in this order."""

    statuses: list[Status]
    output: str
    reason: str


class GridRow(NamedTuple):
    id: str
    input: str
    differs: int
    cells: list[Cell]
    winner: str
    choices: list[str]


class Point(NamedTuple):
    """A variant on the chart. Places are in percent, from the top left."""

    number: int
    title: str
    x: float
    y: float
    top: float
    bottom: float
    is_worse: bool


class Chart(NamedTuple):
    points: list[Point]
    x_title: str
    x_end: str
    lowest: float  # pass rate


def _chart(ranking: Ranking) -> Chart:
    """Against cost, or else against time or rank where that is not known."""
    shown = [variant for variant in ranking.variants if variant.is_ranked]
    costs, times = [variant.cost_usd for variant in shown], [variant.latency_ms for variant in shown]
    if None not in costs and any(costs):
        xs = [cost or 0.0 for cost in costs]
        title, end = "Cost of the target", figures.dollars(max(xs))
    elif None not in times and any(times):
        xs = [ms or 0.0 for ms in times]
        title, end = "Median latency, since costs are not known", f"{max(xs):,.0f} ms"
    else:
        xs = [float(number) for number in range(1, len(shown) + 1)]
        title, end = "Rank, since costs and times are not known", str(len(shown))
    lowest = min(int(10 * (variant.low or 0)) for variant in shown) / 10
    points = []
    for number, (variant, x) in enumerate(zip(shown, xs, strict=True), 1):
        y, top, bottom = (
            100 * (1 - (rate or 0)) / (1 - lowest) for rate in (variant.pass_rate, variant.high, variant.low)
        )
        points.append(Point(number, variant.name, CHART_WIDTH * x / max(xs), y, top, bottom, variant.worse))
    return Chart(points, title, end, lowest)


def _differs(case_id: str, entrants: Sequence[Entrant], duel: Duel | None) -> bool:
    if duel:
        return duel.winner != "tie" or duel.is_flip or bool(duel.error)
    return len({frozenset(grade.status for grade in each.results[case_id].grades) for each in entrants}) > 1


def _choices(duel: Duel, most: int) -> list[str]:
    orders = zip(("A", "B"), duel.choices, strict=False)
    said = [
        f"With {name} first, the judge says '{choice.winner}'. {cut(choice.reason, most)}" for name, choice in orders
    ]
    return [cut(duel.error, most)] if duel.error else said


def _row(case_id: str, entrants: Sequence[Entrant], duel: Duel | None, most: int, *, differs: bool) -> GridRow:
    cells = []
    for entrant in entrants:
        # The judge chose between first samples.
        output, grade = entrant.run.samples(case_id)[0] if duel else entrant.run.sample_to_show(case_id)
        statuses = [grade.status for grade in entrant.results[case_id].grades]
        text = "\n\n".join([output.text, *(f"{title}:\n{part}" for title, part in output.sections())])
        cells.append(Cell(statuses, cut(text, most), cut("\n".join(grade.reasons()), most // 2)))
    winner = "" if not duel else "error" if duel.error else "flip" if duel.is_flip else duel.winner
    question = cut(entrants[0].run.cases[case_id].input_text, most)
    return GridRow(case_id, question, int(differs), cells, winner, _choices(duel, most // 2) if duel else [])


def _grid(entrants: Sequence[Entrant], duels: Mapping[str, Duel]) -> bytes:
    """Texts are cut to fit the page's size, and least where the runs differ."""
    differs = {case_id: _differs(case_id, entrants, duels.get(case_id)) for case_id in shared_cases(entrants)}
    shares = {case_id: MORE_FOR_TROUBLE if is_different else 1 for case_id, is_different in differs.items()}
    texts_a_case = 1.5 * len(entrants) + 2
    room = BUDGET_BYTES / texts_a_case - BYTES_AROUND_A_TEXT * len(differs)
    most = min(LONGEST_TEXT, max(SHORTEST_TEXT, int(room / sum(shares.values()))))
    rows = (
        _row(name, entrants, duels.get(name), most * share, differs=differs[name]) for name, share in shares.items()
    )
    return msgspec.json.encode(list(rows))


def comparison_page(
    entrants: Sequence[Entrant], ranking: Ranking, sentences: Iterable[str], duels: Sequence[Duel] = ()
) -> str:
    """The grid's columns are in the order of `entrants`."""
    names = {variant.rev: variant.name for variant in ranking.variants}
    return render(
        "compare.html",
        sentences=list(map(with_code_spans, sentences)),
        header=comparison.HEADER,
        rows=[(variant, comparison.cells_of(variant, ranking)) for variant in ranking.variants],
        tags=comparison.tag_rows(ranking),
        chart=_chart(ranking),
        chart_width=CHART_WIDTH,
        columns=[names[entrant.rev] for entrant in entrants],
        has_duels=bool(duels),
        grid=in_script(_grid(entrants, {duel.id: duel for duel in duels})).decode(),
    )
