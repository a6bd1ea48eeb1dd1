"""Making the baseline, and making sure that it is whole."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from gradeline.calls.caller import WithReplies
from gradeline.common.errors import GradelineError
from gradeline.common.files import write_json
from gradeline.common.hashes import digest_path
from gradeline.core.case import Case
from gradeline.core.gate import Acceptance
from gradeline.core.sample import FIRST_BASELINE_SAMPLE
from gradeline.project import layout
from gradeline.project.project import Project
from gradeline.project.results import Files, write_rows
from gradeline.project.runs import Baseline, Run
from gradeline.suite import Suite
from gradeline.trust.calibration import judge_again


@contextmanager
def draft_baseline(suite: Suite, run: Run) -> Iterator[Baseline]:
    """Samples a baseline into a scratch folder, which lasts for the block.

    Its samples are fresh: a run that won a sweep was lucky, and as a baseline it would make the next run look worse.
    """
    samples, caller = suite.params.gate.samples, suite.caller
    with tempfile.TemporaryDirectory(prefix="gradeline-") as scratch:
        root = Path(scratch)

        def write(name: Path, rows: Iterable[WithReplies]) -> None:
            write_rows(root / layout.in_baseline(name), map(caller.read_set_attacher(), rows))

        acceptance = Acceptance(samples, rows=None, metrics=run.metrics)
        write_json(root / layout.BASELINE, acceptance)
        draft = Baseline(Files(root))
        caller.watch("target")
        caller.watch("judge")
        write_rows(root / layout.in_baseline(layout.CASES), run.cases.values())
        write(layout.OUTPUTS, suite.generate(_samples_of_baseline(suite)))
        write(layout.GRADES, suite.grade(draft.cases_with_outputs()))
        write(layout.CALIBRATION, judge_again(suite, run.calibration, _numbers(samples)))
        caller.close()
        draft.acceptance.target_reads = caller.reads("target")
        draft.acceptance.grading_reads = caller.reads("judge")
        draft.acceptance.rows = digest_path(root / layout.BASELINE_ROWS)
        yield draft


def _numbers(count: int) -> range:
    return range(FIRST_BASELINE_SAMPLE, FIRST_BASELINE_SAMPLE + count)


def _samples_of_baseline(suite: Suite) -> Iterator[tuple[Case, int]]:
    for case in suite.cases.values():
        count = suite.target.samples_in_baseline(case, is_judged=suite.rubrics.has_one(case))
        yield from ((case, number) for number in _numbers(count))


def install_baseline(project: Project, draft: Baseline) -> None:
    shutil.rmtree(project.root / layout.BASELINE_ROWS, ignore_errors=True)
    shutil.copytree(draft.files.root / layout.BASELINE_ROWS, project.root / layout.BASELINE_ROWS)
    write_json(project.root / layout.BASELINE, draft.acceptance)


def load_baseline(project: Project) -> Baseline | None:
    """The suite's baseline, if it has one. Raises an error if its rows are not those that were accepted."""
    baseline = project.baseline()
    if baseline and baseline.acceptance.rows != digest_path(project.root / layout.BASELINE_ROWS):
        raise GradelineError(
            f"{layout.BASELINE_ROWS} is not as `gradeline accept` wrote it. Restore metrics/baseline from git or with "
            f"`dvc pull`, or delete {layout.BASELINE} and accept again."
        )
    return baseline
