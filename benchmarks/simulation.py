"""Simulated targets and judges, run through gradeline's real call path, store, gate and probes."""

import json
import random
import tempfile
from collections.abc import Callable, Iterator
from contextlib import chdir, closing, contextmanager
from pathlib import Path

from gradeline.calls.cache import Store
from gradeline.calls.caller import Caller
from gradeline.calls.model import Body, Model
from gradeline.core.rows import Case, Reply, by_case
from gradeline.project.params import Generate, Judge, Params
from gradeline.project.runs import Run
from gradeline.scoring.measures import measure_grades
from gradeline.suite import Suite


class Simulated(Model):
    """Answers a hook's arguments with a function. Calls come one at a time, so a seed fixes every result."""

    free = True

    def __init__(self, name: str, answer: Callable[..., str]) -> None:
        self.name, self.answer = name, answer

    def send(self, body: Body) -> Reply:
        return Reply(text=self.answer(*body["arguments"]))


def verdict(levels: dict[str, int], text: str) -> str:
    return json.dumps({"scores": {name: {"evidence": text, "level": level} for name, level in levels.items()}})


@contextmanager
def scratch_store() -> Iterator[Store]:
    with tempfile.TemporaryDirectory() as folder, chdir(folder), closing(Store(Path(folder, "calls.sqlite"))) as store:
        yield store


def simulated_suite(
    cases: list[Case],
    store: Store,
    target: Callable[..., str],
    judge: Callable[..., str],
    seeds: tuple[int, int] = (0, 0),
) -> Suite:
    params = Params(generate=Generate(seed=seeds[0]), judge=Judge(seed=seeds[1]))
    suite = Suite(params, {case.id: case for case in cases}, Caller(store))
    suite.target.model, suite.judge.members = Simulated("target", target), [Simulated("judge", judge)]
    return suite


def run_of(suite: Suite) -> Run:
    """What the generate and grade stages give, held in memory."""
    run, outputs = Run(), suite.generate(suite.samples([0]))
    run.cases, run.outputs, run.grades = suite.cases, by_case(outputs), by_case(suite.grade(outputs))
    run.metrics = {"generate": {"stored": False}, "grade": measure_grades(run.cases, run.grades)}
    run.calibration = []
    return run


def seeded(*parts: object) -> random.Random:
    return random.Random(repr(parts))
