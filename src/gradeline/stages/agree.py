"""Judges the labelled answers, and compares the judge with the labels."""

from collections import Counter

from gradeline.common.files import write_csv
from gradeline.common.wording import counted
from gradeline.project import layout
from gradeline.project.project import Project
from gradeline.project.runs import write_metrics
from gradeline.reports.plots import write_confusion_plot
from gradeline.stages.shared import StageResult, finish_stage, open_suite, replacing_rows
from gradeline.trust.calibration import Disagreement, calibrate, disagreements, whole_labels
from gradeline.trust.card import report_card
from gradeline.trust.draws import NoEstimateError, corrected_pass_rate


def run(project: Project) -> StageResult:
    results = project.run()
    with open_suite(project, results, "judge") as suite:
        outputs = results.outputs if results.labels else {}
        labels = whole_labels(results.labels, outputs, last_run=results)
        with replacing_rows(suite, layout.CALIBRATION) as add:
            rows = calibrate(suite, labels, outputs)
            for row in rows:
                add(row)
        write_csv(project.root / layout.DISAGREEMENTS, Disagreement._fields, disagreements(rows))
        write_confusion_plot(project.root, rows)
        metrics = report_card(suite, rows)
        metrics.judge = suite.panel.name if rows else None
        metrics.raters = sorted({rater for row in rows for levels in row.labels.values() for rater in levels})
        metrics.skipped = dict(Counter(label.skipped for label in labels if label.skipped))
        try:
            metrics.corrected = corrected_pass_rate(suite, results, labels)
        except NoEstimateError as cause:
            metrics.why_not_corrected = str(cause)
        write_metrics(project.root, "agree", metrics)
        return finish_stage(suite, f"Judged {counted(len(rows), 'labelled text')}")
