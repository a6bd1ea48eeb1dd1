"""Weigh the run against the baseline. It never fails on the verdict, so that an experiment records it."""

from gradeline.common.files import write_text
from gradeline.gate.baseline import whole_baseline
from gradeline.gate.decide import weigh
from gradeline.project import layout
from gradeline.project.pipeline import Pipeline
from gradeline.project.runs import Run, write_metrics
from gradeline.reports.summary import summary
from gradeline.stages.shared import open_suite, report_calls, save_rows


def run() -> int:
    results, baseline = Run(), whole_baseline()
    suite = open_suite(results, layout.RECHECKS)
    detail, rechecks = weigh(suite, results, baseline)
    save_rows(suite, layout.RECHECKS, rechecks)
    write_metrics("gate", detail)
    write_text(layout.SUMMARY, summary(results, baseline, private=Pipeline().private))
    report_calls(suite, detail["verdict"])
    return 0
