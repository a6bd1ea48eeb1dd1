"""A suite as people wrote it, read and validated whole."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, TypeVar

from gradeline.calls.caller import Caller
from gradeline.calls.prices import Prices
from gradeline.common.errors import CAUSES, Faults, unknown
from gradeline.core.rows import Case, Label
from gradeline.loaders.cases import load_cases
from gradeline.loaders.labels import load_labels
from gradeline.project import layout
from gradeline.project.params import read_params
from gradeline.scoring.judge import Judge
from gradeline.suite import Suite
from gradeline.targets.target import Target
from gradeline.trust.probes import chosen_probes

T = TypeVar("T")


class Inputs(NamedTuple):
    suite: Suite
    labels: list[Label]


def _attempt(faults: Faults, place: str, make: Callable[[], T]) -> T | None:
    with faults.at(place):
        return make()
    return None


def _validate(case: Case, suite: Suite, target: Target | None, judge: Judge | None) -> None:
    if target:
        target.validate(case)
    if not (case.rubric or suite.rubrics.file_of(case)):
        if not case.checks:
            hint = "; `expected` is only shown to a judge" if case.expected else ""
            raise ValueError(f"tests nothing: give it a check or a rubric, or set judge.rubric{hint}")
    elif judge:
        if not judge.members:
            raise ValueError("has a rubric, but judge.model names no judge")
        judge.prompt.for_case(case)


def read_inputs(caller: Caller) -> Inputs:
    """Raises one error that lists every fault."""
    params, faults = read_params(), Faults()
    suite = Suite(params, {}, caller)
    target, judge = _attempt(faults, "", lambda: suite.target), _attempt(faults, "", lambda: suite.judge)
    placed = load_cases(Path(params.data.cases), faults, target.prompt.placeholders if target else ())
    suite.cases = {case.id: case for _, case in placed}
    _attempt(faults, f"{layout.PARAMS}: probe", lambda: chosen_probes(params.probe))
    _attempt(faults, "", Prices)
    unsound = set()
    files = dict.fromkeys([suite.rubrics.default, *(suite.rubrics.file_of(case) for case in suite.cases.values())])
    for file in filter(None, files):
        try:
            suite.rubrics.load(file)
        except CAUSES as cause:
            faults.add("", cause)
            unsound.add(file)
    for entry in placed:
        try:
            _validate(entry.case, suite, target, judge)
        except CAUSES as cause:
            faults.add(str(entry), cause)
    if not faults.found:
        tags = {tag for case in suite.cases.values() for tag in case.tags}
        for tag in sorted(set(params.gate.must_pass) - tags):
            faults.add(f"{layout.PARAMS}: gate.must_pass", unknown("tag", tag, tags))
    sound = {name: case for name, case in suite.cases.items() if suite.rubrics.file_of(case) not in unsound}
    labels = _attempt(faults, "", lambda: load_labels(Path(params.data.labels), sound, suite.rubrics, faults))
    if faults.found and "DVC_EXP_NAME" in os.environ:
        faults.add("", "If a file is missing: a queued experiment sees only what git knows, so `git add` it first.")
    faults.raise_any()
    return Inputs(suite, labels or [])
