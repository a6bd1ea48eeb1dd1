"""Reads and validates what people wrote, before anything is paid for."""

import os
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from gradeline.calls.caller import Caller
from gradeline.calls.model import Model
from gradeline.common.errors import GradelineError
from gradeline.common.git import git
from gradeline.common.terminal import say
from gradeline.common.wording import counted
from gradeline.inputs import read_inputs
from gradeline.project import layout
from gradeline.project.baseline_folder import finish_swap
from gradeline.project.freshness import Freshness
from gradeline.project.project import Project
from gradeline.project.results import write_rows
from gradeline.project.sharing import refuse_data_that_was_not_pulled
from gradeline.project.stamps import refuse_newer_results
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


def _refuse_unrecordable_experiment(project: Project) -> None:
    """DVC would run it to the end, record nothing, and say nothing of that."""
    is_in_a_copy = "DVC_EXP_NAME" in os.environ and project.checkout != project.repository
    if is_in_a_copy and git(project.checkout, "rev-parse", "--is-shallow-repository") == "true":
        raise GradelineError(
            "DVC cannot record a temporary or queued experiment in a shallow clone. "
            "Run `git fetch --unshallow` first, or use `gradeline sweep`."
        )


def run(project: Project) -> StageResult:
    _refuse_unrecordable_experiment(project)
    refuse_data_that_was_not_pulled(project)
    suite, labels, ungraded, notices, named_files = read_inputs(Caller(project, in_stage=True))
    refuse_newer_results(project.files)
    suite.caller.budget.start_afresh()  # a run starts here
    finish_swap(project)
    for folder in (layout.RUBRICS, layout.BASELINE.parent):
        # Later stages depend on them, and git keeps no empty folder.
        (project.root / folder).mkdir(parents=True, exist_ok=True)
    write_rows(project.root / layout.CASES, [*suite.cases.values(), *ungraded.values()])
    write_rows(project.root / layout.LABELS, labels)
    freshness = Freshness(project)
    freshness.require_new_pins_installed()
    fingerprints = {
        stage: freshness.fingerprint(files, (model.endpoint_hash for model in models))
        for stage, (files, models) in _unlisted_inputs(suite).items()
    }
    freshness.write_fingerprints(fingerprints)
    freshness.make_stale_stages_run()
    say(f"Read {counted(len(suite.cases))} and {counted(len(labels), 'label')}.")
    if ungraded:
        say(ungraded_in_words(list(ungraded)))
    for notice in notices:
        say(notice)
    for cause, count in Counter(label.skipped for label in labels if label.skipped).most_common(10):
        say(f"Skipped {counted(count, 'label')}: {cause}.")
    return StageResult(observed=named_files)
