"""`gradeline drift`: has the model behind the target or the judge changed, though the repository has not?"""

import os
import sys
import tempfile
from pathlib import Path

from msgspec import structs

from gradeline.calls.caller import Caller
from gradeline.common.errors import GradelineError
from gradeline.common.terminal import say
from gradeline.core.metrics import Metrics
from gradeline.gate.baseline import load_baseline
from gradeline.gate.verdict import reach_verdict
from gradeline.project import layout
from gradeline.project.freshness import Freshness
from gradeline.project.project import Project
from gradeline.project.results import Files, write_rows
from gradeline.project.runs import Run
from gradeline.reports.summary import summary
from gradeline.scoring.measures import GradeMeter, OutputMeter
from gradeline.suite import Suite
from gradeline.trust.calibration import judge_again


def _with_new_seeds(project: Project) -> Project:
    """A seed is in every key and in no request, so with new ones nothing is replayed."""
    params, seed = project.params, int.from_bytes(os.urandom(6))
    generate, judge = structs.replace(params.generate, seed=seed), structs.replace(params.judge, seed=seed)
    return Project(project.root, structs.replace(params, generate=generate, judge=judge))


def _fresh_run(suite: Suite, committed: Run, scratch: Path) -> Run:
    """Its rows are in the scratch folder. The judge's cost, its report card and the probes are carried over."""
    run, output_meter, grade_meter = Run(Files(scratch)), OutputMeter(), GradeMeter()
    run.cases, run.reads = committed.cases, committed.reads
    write_rows(scratch / layout.OUTPUTS, suite.generate(suite.samples_of_run(), suite.size_of_run))
    write_rows(scratch / layout.GRADES, suite.grade(run.cases_with_outputs(), suite.size_of_run))
    run.calibration = list(judge_again(suite, committed.calibration, [0]))
    for case in run.cases.values():
        grade_meter.add_case(case, run.outputs[case.id], run.grades[case.id])
        for output in run.outputs[case.id]:
            output_meter.add(output)
    was = committed.metrics
    generate, grade = output_meter.metrics(), grade_meter.metrics()
    generate.inputs = was.generate.inputs
    generate.stored, generate.is_own_code = was.generate.stored, was.generate.is_own_code
    grade.inputs, grade.judge, grade.judge_cost_usd = was.grade.inputs, was.grade.judge, was.grade.judge_cost_usd
    run.metrics = Metrics(grade, generate, was.agree, was.probe)
    return run


def check_drift(project: Project) -> None:
    Freshness(project, in_any_clone=True).require_current()
    committed, baseline = project.run(), load_baseline(project)
    if baseline is None:
        raise GradelineError("There is no baseline to compare with. Run `gradeline accept`.")
    suite = Suite(Caller(_with_new_seeds(project)), committed.cases)
    with suite, tempfile.TemporaryDirectory(prefix="gradeline-") as scratch:
        run = _fresh_run(suite, committed, Path(scratch))
        run.gate = reach_verdict(suite, run, baseline, record=lambda _: None)
        say(summary(run, baseline, private=project.pipeline.private, is_drift=True))
    if run.gate.verdict == "TRIPPED":
        sys.exit("TRIPPED. Fresh samples differ from the baseline. To bring them into a run, change both seeds.")
