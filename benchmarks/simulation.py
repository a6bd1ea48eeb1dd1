"""Simulated targets and judges, run through gradeline's real call path, cache, gate and probes."""

import json
import random
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from gradeline.calls.cache import Cache
from gradeline.calls.caller import Caller
from gradeline.calls.model import Call, Model
from gradeline.core.case import Case
from gradeline.core.metrics import AgreeMetrics, Metrics, ProbeMetrics
from gradeline.core.reply import Reply
from gradeline.project.params import Generate, Judge, Params
from gradeline.project.project import Project
from gradeline.project.runs import Run
from gradeline.scoring.measures import GradeMeter, OutputMeter
from gradeline.suite import Suite

HOOK = "python:hooks.py:unused"


class Simulated(Model):
    """Answers a hook's arguments with a function. Calls come one at a time, so a seed fixes every result."""

    free = True

    def __init__(self, name: str, answer: Callable[..., str]) -> None:
        self.name, self.answer = name, answer

    def send(self, call: Call) -> Reply:
        return Reply(text=self.answer(*call.body["arguments"]))


def verdict(levels: dict[str, int], text: str) -> str:
    return json.dumps({"scores": {name: {"evidence": text, "level": level} for name, level in levels.items()}})


class Scratch(NamedTuple):
    root: Path
    cache: Cache


@contextmanager
def scratch_folder() -> Iterator[Scratch]:
    with tempfile.TemporaryDirectory() as folder, closing(Cache(Path(folder, "calls.sqlite"))) as cache:
        Path(folder, "hooks.py").touch()
        yield Scratch(Path(folder), cache)


def simulated_suite(
    cases: list[Case],
    scratch: Scratch,
    target: Callable[..., str],
    judge: Callable[..., str],
    seeds: tuple[int, int] = (0, 0),
) -> Suite:
    params = Params(generate=Generate(model=HOOK, seed=seeds[0]), judge=Judge(model=HOOK, seed=seeds[1]))
    suite = Suite(Caller(Project(scratch.root, params), scratch.cache), {case.id: case for case in cases})
    suite.target.model = Simulated("target", target)
    suite.panel.judges[0].model = Simulated("judge", judge)
    return suite


def run_of(suite: Suite) -> Run:
    """What the generate and grade stages give, held in memory."""
    run, output_meter, grade_meter = suite.project.run(), OutputMeter(), GradeMeter()
    run.cases = suite.cases
    run.outputs = {output.id: [output] for output in suite.generate(suite.samples_of_run())}
    run.grades = {grade.id: [grade] for grade in suite.grade(run.cases_with_outputs())}
    for case in run.cases.values():
        output_meter.add(run.outputs[case.id][0])
        grade_meter.add_case(case, run.outputs[case.id], run.grades[case.id])
    run.metrics = Metrics(grade_meter.metrics(), output_meter.metrics(), AgreeMetrics(), ProbeMetrics())
    run.calibration = []
    return run


def seeded(*parts: object) -> random.Random:
    return random.Random(repr(parts))
