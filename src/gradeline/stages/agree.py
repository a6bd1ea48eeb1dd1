"""Judge the labelled texts, and compare with the labels."""

from collections import Counter

from gradeline.common.files import WORKSPACE, write_csv
from gradeline.common.wording import counted
from gradeline.core.rows import Label
from gradeline.project import layout
from gradeline.project.runs import Run, write_metrics
from gradeline.stages.shared import open_suite, report_calls, save_rows
from gradeline.trust.calibration import DISAGREEMENT_COLUMNS, calibrate, disagreements
from gradeline.trust.card import report_card
from gradeline.trust.draws import corrected_pass_rate


def run() -> int:
    results = Run()
    labels = WORKSPACE.rows(layout.LABELS, Label)
    suite = open_suite(results, layout.CALIBRATION, with_cases=bool(labels))
    rows = calibrate(suite, labels)
    save_rows(suite, layout.CALIBRATION, rows)
    write_csv(layout.DISAGREEMENTS, DISAGREEMENT_COLUMNS, (list(entry.values()) for entry in disagreements(rows)))
    levels = ((name, row.reference(name), row.levels[name]) for row in rows if not row.error for name in row.labels)
    pairs = ([f"{name} {label}", f"{name} {judged}"] for name, label, judged in levels)
    write_csv(layout.CONFUSION_PLOT, ("label", "judge"), pairs)
    corrected, why_not = corrected_pass_rate(suite, results, labels)
    about = {
        "judge": suite.judge.name if rows else None,
        "raters": sorted({label.rater for label in labels if not label.skipped}),
        "skipped": dict(Counter(label.skipped for label in labels if label.skipped)),
    }
    write_metrics("agree", about | report_card(suite, rows) | {"corrected": corrected, "why_not_corrected": why_not})
    return report_calls(suite, f"Judged {counted(len(rows), 'labelled text')}")
