"""A suite as people wrote it, read and validated whole."""

import os
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from gradeline.calls.caller import Caller
from gradeline.common.errors import CAUSES, Faults, SetupError, unknown
from gradeline.core.case import Case
from gradeline.core.label import Label
from gradeline.core.reads import Reads, input_name
from gradeline.loaders.cases import load_cases
from gradeline.loaders.context import Usage
from gradeline.loaders.labels import load_labels
from gradeline.loaders.references import References
from gradeline.project import layout
from gradeline.project.current import CurrentInputs
from gradeline.scoring.panel import Panel
from gradeline.suite import Suite
from gradeline.targets import Target
from gradeline.trust.probes import chosen_probes

T = TypeVar("T")


class Inputs(NamedTuple):
    suite: Suite
    labels: list[Label]
    ungraded: dict[str, Case]  # imported tests with no assertion
    notices: list[str]
    named_files: Reads  # those that `file://` led to


def _attempt(faults: Faults, make: Callable[[], T], place: str = "") -> T | None:
    """Gives None where `make` finds a fault, which is recorded."""
    with faults.at(place):
        return make()
    return None


def _validate(case: Case, suite: Suite, target: Target | None, panel: Panel | None, unreadable: set[str]) -> None:
    if target:
        target.validate(case)
    suite.checker.validate(case)
    if not suite.rubrics.has_one(case):
        if not (case.checks or case.is_ungraded):
            hint = "; `expected` is only shown to a judge, or named in data.checks" if case.expected else ""
            raise ValueError(f"tests nothing: give it a check or a rubric, or set judge.rubric{hint}")
    elif panel:
        if not panel.judges:
            raise ValueError("has a rubric, but judge.model names no judge")
        panel.prompt.for_case(case)
        rubric = None if case.expected or suite.rubrics.file_of(case) in unreadable else suite.rubrics.of(case)
        if rubric and (name := rubric.needing("expected")):
            raise ValueError(f"has no `expected`, which the criterion '{name}' needs")


def _unreadable_rubrics(suite: Suite, faults: Faults) -> set[str]:
    files = [suite.rubrics.default, *(suite.rubrics.file_of(case) for case in suite.cases.values())]
    unreadable = set()
    for file in filter(None, dict.fromkeys(files)):
        try:
            suite.rubrics.load(file)
        except CAUSES as cause:
            faults.add("", cause)
            unreadable.add(file)
    return unreadable


def _validate_must_pass(suite: Suite, faults: Faults) -> None:
    tags = {tag for case in suite.cases.values() for tag in case.tags}
    for tag in sorted(set(suite.params.gate.must_pass) - tags):
        faults.add(f"{layout.PARAMS}: gate.must_pass", unknown("tag", tag, tags))


def _present_values(references: References, current: CurrentInputs) -> Reads:
    names = [input_name("file", current.tree.name_of(path)) for path in references.files]
    names += [input_name("tree", current.tree.name_of(path)) for path in references.searched]
    return {name: current.digest(name) for name in sorted(names)}


def read_inputs(caller: Caller) -> Inputs:
    """Reads the cases and labels, and checks them against the params. Raises one error that lists every fault."""
    project, faults = caller.project, Faults()
    suite, params = Suite(caller, {}), project.params
    target = _attempt(faults, lambda: suite.target)
    panel = _attempt(faults, lambda: suite.panel)
    usage = Usage(
        prompt_vars=target.prompt.placeholders if target else (),
        judge_vars=panel.prompt.placeholders if panel else (),
        is_stored=params.generate.model == "stored",
        has_default_rubric=bool(suite.rubrics.default),
    )
    loaded = load_cases(project.root, params.data, faults, usage)
    suite.cases = {case.id: case for _, case in loaded.cases if not case.is_ungraded}
    ungraded = {case.id: case for _, case in loaded.cases if case.is_ungraded}
    _attempt(faults, lambda: chosen_probes(caller.own_code("judge")), f"{layout.PARAMS}: probe")
    _attempt(faults, lambda: caller.prices)
    unreadable = _unreadable_rubrics(suite, faults)
    for placed in loaded.cases:
        try:
            _validate(placed.case, suite, target, panel, unreadable)
        except SetupError as cause:
            faults.add("", cause)
        except CAUSES as cause:
            faults.add(str(placed), cause)
    if not faults.found:
        _validate_must_pass(suite, faults)
    sound = {case.id: case for case in suite.cases.values() if suite.rubrics.file_of(case) not in unreadable}
    folder = project.root / params.data.labels
    labels = _attempt(faults, lambda: load_labels(folder, loaded.labels, sound, suite.rubrics, faults))
    if faults.found and "DVC_EXP_NAME" in os.environ:
        faults.add("", "If a file is missing: a queued experiment sees only what git knows, so `git add` it first.")
    faults.raise_any()
    return Inputs(suite, labels or [], ungraded, loaded.notices, _present_values(loaded.references, caller.current))
