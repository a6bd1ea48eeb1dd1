"""The tables of figures in a summary or a diff. Each has a column for the other run, if there is one."""

from gradeline.common.wording import code, counted
from gradeline.core.metrics import GradeMetrics, Metrics
from gradeline.reports import figures
from gradeline.reports.markdown import table

MOST_ROWS = 30
Names = tuple[str, str]
BASELINE_AND_NOW = ("Baseline", "Now")


def _side_by_side(title: str, rows: list[tuple[str, str, str]], names: Names, *, has_before: bool) -> str:
    if has_before:
        return table([title, *names], rows)
    return table([title, names[1]], [(name, now) for name, _, now in rows])


def _with_rest(text: str, rows: int, noun: str) -> str:
    if rows <= MOST_ROWS:
        return text
    return f"{text}\n\n… and {counted(rows - MOST_ROWS, noun)} in metrics/detail/grade.json"


def metrics_table(before: Metrics | None, after: Metrics, names: Names = BASELINE_AND_NOW) -> str:
    old = figures.headline_figures(before) if before else {}
    rows = [(name, old.get(name, figures.NONE), now) for name, now in figures.headline_figures(after).items()]
    defined = [row for row in rows if row[1:] != (figures.NONE, figures.NONE)]
    return _side_by_side("Metric", defined, names, has_before=before is not None)


def scorers_table(before: GradeMetrics | None, after: GradeMetrics, names: Names = BASELINE_AND_NOW) -> str:
    """The pass rate of each check and criterion, worst first."""
    scorers = figures.scorers_worst_first(after, before)
    if not scorers:
        return ""
    rows = [
        (f"{row.kind} {code(row.name, 40)}", figures.pass_rate(row.before), figures.pass_rate(row.now))
        for row in scorers[:MOST_ROWS]
    ]
    has_before = any(row.before for row in scorers)
    return _with_rest(_side_by_side("Worst first", rows, names, has_before=has_before), len(scorers), "more row")


def tags_table(before: GradeMetrics | None, after: GradeMetrics) -> str:
    """The pass rate of each tag, with the one that fell most first."""
    old, new = before.tags if before else {}, after.tags
    if not new:
        return ""

    def change(tag: str) -> float:
        return (new[tag].pass_rate or 0) - (old.get(tag, new[tag]).pass_rate or 0)

    shown = sorted(new, key=change)[:MOST_ROWS]
    rows = [(code(tag, 40), figures.pass_rate(old.get(tag)), figures.pass_rate(new[tag])) for tag in shown]
    return _with_rest(_side_by_side("Tag", rows, BASELINE_AND_NOW, has_before=before is not None), len(new), "more tag")
