"""Checks, then the judge where there is a rubric."""

from gradeline.common.files import WORKSPACE, write_csv
from gradeline.common.hashes import digest, digest_in_any_order
from gradeline.common.terminal import say
from gradeline.core.rows import Output, by_case
from gradeline.project import layout
from gradeline.project.runs import Run, write_metrics
from gradeline.scoring.measures import measure_grades
from gradeline.stages.shared import open_suite, report_calls, save_rows
from gradeline.suite import Suite

TAG_COLUMNS = ("pass_rate", "low", "high", "passed", "failed")


def _inputs(suite: Suite) -> dict[str, object]:
    """What a summary names when it says what changed. A value that starts with # is a hash."""
    settings, judge = suite.params.judge, suite.judge
    files = sorted({file for case in suite.cases.values() if (file := suite.rubrics.file_of(case))})
    return {
        "judge": ", ".join(settings.models),
        "judge's prompt": f"#{digest(judge.prompt.text)[:8]}",
        "judge's options": f"#{digest_in_any_order(settings.options)[:8]}",
        "judge's code or endpoint": f"#{digest([member.origin for member in judge.members])[:8]}",
        "judge's seed": settings.seed,
        "rubric": f"#{digest([suite.rubrics.load(file) for file in files])[:8]}",
    }


def run() -> int:
    suite = open_suite(Run(), layout.GRADES)
    outputs = WORKSPACE.rows(layout.OUTPUTS, Output)
    grades = suite.grade(outputs)
    save_rows(suite, layout.GRADES, grades)
    judged = any(grade.request for grade in grades)
    own_judge = judged and suite.judge.shares_model_with(outputs[0].model)
    metrics = measure_grades(suite.cases, by_case(grades))
    metrics |= {
        "judge": suite.judge.name if judged else None,
        "judge_is_target": own_judge,
        "judge_cost_usd": suite.judge.cost(grades, suite.caller),
        "inputs": _inputs(suite),
    }
    write_metrics("grade", metrics)
    rows = [
        [tag, *(round(t[key], 4) for key in TAG_COLUMNS)] for tag, t in metrics["tags"].items() if t["low"] is not None
    ]
    overall = [["(all)", *(round(metrics[key], 4) for key in TAG_COLUMNS)]] if metrics["low"] is not None else []
    write_csv(layout.TAGS_PLOT, ("tag", *TAG_COLUMNS), overall + rows)
    if own_judge:
        say("The judge is the target's own model, and may favour its own outputs.")
    return report_calls(
        suite, f"{metrics['passed']:,} passed, {metrics['failed']:,} failed, {metrics['errors']:,} erred"
    )
