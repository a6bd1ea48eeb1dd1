"""False alarms, power and cost of the tripwire on a noisy suite: `python -m benchmarks.gate`."""

import argparse
import random
from collections.abc import Callable
from statistics import fmean
from typing import NamedTuple

from benchmarks.simulation import Scratch, run_of, scratch_folder, seeded, simulated_suite, verdict
from gradeline.core.case import Case
from gradeline.core.label import Label
from gradeline.gate.baseline import draft_baseline
from gradeline.gate.decide import decide
from gradeline.gate.gather import gather
from gradeline.stats.intervals import wilson
from gradeline.suite import Suite
from gradeline.trust.calibration import calibrate

Rates = list[float]
TAGS = 5


def noisy_rates(cases: int, chance: random.Random) -> Rates:
    """75% steady passes, 15% flaky, 10% steady failures."""
    steady, flaky = cases * 75 // 100, cases * 15 // 100
    return [0.99] * steady + [chance.uniform(0.3, 0.9) for _ in range(flaky)] + [0.01] * (cases - steady - flaky)


class Scenario(NamedTuple):
    change: Callable[[Rates], Rates] = list
    rates: Callable[[int, random.Random], Rates] = noisy_rates
    cases: int = 100
    slips: float = 0.0  # how often the judge gives the wrong level
    new_judge: bool = False


def _fixed(cases: int, _: random.Random) -> Rates:
    return [float(number < cases * 0.85) for number in range(cases)]


SCENARIOS = {
    "no change": Scenario(),
    "no change, all coin flips": Scenario(rates=lambda cases, _: [0.5] * cases),
    "no change, 1,000 cases": Scenario(cases=1000),
    "fixed target, judge slips on 2%": Scenario(rates=_fixed, slips=0.02),
    "the same, and the judge is asked anew": Scenario(rates=_fixed, slips=0.02, new_judge=True),
    "one case broken": Scenario(lambda rates: [0.01, *rates[1:]]),
    "three cases broken": Scenario(lambda rates: [0.01] * 3 + rates[3:]),
    "every case 10% worse": Scenario(lambda rates: [0.9 * rate for rate in rates]),
}


def _suite(scenario: Scenario, rates: Rates, scratch: Scratch, chance: random.Random, seed: int) -> Suite:
    def target(case: dict, _prompt: str) -> str:
        wording = "" if scenario.rates is _fixed else f" {chance.random()}"
        return ("good" if chance.random() < rates[int(case["id"])] else "bad") + wording

    def judge(_case: dict, text: str, _rubric: dict) -> str:
        return verdict({"rubric": int(text.startswith("good") != (chance.random() < scenario.slips))}, text)

    cases = [Case(str(n), f"question {n}", tags=[f"tag{n % TAGS}"], rubric=["Is good."]) for n in range(len(rates))]
    return simulated_suite(cases, scratch, target, judge, (seed, seed * scenario.new_judge))


def trials(name: str, baseline_number: int, runs: int) -> list[tuple[bool, float]]:
    """For one fresh baseline: whether each run tripped, and its calls over those of a plain run."""
    scenario, chance = SCENARIOS[name], seeded(name, baseline_number)
    rates = scenario.rates(scenario.cases, chance)
    labels = [Label(str(n), "rubric", 1, "good", "simulated") for n in range(40 * scenario.new_judge)]
    results = []
    with scratch_folder() as scratch:
        suite = _suite(scenario, rates, scratch, chance, 0)
        accepted = run_of(suite)
        accepted.calibration = calibrate(suite, labels, {})
        with draft_baseline(suite, accepted) as baseline:
            for seed in range(1, runs + 1):
                suite = _suite(scenario, scenario.change(rates), scratch, chance, seed)
                run = run_of(suite)
                run.calibration = calibrate(suite, labels, {})
                plain = suite.caller.made
                result = decide(gather(suite, run, baseline, record=lambda _: None))
                results.append((result.verdict == "TRIPPED", suite.caller.made / plain))
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--baselines", type=int, default=500, help="a fifth as many at 1,000 cases")
    parser.add_argument("--runs", type=int, default=2, help="runs against each baseline")
    options = parser.parse_args()
    for name, scenario in SCENARIOS.items():
        baselines = options.baselines // (5 if scenario.cases > 100 else 1)
        results = [result for number in range(baselines) for result in trials(name, number, options.runs)]
        tripped, calls = (fmean(column) for column in zip(*results, strict=True))
        low, high = wilson(tripped, len(results))
        print(
            f"{name}: trips {tripped:.1%} ({low:.1%} to {high:.1%}) of {len(results)}, {calls:.2f}x calls", flush=True
        )


if __name__ == "__main__":
    main()
