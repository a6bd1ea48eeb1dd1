"""How often a ranking calls a variant worse, and how long one takes: `python -m benchmarks.ranking`."""

import random
import tempfile
import time
from pathlib import Path

from benchmarks.suites import blank_suite, command, save_as, write_cases
from gradeline.experiments.gaps import gap_to_best
from gradeline.gate.pairing import PairedPasses

VARIANTS = 6


def _pass_rates(suite: str, cases: int, chance: random.Random) -> list[float]:
    if suite == "agent":
        return [chance.betavariate(0.64, 0.88) for _ in range(cases)]
    if suite == "quiet":
        return [chance.choices([0.99, chance.uniform(0.3, 0.9), 0.01], [75, 15, 10])[0] for _ in range(cases)]
    return [0.5] * cases


def share_called_worse(suite: str, gap: float, cases: int, trials: int, variants: int = VARIANTS) -> float:
    """With no gap, of any variant. Otherwise of the last one, whose rates are lower by that much on average."""
    hits = 0
    for trial in range(trials):
        chance = random.Random(f"{suite} {gap} {cases} {trial}")
        rates = _pass_rates(suite, cases, chance)
        scales = [1.0] * (variants - 1) + [1 - gap * cases / sum(rates)]
        runs = [[int(chance.random() < rate * scale) for rate in rates] for scale in scales]
        best = max(runs, key=sum)
        for run in runs[-1:] if gap else runs:
            paired = [PairedPasses(n, [best[n]], [run[n]]) for n in range(cases)]
            if gap_to_best(paired, variants).is_worse:
                hits += 1
                break
    return hits / trials


def time_ranking(runs: int, cases: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder, chance = blank_suite(Path(scratch, "suite"), generate={"model": "stored"}), random.Random(0)
        check = {"type": "contains", "value": "30 days"}
        for run in range(runs):
            answers = (f"You have {chance.choice([30, 30, 30, 14])} days. " * 12 for _ in range(cases))
            rows = ({"input": f"Question {n}", "output": text, "checks": [check]} for n, text in enumerate(answers))
            write_cases(folder, rows)
            for stage in ("prepare", "generate", "grade", "agree", "probe"):
                command(folder, "python", "src/run.py", stage)
            save_as(folder, f"run-{run}")
        for page in ([], ["--out", "page.html"]):
            started = time.monotonic()
            command(folder, "gradeline", "rank", *(f"run-{run}" for run in range(runs)), *page)
            print(f"{runs} runs of {cases:,} cases {' '.join(page)}: {time.monotonic() - started:.1f} s")
        print(f"The page has {(folder / 'page.html').stat().st_size / 1e6:.1f} MB.")


def main() -> None:
    for suite in ("quiet", "agent", "coin flips"):
        equal, behind = (share_called_worse(suite, gap, 200, 1000) for gap in (0, 0.1))
        of_two = share_called_worse(suite, 0.1, 200, 1000, variants=2)
        print(f"{suite}: equal {equal:.1%}; 10 points behind five {behind:.1%}, behind one {of_two:.1%}", flush=True)
    time_ranking(12, 10_000)


if __name__ == "__main__":
    main()
