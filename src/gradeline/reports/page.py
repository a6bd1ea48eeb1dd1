"""The page to read a run."""

from typing import NamedTuple

from gradeline.common.wording import cut
from gradeline.core.gate import Change
from gradeline.core.label import Probed
from gradeline.experiments.diff import compare_runs
from gradeline.loaders.rubrics import Rubrics
from gradeline.pages import render, with_code_spans
from gradeline.project import layout
from gradeline.project.project import Project
from gradeline.project.runs import Run
from gradeline.reports import figures
from gradeline.reports.history import accepted_baselines
from gradeline.reports.page_cases import CaseData, highlighted
from gradeline.reports.summary import input_changes, why
from gradeline.reports.words import Piece, short_diff
from gradeline.trust.calibration import disagreements
from gradeline.trust.probes import ORIGINAL

MOST_DISAGREEMENTS, MOST_CHARACTERS, EXAMPLES_A_PROBE = 150, 1500, 2


class ProbeExample(NamedTuple):
    id: str
    before: float | None
    after: float | None
    diff: list[Piece]


def _probe_examples(run: Run) -> dict[str, list[ProbeExample]]:
    """For each probe, the answers on which it moved the score most."""
    rows = [row for row in run.files.rows(layout.PROBES, Probed) if not row.error]
    originals = {row.source: row for row in rows if row.probe == ORIGINAL}
    altered = [row for row in rows if row.probe != ORIGINAL and row.source in originals]
    altered.sort(key=lambda row: -abs((row.score or 0) - (originals[row.source].score or 0)))
    examples: dict[str, list[ProbeExample]] = {}
    for row in altered:
        shown, original = examples.setdefault(row.probe, []), originals[row.source]
        if len(shown) < EXAMPLES_A_PROBE:
            diff = short_diff(original.output, row.output, MOST_CHARACTERS)
            shown.append(ProbeExample(row.id, original.score, row.score, diff))
    return examples


def _comparison(run: Run, before: Run | None, against: str) -> tuple[dict[str, list[str]], Change | None]:
    """The cases under each flag, and the paired change."""
    if before is None:
        return {}, None
    gate = run.gate
    change: Change
    if against == "baseline":
        lost, fixed, change = gate.broke + gate.unconfirmed, gate.fixed, gate
        added, edited = gate.added, gate.edited
    else:
        diff = compare_runs(before, run)
        lost, fixed, change = diff.cases["broke"], diff.cases["fixed"], diff.change
        added, edited = diff.pairing.added, diff.pairing.edited
    confirmed = set() if gate.stored else set(gate.broke)
    flags = {
        "broke": [case_id for case_id in lost if case_id in confirmed],
        "unconfirmed": [case_id for case_id in lost if case_id not in confirmed],
    }
    return flags | {"fixed": fixed, "flaky": gate.flaky, "added": added, "edited": edited}, change


def report_page(project: Project, before: Run | None, against: str) -> str:
    run = project.run()
    flags, change = _comparison(run, before, against)
    all_disagreements = disagreements(run.calibration)
    rubrics = Rubrics(project.root, project.params.judge.rubric)
    return render(
        "report.html",
        suite=project.folder.name,
        verdict=run.gate.verdict,
        why=list(map(with_code_spans, why(run))),
        gate=run.gate,
        grade=run.metrics.grade,
        generate=run.metrics.generate,
        agree=run.metrics.agree,
        probe=run.metrics.probe,
        against=against,
        before=before.metrics if before else None,
        changed=with_code_spans(", ".join(input_changes(before, run))) if before else "",
        change=change,
        flags=flags,
        disagreements=all_disagreements[:MOST_DISAGREEMENTS],
        disagreement_count=len(all_disagreements),
        examples=_probe_examples(run),
        history=accepted_baselines(project),
        case_data=CaseData(run, before, rubrics, flags).json(),
        figures=figures,
        cut=cut,
        highlighted=lambda text, quote: highlighted(text, [quote], MOST_CHARACTERS),
    )
