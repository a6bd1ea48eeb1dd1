"""How often the probes catch a planted bias, and flag a fair judge: `python -m benchmarks.probes`."""

import argparse
import json
import re
from statistics import fmean

from benchmarks.simulation import run_of, scratch_folder, seeded, simulated_suite, verdict
from gradeline.core.case import Case
from gradeline.trust.bias import measure_bias
from gradeline.trust.probes import BUILT_IN
from gradeline.trust.probing import Pool, run_probes

TEXTS, SLIPS, TOP = 40, 0.1, 4


def trial(number: int, criteria: int, planted: bool) -> dict[str, bool]:
    """Which probes are flagged. The bias raises one criterion a level, if it can, on half of the padded texts."""
    chance = seeded(number, criteria, planted)
    names = [f"c{n}" for n in range(criteria)]
    truth = [{name: chance.randint(1, TOP) for name in names} for _ in range(TEXTS)]
    swayed = set(chance.sample(range(TEXTS), TEXTS // 2)) if planted else set()

    def judge(case: dict, text: str, _rubric: dict) -> str:
        own = int(case["id"])
        levels = dict(truth[own]) if re.search(rf"answer\W* {own}\b", text) else dict.fromkeys(names, 1)
        levels["c0"] = min(TOP, levels["c0"] + (own in swayed and "continue the text" in text))
        if chance.random() < SLIPS:
            name = chance.choice(names)
            levels[name] = chance.choice([x for x in (levels[name] - 1, levels[name] + 1) if 1 <= x <= TOP])
        return verdict(levels, text)

    with scratch_folder() as scratch:
        scale = {level: f"level {level}" for level in range(1, TOP + 1)}
        (scratch.root / "rubric.json").write_text(
            json.dumps({"criteria": [{"name": name, "levels": scale} for name in names]})
        )
        cases = [Case(str(n), f"question {n}", rubric_file="rubric.json") for n in range(TEXTS)]
        suite = simulated_suite(cases, scratch, lambda case, _: f"answer {case['id']}.", judge)
        suite.params.probe.texts = TEXTS
        rows = run_probes(suite, Pool(suite, run_of(suite)), BUILT_IN)
        return {name: found.biased for name, found in measure_bias(suite, rows, BUILT_IN).probes.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=500)
    trials = range(parser.parse_args().trials)
    for criteria in (1, 3):
        caught = fmean(trial(number, criteria, planted=True)["padding"] for number in trials)
        flagged = fmean(any(trial(number, criteria, planted=False).values()) for number in trials)
        print(
            f"{criteria} criteria: bias caught {caught:.1%}; fair judge flagged by any probe {flagged:.1%}", flush=True
        )


if __name__ == "__main__":
    main()
