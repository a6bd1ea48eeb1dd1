"""The page that shows several runs side by side."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct

from gradeline.core.grade import Status
from gradeline.experiments.entrants import Entrant, shared_cases
from gradeline.experiments.preference import Duel
from gradeline.experiments.ranking import Ranking
from gradeline.pages import render, with_code_spans
from gradeline.pages.packing import Cutter, pack_to_fit
from gradeline.reports import comparison, figures

MORE_WHERE_RUNS_DIFFER = 4
CHART_WIDTH = 92  # in percent; the rest is for the last point's number


class Cell(Struct):
    statuses: list[Status]
    output: str
    reason: str


class GridRow(Struct):
    id: str
    input: str
    differs: bool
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
        title, end = "Median latency, since costs are zero or not known", f"{max(xs):,.0f} ms"
    else:
        xs = [float(number) for number in range(1, len(shown) + 1)]
        title, end = "Rank, since costs and times are zero or not known", str(len(shown))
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


def _choices(duel: Duel, cutter: Cutter) -> list[str]:
    if duel.error:
        return [cutter.text(duel.error)]
    orders = zip(("A", "B"), duel.choices, strict=False)
    return [f"With {name} first, the judge says '{each.winner}'. {cutter.text(each.reason)}" for name, each in orders]


def _row(case_id: str, entrants: Sequence[Entrant], duel: Duel | None, most: int) -> GridRow:
    differs = _differs(case_id, entrants, duel)
    cells, cutter = [], Cutter(most * MORE_WHERE_RUNS_DIFFER if differs else most)
    for entrant in entrants:
        # The judge chose between first samples.
        output, grade = entrant.run.samples(case_id)[0] if duel else entrant.run.sample_to_show(case_id)
        statuses = [grade.status for grade in entrant.results[case_id].grades]
        text = "\n\n".join([output.text, *(f"{title}:\n{part}" for title, part in output.sections())])
        cells.append(Cell(statuses, cutter.text(text), cutter.text("\n".join(grade.reasons()))))
    winner = "" if not duel else "error" if duel.error else "flip" if duel.is_flip else duel.winner
    question = cutter.text(entrants[0].run.cases[case_id].input_text)
    return GridRow(case_id, question, differs, cells, winner, _choices(duel, cutter) if duel else [])


def _grid(entrants: Sequence[Entrant], duels: Mapping[str, Duel]) -> str:
    return pack_to_fit(
        list(shared_cases(entrants)),
        lambda case_ids, most: [_row(case_id, entrants, duels.get(case_id), most) for case_id in case_ids],
    )


def comparison_page(
    entrants: Sequence[Entrant], ranking: Ranking, sentences: Iterable[str], duels: Sequence[Duel] = ()
) -> str:
    """The grid's columns are in the order of `entrants`."""
    names = {variant.rev: variant.name for variant in ranking.variants}
    return render(
        "compare",
        sentences=list(map(with_code_spans, sentences)),
        header=comparison.HEADER,
        rows=[(variant, comparison.cells_of(variant, ranking)) for variant in ranking.variants],
        tags=comparison.tag_rows(ranking),
        chart=_chart(ranking),
        chart_width=CHART_WIDTH,
        columns=[names[entrant.rev] for entrant in entrants],
        has_duels=bool(duels),
        grid=_grid(entrants, {duel.id: duel for duel in duels}),
    )
