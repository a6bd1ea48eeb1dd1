"""Runs the checks, and the judge where there is a rubric."""

from collections.abc import Iterator
from itertools import groupby

from gradeline.calls.model import Model
from gradeline.calls.prices import total
from gradeline.common.hashes import digest
from gradeline.common.terminal import say
from gradeline.core.grade import Grade
from gradeline.core.metrics import Inputs
from gradeline.project import layout
from gradeline.project.project import Project
from gradeline.project.runs import write_metrics
from gradeline.reports.plots import write_tags_plot
from gradeline.scoring.measures import GradeMeter
from gradeline.stages.input_parts import of_files, of_params
from gradeline.stages.shared import StageResult, finish_stage, open_suite, replacing_rows, short_hash
from gradeline.suite import Suite


def _inputs(suite: Suite, rubric_files: set[str]) -> Inputs:
    params, panel = suite.params.judge, suite.panel
    return {
        "judge": ", ".join(params.models),
        "judge's prompt": short_hash(panel.prompt.text),
        "judge's options": short_hash(params.options),
        "judge's code or endpoint": short_hash([judge.model.origin for judge in panel.judges]),
        "judge's seed": params.seed,
        **({"embedding model": params.embeddings} if params.embeddings else {}),
        "rubric": f"#{digest([suite.rubrics.load(file) for file in sorted(rubric_files)])[:8]}",
    }


def _input_parts(project: Project, rubric_files: set[str]) -> dict[str, Inputs]:
    return {
        "judge's prompt": of_files(project, [project.params.judge.prompt]),
        "judge's options": of_params("judge.options", project.params.judge.options),
        "rubric": of_files(project, rubric_files),
    }


def _judge_costs(suite: Suite, models: list[Model], grades: list[Grade]) -> Iterator[tuple[str, float | None]]:
    """The cost of each call, by its key, since cases with the same output can share a call."""
    for reply in (reply for grade in grades for reply in grade.replies):
        named = [model for model in models if model.stored_name == reply.model]
        model = next((model for model in named if model.endpoint_hash == reply.endpoint), named[0])
        yield reply.key, suite.caller.prices.cost(model, reply)


def run(project: Project) -> StageResult:
    results, meter = project.run(), GradeMeter()
    costs: dict[str, float | None] = {}
    rubric_files: set[str] = set()
    with open_suite(project, results, "judge") as suite:
        models = [*(judge.model for judge in suite.panel.judges), *suite.models_of_checks()]
        with replacing_rows(suite, layout.GRADES) as add:
            graded = suite.grade(results.cases_with_outputs(), suite.size_of_run)
            for case_id, group in groupby(graded, key=lambda grade: grade.id):
                case, grades = suite.cases[case_id], list(group)
                for grade in grades:
                    add(grade)
                meter.add_case(case, results.outputs[case_id], grades)
                costs.update(_judge_costs(suite, models, grades))
                if file := suite.rubrics.file_of(case):
                    rubric_files.add(file)
        metrics = meter.metrics()
        metrics.ungraded = results.ungraded
        metrics.judge_cost_usd = total(costs.values())
        metrics.inputs = _inputs(suite, rubric_files)
        metrics.input_parts = _input_parts(project, rubric_files)
        if costs and suite.judge_models():
            target = project.params.generate.model
            metrics.judge = suite.panel.name
            metrics.judge_is_target = any(judge.has_weights_of(target) for judge in suite.panel.judges)
        write_metrics(project.root, "grade", metrics)
        write_tags_plot(project.root, metrics)
        if metrics.judge_is_target:
            say("The judge is the target's own model, and may favour its own outputs.")
        return finish_stage(suite, f"{metrics.passed:,} passed, {metrics.failed:,} failed, {metrics.errors:,} erred")
