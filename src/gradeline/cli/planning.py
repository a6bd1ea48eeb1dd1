"""`gradeline plan`: the stages' own work, done with a caller that makes no call."""

import tempfile
from collections import deque
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from gradeline.calls import settings
from gradeline.calls.batches import BatchModel
from gradeline.calls.planner import Need, Planner
from gradeline.calls.prices import total
from gradeline.common.errors import CAUSES
from gradeline.common.terminal import say
from gradeline.common.wording import counted
from gradeline.core.label import Label
from gradeline.core.reads import Input
from gradeline.gate.baseline import load_baseline
from gradeline.gate.confirming import MOST_TO_NAME
from gradeline.gate.gather import cases_to_grade_as_formerly, regrades_needed
from gradeline.gate.live_sampler import outputs_to_regrade
from gradeline.gate.old_side import OldSide
from gradeline.gate.reading import changed_reads, read_comparison
from gradeline.gate.suspects import ROUNDS, SCREEN_SAMPLES
from gradeline.inputs import read_inputs
from gradeline.project import layout
from gradeline.project.current import CurrentInputs
from gradeline.project.project import Project
from gradeline.project.results import Files, write_rows
from gradeline.project.runs import Baseline, Run
from gradeline.project.stamps import read_stamps
from gradeline.project.variables import has_secret_name
from gradeline.reports.figures import dollars
from gradeline.reports.markdown import table
from gradeline.scoring.checks.checker import CallCounter
from gradeline.suite import Suite
from gradeline.trust.calibration import calibrate, whole_labels
from gradeline.trust.probes import chosen_probes
from gradeline.trust.probing import Pool, run_probes


class Line(NamedTuple):
    step: str
    need: Need
    usd: float | None
    is_guess: bool

    def cells(self) -> list[str]:
        cost = f"{dollars(self.usd)} (no usage recorded yet)" if self.is_guess else dollars(self.usd)
        return [self.step, f"{self.need.model.name} ({self.need.role})", f"{self.need.calls:,}", cost]


class Bill:
    """What a planner has been asked for, step by step."""

    def __init__(self, planner: Planner, suite: Suite) -> None:
        self.planner, self.suite = planner, suite
        self.lines: list[Line] = []
        suite.grader.scorers = [CallCounter(planner), suite.panel]

    @property
    def calls(self) -> int:
        return sum(line.need.calls for line in self.lines)

    @property
    def usd(self) -> float | None:
        return total(line.usd for line in self.lines)

    def end_step(self, name: str) -> None:
        for need in self.planner.take_needs():
            recorded = self.planner.cache.recent(need.model.stored_name, need.role)
            batch = self.planner.may_batch and isinstance(need.model, BatchModel)
            each = self.planner.prices.estimate(need.model, need.request_bytes / need.calls, recorded, batch=batch)
            usd = None if each is None else each * need.calls
            self.lines.append(Line(name, need, usd, is_guess=bool(usd) and not recorded))

    def show(self) -> None:
        if not self.calls:
            say("0 calls needed: the store has every reply.")
            return
        say(table(["Step", "Model", "Calls", "Estimated cost"], [line.cells() for line in self.lines]))
        say(f"\n{total_in_words(self.calls, self.usd)}")


def total_in_words(calls: int, usd: float | None) -> str:
    cost = "at an unknown cost (see prices.yaml)" if usd is None else f"about {dollars(usd)}"
    words = f"{counted(calls, 'call')} needed, {cost}."
    if usd and usd > settings.max_usd():
        words += f"\nThat is over GRADELINE_MAX_USD={settings.max_usd():g}, so the run would stop part of the way."
    return words


def _plan_stages(suite: Suite, labels: Sequence[Label], baseline: Baseline | None, bill: Bill, scratch: Path) -> None:
    run = Run(Files(scratch))
    run.cases = suite.cases
    write_rows(scratch / layout.OUTPUTS, suite.generate(suite.samples_of_run()))
    bill.end_step("generate")
    write_rows(scratch / layout.GRADES, suite.grade(run.cases_with_outputs()))
    bill.end_step("grade")
    run.calibration = calibrate(suite, whole_labels(labels, run.outputs, suite.project.run()), run.outputs)
    bill.end_step("agree")
    if suite.params.probe.texts:
        run_probes(suite, Pool(suite, run), chosen_probes(suite.caller.own_code("judge")))
        bill.end_step("probe")
    if baseline:
        _plan_regrading(suite, run, baseline)
        bill.end_step("compare")


def _plan_regrading(suite: Suite, run: Run, baseline: Baseline) -> None:
    suite.caller.may_batch = False
    run.metrics, reads = baseline.metrics, changed_reads(suite, baseline)  # no count depends on the metrics
    comparison = read_comparison(suite, run, baseline, reads)
    deque(suite.grade(outputs_to_regrade(suite, baseline, regrades_needed(comparison.cases))), maxlen=0)
    case_ids = [case.id for case in cases_to_grade_as_formerly(comparison)]
    with closing(OldSide(suite, baseline, reads)) as old_side, suppress(*CAUSES):  # `compare` says what is wrong
        panel = old_side.former_panel()
        outputs = ((baseline.cases[case_id], output) for case_id in case_ids for output in run.outputs[case_id])
        deque(suite.caller.run(panel.score(*each) for each in outputs), maxlen=0)


def _what_confirming_may_add(suite: Suite, bill: Bill) -> str:
    most = SCREEN_SAMPLES + 2 * sum(each.pairs for each in ROUNDS)
    first_lines = {line.need.model: line for line in reversed(bill.lines)}.values()
    usd = total(None if line.usd is None else line.usd / line.need.calls for line in first_lines)
    calls = counted(len(suite.target_models()) + len(suite.judge_models()), "call")
    return (
        f"Confirming may add samples, each of up to {calls} a turn{f' and about {dollars(usd)}' if usd else ''}: "
        f"{len(suite.cases):,} if a broad drop needs a second look, {SCREEN_SAMPLES} for each case that mostly passed "
        f"and now fails, and about 30 for each that is broken, or up to {most} if that is hard to tell. "
        f"Once the gate trips, it goes on for {MOST_TO_NAME} cases at most."
    )


def plan_run(planner: Planner, baseline: Baseline | None) -> Bill:
    suite, labels, *_ = read_inputs(planner)
    bill = Bill(planner, suite)
    with suite, tempfile.TemporaryDirectory(prefix="gradeline-") as scratch:
        _plan_stages(suite, labels, baseline, bill, Path(scratch))
    return bill


def show_plan(project: Project) -> Bill:
    """Prints what the next run needs, and returns it."""
    baseline = load_baseline(project)
    bill = plan_run(Planner(project), baseline)
    suite = bill.suite
    bill.show()
    if bill.calls and len(suite.target_models()) > 1:
        say("That leaves out the turns that tool calls lead to, and takes each simulated user to go on to max_turns.")
    if bill.calls and baseline and suite.target.model:
        say(_what_confirming_may_add(suite, bill))
    return bill


def show_inputs(project: Project) -> None:
    """Lists what own code was last seen to read, and marks what has changed since."""
    current, stamps = CurrentInputs(project), read_stamps(project.files)
    for stage, title in {"generate": "The target", "grade": "Grading"}.items():
        if stage not in stamps.stages:
            say(f"{title}: not known until {stage} has run. Run `dvc repro`.")
            continue
        observed = stamps.observed(stage)
        say(f"{title} depends on:" if observed else f"{title} depends on no watched file and no code of your own.")
        lines: dict[str, None] = {}
        for name, recorded in observed.items():
            if recorded is None and name.startswith("variable:") and has_secret_name(Input.named(name).subject):
                continue  # a secret is recorded as absent, since its value does not count
            notes = {"absent": recorded is None, "changed": not current.holds(name, recorded)}
            said = ", ".join(note for note, applies in notes.items() if applies)
            lines[f"  {Input.named(name).describe()}" + (f" ({said})" if said else "")] = None
        for line in lines:
            say(line)
