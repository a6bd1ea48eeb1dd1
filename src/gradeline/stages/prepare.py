"""Reads and validates what people wrote, before anything is paid for."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from gradeline.calls.caller import Caller
from gradeline.calls.model import Model
from gradeline.common.terminal import say
from gradeline.common.wording import counted
from gradeline.inputs import read_inputs
from gradeline.project import layout
from gradeline.project.baseline_folder import finish_swap
from gradeline.project.freshness import Freshness
from gradeline.project.project import Project
from gradeline.project.results import write_rows
from gradeline.reports.figures import ungraded_in_words
from gradeline.stages.shared import StageResult
from gradeline.suite import Suite


class Unlisted(NamedTuple):
    """The files and models on which a stage's results depend, and that `dvc.yaml` cannot list."""

    files: Sequence[str]
    models: Sequence[Model]


def _unlisted_inputs(suite: Suite) -> dict[str, Unlisted]:
    params, cases, prices = suite.params, suite.cases.values(), layout.PRICES.as_posix()
    targets, judges, of_checks = suite.target_models(), suite.judge_models(), suite.models_of_checks()
    tools = [params.generate.tools] if params.generate.tools else []
    rubrics = {file for case in cases if (file := suite.rubrics.file_of(case))}
    for_target = [*tools, prices]
    for_judge = list(rubrics)
    for_checks = [*{file for case in cases for file in suite.checker.files(case)}, prices]
    for_probes = [probe.python.rpartition(":")[0] for probe in params.probe.custom]
    return {
        "generate": Unlisted(for_target, targets),
        "grade": Unlisted(for_judge + for_checks, judges + of_checks),
        "agree": Unlisted(for_judge, judges),
        "probe": Unlisted(for_judge + for_probes, judges),
        "compare": Unlisted(for_target + for_judge + for_checks, targets + judges + of_checks),
    }


def run(project: Project) -> StageResult:
    suite, labels, ungraded, notices, named_files = read_inputs(Caller(project, in_stage=True))
    freshness = Freshness(project)
    freshness.refuse_newer_results()
    suite.caller.budget.start_afresh()  # a run starts here
    finish_swap(project)
    for folder in (layout.RUBRICS, layout.BASELINE.parent):
        # Later stages depend on them, and git keeps no empty folder.
        (project.root / folder).mkdir(parents=True, exist_ok=True)
    write_rows(project.root / layout.CASES, [*suite.cases.values(), *ungraded.values()])
    write_rows(project.root / layout.LABELS, labels)
    for stage, (files, models) in _unlisted_inputs(suite).items():
        freshness.write_fingerprint(stage, files, (model.endpoint_hash for model in models))
    freshness.void_stale_stamps()
    say(f"Read {counted(len(suite.cases))} and {counted(len(labels), 'label')}.")
    if ungraded:
        say(ungraded_in_words(list(ungraded)))
    for notice in notices:
        say(notice)
    for cause, count in Counter(label.skipped for label in labels if label.skipped).most_common(10):
        say(f"Skipped {counted(count, 'label')}: {cause}.")
    return StageResult(observed=named_files)
