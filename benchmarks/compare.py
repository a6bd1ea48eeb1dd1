#!/usr/bin/env python3
"""Time gradeline beside its peers on one workload, against mock_llm.py.

Each case is one generation, two code checks and one judge call; 80% of the cases pass.
Run install-peers.sh first, and have `gradeline`, `dvc` and their `python` on PATH.
Everything runs in a loopback-only network namespace (needs root): promptfoo tries to
report to its makers even with telemetry off.
"""

import argparse
import contextlib
import json
import os
import re
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from peers.workload import FACT, GEN, JUDGE, MAX_WORDS, RUBRIC, SYSTEM

HERE = Path(__file__).resolve().parent
PEERS = Path(os.environ.get("PEERS", Path(tempfile.gettempdir()) / "eval-peers"))
KINDS = ["good"] * 16 + ["nofact", "long", "bad", "bad"]
PROMPT_ENDINGS = {"system": "", "kind": " Be kind.", "formal": " Be formal."}
SWEPT_MODELS = (GEN, "claude-haiku-5-5")
SET_PARAMS = """
import sys, yaml
params = yaml.safe_load(open("params.yaml"))
params["generate"].update(model=sys.argv[1], prompt="data/prompts/system.md")
params["judge"].update(model=f"anthropic:{sys.argv[2]}")
params["probe"].update(texts=0)
yaml.safe_dump(params, open("params.yaml", "w"))
"""
TARGETS = {
    "answer": "from application import answer\ndef hook(case, prompt):\n    return answer(case['input'])",
    "answer_async": "from application import answer_async\n"
    "async def hook(case, prompt):\n    return await answer_async(case['input'])",
    "answer_turn": "from application import answer_async\n"
    "async def hook(case, prompt):\n    return await answer_async(case['input'][0]['content'])",
}


@dataclass(frozen=True)
class Scenario:
    cases: int
    concurrency: int  # 0 leaves each tool at its default
    mock: str = ""
    second_run: str = ""  # time a second run instead: "same" inputs, or 1% "edited"
    function: str = ""  # the target is this function of peers/application.py, which calls the model through the SDK
    cap: str = "1000"  # in dollars; the peers have none
    turns: int = 1  # with more, each case is a scripted conversation with no judge, for gradeline alone
    is_sweep: bool = False  # three prompts by two models, for gradeline and promptfoo


SCENARIOS = {
    "startup": Scenario(20, 0),
    "overhead": Scenario(1000, 64),
    "replay": Scenario(1000, 64, second_run="same"),
    "edit": Scenario(1000, 64, second_run="edited"),
    "default": Scenario(1000, 0, "--latency-ms 200"),
    "limited": Scenario(1000, 0, "--latency-ms 200 --latency-sigma 0.5 --max-rps 50"),
    "ten-at-once": Scenario(1000, 0, "--latency-ms 200 --max-concurrency 10"),
    "varied": Scenario(1000, 0, "--latency-ms 2000 --latency-sigma 0.7"),
    "default-capped": Scenario(1000, 0, "--latency-ms 200", cap=""),
    "varied-capped": Scenario(1000, 0, "--latency-ms 2000 --latency-sigma 0.7", cap=""),
    "scale": Scenario(10_000, 64),
    "own-async": Scenario(1000, 0, "--latency-ms 200", function="answer_async"),
    "own-sync": Scenario(500, 0, "--latency-ms 1000", function="answer"),
    "sweep": Scenario(200, 0, "--latency-ms 200", is_sweep=True),
    "sweep-again": Scenario(200, 0, "--latency-ms 200", second_run="same", is_sweep=True),
    "conversations": Scenario(200, 0, "--latency-ms 200", turns=10),
    "own-conversations": Scenario(200, 0, "--latency-ms 200", function="answer_turn", turns=10),
}


def write_cases(tool: str, folder: Path, scenario: Scenario, edited: bool) -> None:
    rows = []
    for i in range(scenario.cases):
        edit = ".v2" if edited and i % 100 == 0 else ""
        text = f"[case:{i}{edit}:{KINDS[i % 20]}] Can I return the laptop from order {i} after six weeks?"
        checks = [{"type": "contains", "value": FACT}, {"type": "max_words", "value": MAX_WORDS}]
        shapes: dict[str, dict[str, Any]] = {
            "promptfoo": {"description": f"c{i}", "vars": {"input": text}},
            "pydantic": {"name": f"c{i}", "inputs": text},
            "inspect": {"id": f"c{i}", "input": text, "target": RUBRIC},
        }
        ours: dict[str, Any] = {"id": f"c{i}", "input": text, "checks": checks}
        if scenario.turns > 1:
            ours["user"] = [f"And after {weeks} weeks?" for weeks in range(1, scenario.turns)]
            checks.append({"type": "not_contains", "value": "on its way back"})  # what the judge would fail
        else:
            ours["rubric"] = RUBRIC
        rows.append(shapes.get(tool, ours))
    if tool == "pydantic":
        (folder / "cases.json").write_text(json.dumps({"name": "returns", "cases": rows}))
    else:
        place = folder / "data/cases" if tool == "gradeline" else folder
        (place / "cases.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))


def set_up(tool: str, folder: Path, function: str) -> None:
    if tool != "gradeline":
        shutil.copytree(HERE / "peers", folder, copy_function=shutil.copyfile)
        folder.chmod(0o755)
        return
    subprocess.run(["gradeline", "init", folder, "--example", "blank"], check=True, capture_output=True)
    (folder / "data/prompts/system.md").write_text(SYSTEM)
    for name in ("application.py", "workload.py"):
        shutil.copyfile(HERE / "peers" / name, folder / "src" / name)
    (folder / "src/target.py").write_text(TARGETS.get(function, ""))
    target = "python:src/target.py:hook" if function else f"anthropic:{GEN}"
    subprocess.run(["python", "-c", SET_PARAMS, target, JUDGE], cwd=folder, check=True)


def set_up_sweep(tool: str, folder: Path) -> None:
    if tool == "gradeline":
        for name, ending in PROMPT_ENDINGS.items():
            (folder / f"data/prompts/{name}.md").write_text(SYSTEM + ending)
        for step in ("config user.name Benchmark", "config user.email b@example.invalid", "add -A", "commit -qm Start"):
            subprocess.run(["git", *step.split()], cwd=folder, check=True)
        return
    config = yaml.safe_load((folder / "promptfoo.yaml").read_text())
    (prompt,), (provider,) = config["prompts"], config["providers"]
    config["prompts"] = [prompt.replace(SYSTEM, SYSTEM + ending) for ending in PROMPT_ENDINGS.values()]
    config["providers"] = [provider | {"id": f"anthropic:messages:{name}", "label": name} for name in SWEPT_MODELS]
    (folder / "promptfoo.yaml").write_text(yaml.safe_dump(config))


def command(tool: str, scenario: Scenario) -> list[str]:
    if scenario.is_sweep and tool == "gradeline":
        prompts = ",".join(f"data/prompts/{name}.md" for name in PROMPT_ENDINGS)
        models = ",".join(f"anthropic:{name}" for name in SWEPT_MODELS)
        return ["gradeline", "sweep", f"generate.prompt={prompts}", f"generate.model={models}"]
    concurrency = scenario.concurrency
    python = f"{PEERS}/{tool}/bin/python"
    return {
        # --force runs every stage, so that "replay" times the cache and not DVC's skipping.
        "gradeline": ["dvc", "repro", "--force"],
        "script": [python, "run_script.py", "cases.jsonl", str(concurrency)],
        "pydantic": [python, "run_pydantic.py", "cases.json", str(concurrency), scenario.function],
        "inspect": [
            *f"{PEERS}/inspect/bin/inspect eval inspect_task.py --model anthropic/{GEN} --display plain".split(),
            *f"-T cases=cases.jsonl -T concurrency={concurrency}".split(),
        ],
        "promptfoo": [
            f"{PEERS}/node/bin/node",
            f"{PEERS}/promptfoo/node_modules/promptfoo/dist/src/entrypoint.js",
            *f"eval -c promptfoo.yaml -t cases.jsonl -j {concurrency or 4}".split(),
        ],
    }[tool]


def environment(home: Path, url: str, scenario: Scenario) -> dict[str, str]:
    off = ("TELEMETRY", "UPDATE", "REMOTE_GENERATION", "SHARING")
    return {
        "PATH": os.environ["PATH"],
        "HOME": str(home),
        "LANG": "C.UTF-8",
        "ANTHROPIC_API_KEY": "dummy",
        "ANTHROPIC_BASE_URL": url,
        "DVC_NO_ANALYTICS": "1",
        "GRADELINE_MAX_USD": scenario.cap,
        "INSPECT_EVAL_CTL_SERVER": "false",
        **{f"PROMPTFOO_DISABLE_{feature}": "1" for feature in off},
        **({"GRADELINE_CONCURRENCY": str(scenario.concurrency)} if scenario.concurrency else {}),
    }


def ask(url: str, post: bool = False) -> Any:
    with urllib.request.urlopen(url, data=b"" if post else None) as reply:
        return json.load(reply)


@contextlib.contextmanager
def mock(flags: str = "") -> Iterator[str]:
    with socket.socket() as spare:
        spare.bind(("127.0.0.1", 0))
        port = spare.getsockname()[1]
    server = subprocess.Popen([PEERS / "mock/bin/python", HERE / "mock_llm.py", "--port", str(port), *flags.split()])
    url = f"http://127.0.0.1:{port}"
    try:
        for _ in range(200):
            with contextlib.suppress(OSError):
                ask(f"{url}/stats")
                break
            time.sleep(0.05)
        yield url
    finally:
        server.terminate()
        server.wait()


def pass_rates(folder: Path, log: Path, scenario: Scenario) -> set[float]:
    if scenario.is_sweep:
        return {float(percent) / 100 for percent in re.findall(r"\| ([\d.]+)% \(", log.read_text())}
    return {json.loads((folder / "metrics/grade.json").read_text())["pass_rate"]}


def measure(tool: str, scenario: Scenario) -> dict[str, float]:
    flags = f"{scenario.mock} --sign-answers" if scenario.is_sweep else scenario.mock
    with tempfile.TemporaryDirectory() as home, mock(flags) as url:
        folder, log = Path(home, "work"), Path(home, "log")
        env = environment(Path(home), url, scenario)
        if tool == "promptfoo":  # its one remaining report goes to the mock, which refuses it
            env |= {"HTTPS_PROXY": url, "NO_PROXY": "127.0.0.1"}
        set_up(tool, folder, scenario.function)
        if scenario.is_sweep:
            set_up_sweep(tool, folder)
        for run in range(2 if scenario.second_run else 1):
            write_cases(tool, folder, scenario, edited=run == 1 and scenario.second_run == "edited")
            ask(f"{url}/reset", post=True)
            with log.open("w") as out:
                start = time.monotonic()
                argv = command(tool, scenario)
                child = subprocess.Popen(argv, cwd=folder, env=env, stdin=subprocess.DEVNULL, stdout=out, stderr=out)
                _, status, usage = os.wait4(child.pid, 0)
                wall = time.monotonic() - start
        if os.waitstatus_to_exitcode(status) not in (0, 100):  # promptfoo exits 100 when a case fails
            sys.exit(f"{tool} failed:\n{log.read_text()[-2000:]}")
        if tool == "gradeline" and (rates := pass_rates(folder, log, scenario)) != {0.8}:
            sys.exit(f"gradeline's pass rates are {rates}, not 0.8")
        stats = ask(f"{url}/stats")
        return {
            "wall_s": wall,
            "cpu_s": usage.ru_utime + usage.ru_stime,
            "rss_mb": usage.ru_maxrss / 1024,
            "calls": stats["billed"],
            "peak_in_flight": stats["peak_in_flight"],
            "refused": stats["requests"] - stats["billed"],
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="+", choices=SCENARIOS)
    parser.add_argument("--tools", default="gradeline,promptfoo,script", help="also: pydantic, inspect")
    parser.add_argument("--runs", type=int, default=1, help="runs of each tool, in turn; medians are printed")
    options = parser.parse_args()
    if not os.environ.get("BENCH_ISOLATED"):
        os.environ["BENCH_ISOLATED"] = "1"
        isolate = ["unshare", "-n", "sh", "-c", 'ip link set lo up && exec "$@"', "-"]
        os.execvp("unshare", [*isolate, sys.executable, *sys.argv])
    tools = options.tools.split(",")
    for name in options.scenarios:
        rounds = [{tool: measure(tool, SCENARIOS[name]) for tool in tools} for _ in range(options.runs)]
        for tool in tools:
            figures = {key: round(statistics.median(r[tool][key] for r in rounds), 1) for key in rounds[0][tool]}
            ratio = statistics.median(r[tool]["wall_s"] / r[tools[0]]["wall_s"] for r in rounds)
            print(json.dumps({"scenario": name, "tool": tool, **figures, "wall_vs_first": round(ratio, 2)}), flush=True)


if __name__ == "__main__":
    main()
