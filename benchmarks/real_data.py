"""gradeline's figures on five public data sets: `python -m benchmarks.real_data DATA`.

DATA holds the folders gsm8k, nq301, hanna, tau-airline and mtbench-pairs; docs/performance.md says where their files
come from.
"""

import argparse
import csv
import json
import random
import re
import shutil
import tempfile
from collections import Counter
from pathlib import Path
from statistics import fmean

import numpy

from benchmarks.suites import blank_suite, command, detail, save_as, set_params, write_cases
from gradeline.stats.agreement import agreement
from gradeline.stats.corrected import corrected_rate
from gradeline.stats.ratings import Ratings, ordinal_alpha

HANNA_CRITERIA = {"RE": "Relevance", "CH": "Coherence", "EM": "Empathy", "SU": "Surprise", "EG": "Engagement"}
HANNA_CRITERIA["CX"] = "Complexity"
RECORDED_CHOOSER = """
def choose(case, first, second, criterion):
    is_swapped = first != case["vars"]["output_1"]
    winner = int(case["vars"]["results"][0][f"swap = {is_swapped}"]["winner"])
    return {"winner": "first" if (winner == 2) == is_swapped else "second"}
"""
RECORDED_JUDGE = """
def judge(case, output, rubric):
    return {"scores": {"rubric": {"evidence": output, "level": case["vars"]["verdict"]}}}
"""


def gsm8k(data: Path, work: Path) -> None:
    problems = [json.loads(line) for line in (data / "example_model_solutions.jsonl").open()]
    folder = blank_suite(work / "gsm8k", generate={"model": "stored"})

    def final_answer(problem: dict) -> dict:
        digits = problem["ground_truth"].rpartition("A:")[2].strip().replace(",", "")
        return {"type": "regex", "value": rf"A: *{',?'.join(map(re.escape, digits))}\s*$"}

    systems = ("6b_verification", "175b_finetuning", "6b_finetuning", "175b_verification")
    for system in systems:
        cases = (
            {"input": p["question"], "output": p[system]["solution"], "checks": [final_answer(p)]} for p in problems
        )
        write_cases(folder, cases)
        command(folder, "dvc", "repro", check=False)
        save_as(folder, system)
        grade, gate = detail(folder, "grade"), detail(folder, "gate")
        print(f"gsm8k {system}: {grade['passed']} of {grade['cases']}; {gate['verdict']}", end="")
        print(f", {len(gate['broke'])} broke, {len(gate['fixed'])} fixed, p = {gate.get('p')}")
        if gate["verdict"] == "NO_BASELINE":
            command(folder, "gradeline", "accept")
    print(command(folder, "gradeline", "rank", *systems).stdout)


def mtbench_pairs(data: Path, work: Path) -> None:
    """GPT-4's recorded choices stand in for the judge."""
    pairs = json.loads((data / "result.json").read_text())
    folder = blank_suite(
        work / "mtbench", generate={"model": "stored"}, data={"checks": [{"type": "min_words", "value": 1}]}
    )
    (folder / "src/recorded.py").write_text(RECORDED_CHOOSER)
    for side in ("output_1", "output_2"):
        rows = enumerate(pairs)
        write_cases(folder, ({"id": str(n), "input": p["input"], "output": p[side], "vars": p} for n, p in rows))
        command(folder, "dvc", "repro")
        save_as(folder, side)
    labels = [f"{n},{'a' if pair['label'] == 1 else 'b'}" for n, pair in enumerate(pairs)]
    (folder / "people.csv").write_text("\n".join(["id,winner", *labels]))
    options = ("--judge", "python:src/recorded.py:choose", "--labels", "people.csv")
    print(command(folder, "gradeline", "prefer", "output_1", "output_2", *options).stdout)


def _acceptable(path: Path) -> dict[tuple[str, str], bool]:
    """A blank verdict counts as No."""
    with path.open(newline="") as file:
        rows = csv.DictReader(file, delimiter="\t")
        return {(row["Question"], row["Model answer"]): row["Acceptable?"] == "Yes" for row in rows}


def _card_in_words(card: dict, criterion: str) -> str:
    figures = ", ".join(f"{name} {card[name]:.3f}" for name in ("agreement", "kappa", "tpr", "tnr"))
    return f"on {card['n']} answers: {figures}; {card['criteria'][criterion]['verdict']}"


def nq301(data: Path, work: Path) -> None:
    people, judge = (_acceptable(data / f"NQ301_{who}.tsv") for who in ("human", "gpt-4"))
    pairs = [pair for pair in people if pair in judge]
    judging = {"model": "python:src/recorded.py:judge"}
    folder = blank_suite(work / "nq301", generate={"model": "stored"}, judge=judging, probe={"texts": 0})
    (folder / "src/recorded.py").write_text(RECORDED_JUDGE)
    asked = {"rubric": "The answer is correct."}
    cases = [
        {"id": n, "input": q, "output": a, "vars": {"verdict": int(judge[q, a])}} for n, (q, a) in enumerate(pairs)
    ]
    write_cases(folder, (case | asked for case in cases))
    labels = "".join(f"{n},rubric,{'yes' if people[pair] else 'no'}\n" for n, pair in enumerate(pairs))
    (folder / "data/labels/nq301.csv").write_text(f"id,criterion,level\n{labels}")
    command(folder, "dvc", "repro")
    print(f"nq301, GPT-4 {_card_in_words(detail(folder, 'agree'), 'rubric')}")
    corrected([(people[pair], judge[pair]) for pair in pairs])


def corrected(verdicts: list[tuple[bool, bool]], draws: int = 1000) -> None:
    truth, passes = fmean(person for person, _ in verdicts), sum(judged for _, judged in verdicts)
    for labels in (20, 50, 100):
        chance = random.Random(0)
        picks = [chance.sample(verdicts, labels) for _ in range(draws)]
        estimates = [corrected_rate(pick, passes, len(verdicts)) for pick in picks]
        coverage = fmean(found.low <= truth <= found.high for found in estimates)
        alone = fmean((fmean(person for person, _ in pick) - truth) ** 2 for pick in picks)
        worth = alone / fmean((found.pass_rate - truth) ** 2 for found in estimates)
        claimed = fmean(found.effective_labels for found in estimates) / labels
        print(f"nq301, {labels} labels: coverage {coverage:.1%}; a label is worth {worth:.2f} ({claimed:.2f} by width)")


def _tau(people: list[float], judge: list[float]) -> float | None:
    return agreement([Ratings(range(len(people)), people, judge, 3, 4)], resamples=0)[0]["tau_b"].value


def hanna(data: Path, _: Path) -> None:
    csv.field_size_limit(10**8)
    with (data / "hanna_metric_scores_llm.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    systems = [row for row in rows if row["Model"] != "Human"]

    def stories(column: str, among: list[dict]) -> list[float]:
        return [score for row in among for score in json.loads(row[column])]

    def means(column: str) -> list[float]:
        # numpy's mean, as in the paper: its rounding decides which systems tie.
        return [float(numpy.mean(stories(column, [row]))) for row in systems]

    for judge in ("Beluga-13B", "Llama-13B", "Mistral-7B", "ChatGPT"):
        columns = [(name, f"{judge} {short} 1") for short, name in HANNA_CRITERIA.items()]
        by_story = " ".join(f"{_tau(stories(ours, systems), stories(its, systems)):.4f}" for ours, its in columns)
        by_system = " ".join(f"{_tau(means(ours), means(its)):.2f}" for ours, its in columns)
        print(f"hanna, tau-b of {judge}: by story {by_story}; by system {by_system}")
    raters = ([stories(f"Human {n} {short}", rows) for n in (1, 2, 3)] for short in HANNA_CRITERIA)
    print("hanna, raters' alpha:", *(f"{ordinal_alpha(list(zip(*levels, strict=True))):.4f}" for levels in raters))


TAU_FIELDS = {
    "id": "task_id",
    "trial": "trial",
    "input": "info.task.instruction",
    "output.messages": "traj",
    "output.reward": "reward",
    "labels.solved": "reward",
    "vars.calls": "info.task.actions",
}
CALLS_JUDGE = """
WRITES = ("book_", "cancel_", "send_", "update_")

def judge(case, output, rubric):
    succeeded = [action for action in case["actions"] if not action["result"].startswith("Error")]
    made = [(action["name"], action["arguments"]) for action in succeeded if action["name"].startswith(WRITES)]
    wanted = [(call["name"], call["kwargs"]) for call in case["vars"]["calls"] if call["name"].startswith(WRITES)]
    solved = len(made) == len(wanted) and all(call in made for call in wanted)
    return {"scores": {"solved": {"evidence": output, "level": int(solved)}}}
"""
EXPECTED_CALLS = {
    "type": "actions",
    "value": "{{ calls }}",
    "match": "any_order",
    "only": [
        "book_reservation",
        "cancel_reservation",
        "send_certificate",
        "update_reservation_baggages",
        "update_reservation_flights",
        "update_reservation_passengers",
    ],
    "skip_results": "^Error",
}


def _agreement_of_actions(folder: Path, solved: dict) -> str:
    set_params(folder, data={"checks": [solved, EXPECTED_CALLS]})
    command(folder, "dvc", "repro")
    with (folder / "data/run/grades.jsonl").open() as rows:
        pairs = Counter(tuple(check["status"] for check in json.loads(row)["checks"]) for row in rows)
    agreed = pairs["pass", "pass"] + pairs["fail", "fail"]
    wrong = f"passes {pairs['fail', 'pass']} with no reward, and fails {pairs['pass', 'fail']} with one"
    return f"agrees with the reward on {agreed} of {pairs.total()}; it {wrong}"


def tau_airline(data: Path, work: Path) -> None:
    """The file as it is, graded by its own reward. Then the reward is the label for a judge that reads tool calls."""
    solved = {"type": "json_path", "name": "reward", "in": "metadata", "path": "reward", "value": 1}
    folder = blank_suite(work / "tau", data={"fields": TAU_FIELDS, "checks": [solved]}, generate={"model": "stored"})
    shutil.copyfile(data / "gpt-4o-airline.json", folder / "data/cases/gpt-4o-airline.json")
    command(folder, "dvc", "repro")
    grade, tool_calls = detail(folder, "grade"), detail(folder, "generate")["tool_calls"]
    for name in ("pass_hat_k", "pass_at_k"):
        print(f"tau-airline, {name}:", *(f"{chance:.3f}" for chance in grade[name].values()))
    print(f"tau-airline: {grade['cases']} cases, {tool_calls:,} tool calls")
    print(f"tau-airline, the actions check {_agreement_of_actions(folder, solved)}")
    (folder / "src/calls.py").write_text(CALLS_JUDGE)
    (folder / "rubrics/solved.yaml").write_text("criteria: [{name: solved, description: The user's goal was met.}]")
    set_params(folder, judge={"model": "python:src/calls.py:judge", "rubric": "rubrics/solved.yaml"})
    command(folder, "dvc", "repro")
    print(f"tau-airline, a judge of the tool calls {_card_in_words(detail(folder, 'agree'), 'solved')}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--keep", type=Path, help="a new folder in which to leave the suites")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for check in (gsm8k, nq301, hanna, tau_airline, mtbench_pairs):
            check(options.data / check.__name__.replace("_", "-"), options.keep or Path(scratch))


if __name__ == "__main__":
    main()
