"""`gradeline plan`: the stages' own work, done with a caller that makes no call."""

from gradeline.calls import settings
from gradeline.calls.batches import BatchModel
from gradeline.calls.caller import Planner
from gradeline.calls.model import Call, Model
from gradeline.calls.prices import total
from gradeline.common.terminal import say
from gradeline.common.wording import counted
from gradeline.core.rows import by_case
from gradeline.gate.baseline import whole_baseline
from gradeline.gate.comparison import Comparison
from gradeline.inputs import read_inputs
from gradeline.project.runs import Run
from gradeline.reports.figures import dollars
from gradeline.reports.markdown import table
from gradeline.trust.calibration import calibrate
from gradeline.trust.probes import chosen_probes
from gradeline.trust.probing import candidates, run_probes


class Bill:
    """What a planner has been asked for, step by step."""

    def __init__(self, planner: Planner) -> None:
        self.planner = planner
        self.rows: list[list[str]] = []
        self.costs: list[float | None] = []
        self.calls = 0

    def step(self, name: str) -> None:
        groups: dict[Model, list[Call]] = {}
        for call in list(self.planner.needed.values())[self.calls :]:
            groups.setdefault(call.model, []).append(call)
        self.calls = len(self.planner.needed)
        for model, calls in groups.items():
            batch = self.planner.may_batch and isinstance(model, BatchModel)
            self.costs.append(usd := self.planner.estimate(calls, batch=batch))
            guessed = usd and not self.planner.store.recent(model.name, calls[0].role)
            self.rows.append(
                [
                    name,
                    f"{model.name} ({calls[0].role})",
                    f"{len(calls):,}",
                    dollars(usd) + " (no usage recorded yet)" * bool(guessed),
                ]
            )

    def show(self) -> None:
        if not self.calls:
            say("0 calls needed: the store has every reply.")
            return
        usd = total(self.costs)
        say(table(["Step", "Model", "Calls", "Estimated cost"], self.rows))
        cost = "at an unknown cost (see prices.yaml)" if usd is None else f"about {dollars(usd)}"
        say(f"\n{counted(self.calls, 'call')} needed, {cost}.")
        if usd and usd > settings.max_usd():
            say(f"That is over GRADELINE_MAX_USD={settings.max_usd():g}, so the run would stop part of the way.")


def show_plan() -> None:
    planner = Planner()
    (suite, labels), bill, run = read_inputs(planner), Bill(planner), Run()
    outputs = suite.generate(suite.samples(range(suite.params.generate.repeats)))
    bill.step("generate")
    run.cases, run.outputs, run.grades = suite.cases, by_case(outputs), by_case(suite.grade(outputs))
    bill.step("grade")
    run.calibration = calibrate(suite, labels)
    bill.step("agree")
    if suite.params.probe.texts:
        run_probes(suite, candidates(suite, run), chosen_probes(suite.params.probe))
        bill.step("probe")
    if baseline := whole_baseline():
        planner.may_batch = False
        regraded = Comparison(suite, run, baseline).regraded
        suite.grade([output for name in regraded for output in baseline.outputs[name]])
        bill.step("compare")
    bill.show()
    if bill.calls and baseline:
        say("A steady case that fails is sampled again, which is not counted here.")
