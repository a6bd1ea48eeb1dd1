"""The two ways to a verdict: by taking samples, and from the record of those that were taken."""

from collections.abc import Callable
from contextlib import nullcontext

from gradeline.common.errors import GradelineError
from gradeline.core.gate import GateResult, Recheck
from gradeline.gate.decide import decide
from gradeline.gate.gather import gather
from gradeline.gate.live_sampler import LiveSampler
from gradeline.gate.recorded_sampler import RecordedSampler
from gradeline.project import layout
from gradeline.project.runs import Baseline, Run
from gradeline.scoring.measures import PassCounter
from gradeline.suite import Suite


def reach_verdict(suite: Suite, run: Run, baseline: Baseline | None, record: Callable[[Recheck], None]) -> GateResult:
    """`record` is given each further sample that is taken."""
    with LiveSampler(suite, run, baseline, record) if baseline else nullcontext() as sampler:
        return decide(gather(suite, run, sampler))


def decide_again(suite: Suite, run: Run, baseline: Baseline | None) -> GateResult:
    """Makes no call. Raises an error if the recorded pass rate or verdict does not follow from the rows."""
    counter = PassCounter()
    for grades in run.grades.values():
        counter.add_case([grade.status for grade in grades])
    counted, recorded = counter.tally(), run.metrics.grade
    is_same_rate = round(counted.pass_rate or 0, 6) == round(recorded.pass_rate or 0, 6)
    if not is_same_rate or (counted.graded, counted.errors) != (recorded.graded, recorded.errors):
        raise GradelineError(f"{layout.detail('grade')} does not follow from the rows. Run `dvc repro --force`.")
    result = decide(gather(suite, run, RecordedSampler(run, baseline) if baseline else None))
    if result.verdict != run.gate.verdict:
        raise GradelineError(
            f"{layout.detail('gate')} says {run.gate.verdict}, but the rows give {result.verdict}. "
            "Run `dvc repro --force`."
        )
    return result
