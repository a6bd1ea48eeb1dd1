"""The page to read a run."""

from pathlib import Path
from typing import Any

from markdown_it import MarkdownIt
from markupsafe import Markup

from gradeline.common.files import WORKSPACE
from gradeline.common.wording import cut
from gradeline.core.rows import Probed
from gradeline.experiments.diff import Diff
from gradeline.loaders.rubrics import Rubrics
from gradeline.pages import render
from gradeline.project import layout
from gradeline.project.params import read_params
from gradeline.project.runs import Run
from gradeline.reports import figures
from gradeline.reports.history import accepted_baselines
from gradeline.reports.page_cases import CaseData, highlighted
from gradeline.reports.summary import why
from gradeline.reports.words import short_diff
from gradeline.trust.calibration import disagreements
from gradeline.trust.probing import ORIGINAL

MOST_DISAGREEMENTS, MOST_CHARACTERS, PAIRS_A_PROBE = 150, 1500, 2


def _example_pairs() -> dict[str, list[dict[str, Any]]]:
    """For each probe, the texts on which it moved the score most."""
    rows = [row for row in WORKSPACE.rows(layout.PROBES, Probed) if not row.error]
    originals = {row.source: row for row in rows if row.probe == ORIGINAL}
    pairs = [(originals[row.source], row) for row in rows if row.probe != ORIGINAL and row.source in originals]
    examples: dict[str, list[dict[str, Any]]] = {}
    for old, new in sorted(pairs, key=lambda pair: -abs((pair[0].score or 0) - (pair[1].score or 0))):
        if len(shown := examples.setdefault(new.probe, [])) < PAIRS_A_PROBE:
            diff = short_diff(old.output, new.output, MOST_CHARACTERS)
            shown.append({"id": new.id, "before": old.score, "after": new.score, "diff": diff})
    return examples


def _comparison(run: Run, before: Run | None, against: str) -> tuple[dict[str, list[str]], dict[str, Any] | None]:
    """The cases under each flag, and the paired change."""
    if before is None:
        return {}, None
    if against == "baseline":
        return {
            kind: run.gate[kind] for kind in ("broke", "unconfirmed", "fixed", "flaky", "added", "edited")
        }, run.gate
    diff = Diff(before, run, (against, "workspace"))
    flags = {kind: diff.cases[kind] for kind in ("broke", "fixed")}
    return flags | {"flaky": run.gate["flaky"], "added": diff.pairing.added, "edited": diff.pairing.edited}, diff.change


def report_page(run: Run, before: Run | None, against: str) -> str:
    flags, change = _comparison(run, before, against)
    table = disagreements(run.calibration)
    code_spans = MarkdownIt("zero").enable("backticks")  # and everything else escaped
    return render(
        "report.html",
        suite=Path.cwd().name,
        verdict=run.gate["verdict"],
        why=[Markup(code_spans.renderInline(sentence)) for sentence in why(run)],
        gate=run.gate,
        against=against,
        before=before and before.metrics,
        changed=figures.changed_inputs(before.metrics, run.metrics) if before else [],
        change=change,
        flags=flags,
        disagreements=table[:MOST_DISAGREEMENTS],
        disagreement_count=len(table),
        examples=_example_pairs(),
        history=accepted_baselines(),
        case_data=CaseData(run, before, Rubrics(read_params().judge.rubric), flags).json(),
        figures=figures,
        cut=cut,
        highlighted=lambda text, quote: highlighted(text, [quote], MOST_CHARACTERS),
        **run.metrics,
    )
