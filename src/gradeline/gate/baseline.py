"""Making the baseline, and making sure that it is whole."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from gradeline.calls.caller import WithReplies
from gradeline.common.errors import GradelineError
from gradeline.common.files import write_json, write_text
from gradeline.common.hashes import digest_path
from gradeline.core.case import Case
from gradeline.core.gate import Acceptance, AcceptedOutputs
from gradeline.core.sample import FIRST_BASELINE_SAMPLE
from gradeline.gate.snapshot import take_snapshot
from gradeline.project import layout
from gradeline.project.baseline_folder import INCOMING, finish_swap, swap_in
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

        acceptance = Acceptance(samples, rows=None, metrics=run.metrics, gate=msgspec.to_builtins(suite.params.gate))
        write_json(root / layout.BASELINE, acceptance)
        draft = Baseline(Files(root))
        caller.watch("target")
        caller.watch("judge")
        write_rows(root / layout.in_baseline(layout.CASES), run.cases.values())
        write_rows(root / layout.ACCEPTED_OUTPUTS, (AcceptedOutputs.of(outputs) for outputs in run.outputs.values()))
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


@contextmanager
def installing(suite: Suite, draft: Baseline) -> Iterator[Path]:
    """Builds the baseline's folder beside the present one, and swaps them if the block ends without an error.

    Gives the place of the new rows, from the suite's root.
    """
    project = suite.project
    incoming, rows = project.root / INCOMING, layout.BASELINE_ROWS.name
    finish_swap(project)
    shutil.rmtree(incoming, ignore_errors=True)
    try:
        incoming.mkdir(parents=True)
        write_text(incoming / ".gitignore", "*\n")  # in case it is left half written
        shutil.copytree(draft.files.root / layout.BASELINE_ROWS, incoming / rows)
        draft.acceptance.snapshot = take_snapshot(suite, draft.acceptance, incoming / layout.BASELINE_FILES.name)
        write_json(incoming / layout.BASELINE.name, draft.acceptance)
        if project.pipeline.private:
            write_text(incoming / ".gitignore", f"/{rows}\n")
        else:
            (incoming / ".gitignore").unlink()
        yield INCOMING / rows
    except BaseException:
        shutil.rmtree(incoming, ignore_errors=True)
        raise
    swap_in(project)


def load_baseline(project: Project) -> Baseline | None:
    """The suite's baseline, if it has one. Raises an error if its rows are not those that were accepted."""
    finish_swap(project)
    baseline = project.baseline()
    if baseline and baseline.acceptance.rows != digest_path(project.root / layout.BASELINE_ROWS):
        raise GradelineError(
            f"{layout.BASELINE_ROWS} is not as `gradeline accept` wrote it. Restore metrics/baseline from git or with "
            f"`dvc pull`, or delete {layout.BASELINE} and accept again."
        )
    return baseline
