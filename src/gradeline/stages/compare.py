"""Compares the run with the baseline. It never fails on the verdict, so that an experiment records it."""

from gradeline.common.files import write_text
from gradeline.gate.baseline import load_baseline
from gradeline.gate.verdict import reach_verdict
from gradeline.project import layout
from gradeline.project.project import Project
from gradeline.project.runs import write_metrics
from gradeline.reports.summary import summary
from gradeline.stages.shared import StageResult, finish_stage, open_suite, replacing_rows


def run(project: Project) -> StageResult:
    results, baseline = project.run(), load_baseline(project)
    with open_suite(project, results, "target", "judge") as suite:
        with replacing_rows(suite, layout.RECHECKS) as add:
            result = reach_verdict(suite, results, baseline, record=add)
        write_metrics(project.root, "gate", result)
        write_text(project.root / layout.SUMMARY, summary(results, baseline, private=project.pipeline.private))
        return finish_stage(suite, result.verdict)._replace(to_retry=0)
