"""Making the baseline, and making sure that it is whole."""

from collections.abc import Sequence
from typing import NamedTuple

from gradeline.common.errors import GradelineError
from gradeline.common.files import write_json, write_rows
from gradeline.common.hashes import digest_path
from gradeline.core.rows import FIRST_BASELINE_SAMPLE, Calibration, Grade, Label, Output
from gradeline.project import layout
from gradeline.project.runs import Acceptance, Baseline, Run, read_baseline
from gradeline.suite import Suite
from gradeline.trust.calibration import calibrate


class Samples(NamedTuple):
    outputs: list[Output]
    grades: list[Grade]
    calibration: list[Calibration]


def take_samples(suite: Suite, labels: Sequence[Label]) -> Samples:
    """Fresh ones: a run that won a sweep was lucky, and as a baseline it would make the next run look worse."""
    numbers = range(FIRST_BASELINE_SAMPLE, FIRST_BASELINE_SAMPLE + suite.params.gate.samples)
    stored = suite.target.model is None
    wanted = [(c, n) for c, n in suite.samples(numbers) if n == numbers[0] or not stored or suite.rubrics.of(c)]
    outputs = suite.generate(wanted)
    return Samples(outputs, suite.grade(outputs), calibrate(suite, labels, numbers))


def write_baseline(suite: Suite, run: Run, samples: Samples) -> None:
    write_rows(layout.in_baseline(layout.CASES), run.cases.values())
    write_rows(layout.in_baseline(layout.OUTPUTS), samples.outputs)
    write_rows(layout.in_baseline(layout.GRADES), samples.grades)
    write_rows(layout.in_baseline(layout.CALIBRATION), samples.calibration)
    write_json(layout.BASELINE, Acceptance(suite.params.gate.samples, digest_path(layout.BASELINE_ROWS), run.metrics))


def whole_baseline() -> Baseline | None:
    baseline = read_baseline()
    if baseline and baseline.acceptance.rows != digest_path(layout.BASELINE_ROWS):
        raise GradelineError(
            f"{layout.BASELINE_ROWS} is not as `gradeline accept` wrote it. Restore metrics/baseline from git or with "
            f"`dvc pull`, or delete {layout.BASELINE} and accept again."
        )
    return baseline
