"""Read and validate what people wrote, before anything is paid for."""

from collections import Counter

from gradeline.calls.caller import Caller
from gradeline.calls.local.models import LocalModel
from gradeline.calls.model import Model
from gradeline.common.files import write_json, write_rows
from gradeline.common.terminal import say
from gradeline.common.wording import counted
from gradeline.inputs import read_inputs
from gradeline.project import layout
from gradeline.project.freshness import Freshness, fingerprint_path
from gradeline.suite import Suite, check_files


def _unlisted_inputs(suite: Suite) -> dict[str, tuple[list[str], list[Model]]]:
    """For each stage, the files and models on which its results hang and that `dvc.yaml` cannot list."""
    params, cases = suite.params, suite.cases.values()
    targets = [suite.target.model] if suite.target.model else []
    rubrics = {file for case in cases if (file := suite.rubrics.file_of(case))}
    judges = suite.judge.members if rubrics or any(case.rubric for case in cases) else []
    generating = [*params.generate.watch, *filter(None, [params.generate.tools]), str(layout.PRICES)]
    judging = [*params.judge.watch, *rubrics]
    checking = [*{file for case in cases for file in check_files(case)}, str(layout.PRICES)]
    return {
        "generate": (generating, targets),
        "grade": (judging + checking, judges),
        "agree": (judging, judges),
        "probe": (judging + [probe.python.rpartition(":")[0] for probe in params.probe.custom], judges),
        "compare": (generating + judging + checking, targets + judges),
    }


def run() -> int:
    caller = Caller(in_stage=True)
    suite, labels = read_inputs(caller)
    freshness = Freshness()
    freshness.refuse_newer_results()
    caller.budget.reset()  # a run starts here
    for folder in (layout.RUBRICS, layout.BASELINE.parent):
        folder.mkdir(parents=True, exist_ok=True)  # later stages depend on them, and git keeps no empty folder
    write_rows(layout.CASES, suite.cases.values())
    write_rows(layout.LABELS, labels)
    for stage, (files, models) in _unlisted_inputs(suite).items():
        sources = [path.as_posix() for model in models if isinstance(model, LocalModel) for path in model.sources]
        fingerprint = freshness.fingerprint(files + sources, (model.endpoint_hash for model in models))
        write_json(fingerprint_path(stage), fingerprint)
    freshness.void_stale_stamps()
    say(f"Read {counted(len(suite.cases))} and {counted(len(labels), 'label')}.")
    for cause, count in Counter(label.skipped for label in labels if label.skipped).most_common(10):
        say(f"Skipped {counted(count, 'label')}: {cause}.")
    return 0
