"""False alarms, power and cost of the gate on noisy suites: `python -m benchmarks.gate`.

The gate's own code picks every sample and gives every verdict. In most rows its samples are drawn in memory. The last
rows also go through the call path and the store, with a judge.
"""

import argparse
import random
from collections.abc import Callable, Iterator, Sequence
from multiprocessing import Pool
from statistics import fmean, quantiles
from typing import NamedTuple

from benchmarks.simulation import Scratch, run_of, scratch_folder, seeded, simulated_suite, verdict
from gradeline.core.case import Case
from gradeline.core.gate import GateResult
from gradeline.core.label import Label
from gradeline.core.metrics import AgreeMetrics, Metrics, ProbeMetrics
from gradeline.core.outcome import Outcome
from gradeline.gate.baseline import draft_baseline
from gradeline.gate.decide import decide
from gradeline.gate.evidence import CaseEvidence, Comparison, Evidence
from gradeline.gate.gather import take_samples
from gradeline.gate.pairing import Pairing
from gradeline.gate.sampler import Draw, Regrade
from gradeline.gate.verdict import reach_verdict
from gradeline.project.params import Gate
from gradeline.scoring.measures import GradeMeter, OutputMeter
from gradeline.stats.intervals import wilson
from gradeline.suite import Suite
from gradeline.trust.calibration import calibrate

Rates = list[float]
TAGS = 5
PASSED, FAILED = Outcome("pass", 100), Outcome("fail", 0, of_judge="fail")
NO_METRICS = Metrics(GradeMeter().metrics(), OutputMeter().metrics(), AgreeMetrics(), ProbeMetrics())


def quiet(cases: int, chance: random.Random) -> Rates:
    """75% steady passes, 15% flaky, 10% steady failures."""
    steady, flaky = cases * 75 // 100, cases * 15 // 100
    return [0.99] * steady + [chance.uniform(0.3, 0.9) for _ in range(flaky)] + [0.01] * (cases - steady - flaky)


def agent(cases: int, chance: random.Random) -> Rates:
    """Fitted to tau-bench's airline tasks under GPT-4o, best first."""
    return sorted((chance.betavariate(0.64, 0.88) for _ in range(cases)), reverse=True)


def coin_flips(cases: int, _: random.Random) -> Rates:
    return [0.5] * cases


def fixed(cases: int, _: random.Random) -> Rates:
    return [float(number < cases * 0.85) for number in range(cases)]


class Change(NamedTuple):
    fallen: int = 0  # the first so many cases
    to: float = 0.0
    kept: float = 1.0  # the share of its pass rate that every case keeps

    def apply(self, rates: Rates) -> Rates:
        return [self.to] * self.fallen + [self.kept * rate for rate in rates[self.fallen :]]


CHANGES = {
    "none": Change(),
    "one falls to 1%": Change(1, 0.01),
    "one falls to 20%": Change(1, 0.2),
    "three fall to 20%": Change(3, 0.2),
    "five fall to 50%": Change(5, 0.5),
    "all 10% worse": Change(kept=0.9),
}


class Scenario(NamedTuple):
    rates: Callable[[int, random.Random], Rates]
    change: str = "none"
    cases: int = 100
    old_side: bool = True
    slips: float | None = None  # how often the judge gives the wrong level; if set, the call path is used
    new_judge: bool = False

    def __str__(self) -> str:
        notes = {
            "no old side": not self.old_side,
            f"call path, judge slips {self.slips}": self.slips is not None,
            "judge asked anew": self.new_judge,
        }
        return ", ".join([f"{self.rates.__name__} {self.cases}", self.change, *(n for n, on in notes.items() if on)])


class Trial(NamedTuple):
    result: GateResult
    calls: float  # over those of a plain run
    rounds: int = 0


class Dice:
    """Takes the place of both targets and the judge."""

    def __init__(self, old: Rates, new: Rates, chance: random.Random) -> None:
        self.old, self.new, self.chance = old, new, chance
        self.taken = self.rounds = 0

    def draw(self, rate: float) -> Outcome:
        return PASSED if self.chance.random() < rate else FAILED

    def sample(self, old: Sequence[Draw], new: Sequence[Draw]) -> tuple[list[Outcome], list[Outcome]]:
        self.taken += len(old) + len(new)
        self.rounds += 1
        return [self.draw(self.old[int(n)]) for n, _ in old], [self.draw(self.new[int(n)]) for n, _ in new]

    def regrade(self, wanted: Sequence[Regrade]) -> list[Outcome]:
        assert not wanted, "the grading is unchanged"
        return []


def _in_memory(scenario: Scenario, chance: random.Random) -> Trial:
    old, params = scenario.rates(scenario.cases, chance), Gate()
    dice = Dice(old, CHANGES[scenario.change].apply(old), chance)
    cases = []
    for n in range(scenario.cases):
        accepted = [dice.draw(old[n]) for _ in range(params.samples)]
        samples = {"now": [dice.draw(dice.new[n])], "accepted": accepted, "regraded": accepted, "draws": params.samples}
        flags = {"is_judged": True, "target_changed": True, "is_tested": True}
        cases.append(CaseEvidence(id=str(n), tags=[f"tag{n % TAGS}"], cluster=n, **flags, **samples))
    pairing = Pairing([case.id for case in cases], [], [], [])
    comparison = Comparison(NO_METRICS, params, params.samples, pairing, cases, target_changed=True, is_own_code=True)
    comparison.no_old_side = None if scenario.old_side else "it is switched off"
    evidence = Evidence(params, NO_METRICS, {}, comparison)
    take_samples(evidence, comparison, dice)
    return Trial(decide(evidence), 1 + dice.taken / scenario.cases, dice.rounds)


def _suite(scenario: Scenario, rates: Rates, scratch: Scratch, chance: random.Random, seed: int) -> Suite:
    def target(case: dict, _prompt: str) -> str:
        return "good" if chance.random() < rates[int(case["id"])] else "bad"

    def judge(_case: dict, text: str, _rubric: dict) -> str:
        return verdict({"rubric": int(text.startswith("good") != (chance.random() < scenario.slips))}, text)

    cases = [Case(str(n), f"question {n}", tags=[f"tag{n % TAGS}"], rubric=["Is good."]) for n in range(len(rates))]
    return simulated_suite(cases, scratch, target, judge, (seed, seed * scenario.new_judge))


def _through_call_path(scenario: Scenario, chance: random.Random, runs: int) -> Iterator[Trial]:
    rates = scenario.rates(scenario.cases, chance)
    labels = [Label(str(n), "rubric", 1, "good", "simulated") for n in range(40 * scenario.new_judge)]
    with scratch_folder() as scratch:
        suite = _suite(scenario, rates, scratch, chance, 0)
        accepted = run_of(suite)
        accepted.calibration = calibrate(suite, labels, {})
        with draft_baseline(suite, accepted) as baseline:
            for seed in range(1, runs + 1):
                suite = _suite(scenario, CHANGES[scenario.change].apply(rates), scratch, chance, seed)
                run = run_of(suite)
                run.calibration = calibrate(suite, labels, {})
                plain = suite.caller.made
                result = reach_verdict(suite, run, baseline, record=lambda _: None)
                yield Trial(result, suite.caller.made / plain)


RUNS_A_STORED_BASELINE = 5


def trials(scenario: Scenario, runs: int) -> list[Trial]:
    if scenario.slips is None:
        return [_in_memory(scenario, seeded(str(scenario), number)) for number in range(runs)]
    chances = (seeded(str(scenario), number) for number in range(runs // RUNS_A_STORED_BASELINE))
    return [trial for chance in chances for trial in _through_call_path(scenario, chance, RUNS_A_STORED_BASELINE)]


def _row(scenario: Scenario, runs: int) -> str:
    results = trials(scenario, runs)
    tripped = fmean(trial.result.verdict == "TRIPPED" for trial in results)
    low, high = wilson(tripped, len(results))
    calls, rounds = [trial.calls for trial in results], [trial.rounds for trial in results]
    cells = [f"trips {tripped:.1%} ({low:.1%} to {high:.1%}) of {len(results)}"]
    if fallen := CHANGES[scenario.change].fallen:
        named = fmean(str(n) in trial.result.broke for trial in results for n in range(fallen))
        cells.append(f"named {named:.1%}")
    cells.append(f"calls {fmean(calls):.2f}x (95th percentile {quantiles(calls, n=20)[-1]:.2f}x)")
    if any(rounds):
        cells.append(f"rounds {fmean(rounds):.1f} (most {max(rounds)})")
    return f"{scenario}: {', '.join(cells)}"


SCENARIOS = [
    *(Scenario(rates, name, old_side=side) for side in (True, False) for rates in (quiet, agent) for name in CHANGES),
    Scenario(coin_flips),
    Scenario(quiet, cases=1000),
    Scenario(agent, cases=1000),
    Scenario(fixed, old_side=False, slips=0.02),
    Scenario(fixed, old_side=False, slips=0.02, new_judge=True),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--only", default="", help="run the rows whose name holds this text")
    options = parser.parse_args()
    with Pool() as pool:
        rows = [pool.apply_async(_row, (each, options.runs)) for each in SCENARIOS if options.only in str(each)]
        for row in rows:
            print(row.get(), flush=True)


if __name__ == "__main__":
    main()
