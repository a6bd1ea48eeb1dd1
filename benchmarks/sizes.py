"""Every stage and command at several sizes, and each kind of target: `python -m benchmarks.sizes`.

Each suite has a baseline, labels and probes, and its last step is a prompt edit that breaks a few cases.
"""

import argparse
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from benchmarks.suites import blank_suite, command, set_params, write_cases
from tests.server import Http, Server, normal

HOOKS = """
def answer(case, prompt, words):
    wrong = "edited" in prompt and case["id"].endswith("007")
    return ("BAD" if wrong else "Fine") + f" answer {case['id']}." + " Some more words follow here." * (words // 5)

def judge(case, output, rubric):
    return {"scores": {"rubric": {"evidence": output[:12], "reason": "Read.", "level": int("BAD" not in output)}}}
"""
STAGES = ("prepare", "generate", "grade", "agree", "probe", "compare", "tripwire")
COMMANDS = ("--help", "verify", "plan", "diff", "report", "export", "try c1")
SHAPES = {
    "20": (20, 30),
    "1000": (1000, 30),
    "10000": (10_000, 30),
    "30000": (30_000, 30),
    "100000": (100_000, 30),
    "long": (200, 36_000),
}


def timed(folder: Path, *argv: str) -> str:
    started = time.monotonic()
    child = subprocess.Popen(argv, cwd=folder, stdout=subprocess.DEVNULL, stdin=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status and argv[-1] not in ("tripwire", "verify"):
        raise SystemExit(f"{argv} failed")
    return f"{time.monotonic() - started:.2f} s, {usage.ru_maxrss / 1024:.0f} MB"


def suite_of(folder: Path, count: int, words: int) -> Path:
    target = {"model": "python:src/hooks.py:answer", "options": {"words": words}}
    blank_suite(folder, generate=target, judge={"model": "python:src/hooks.py:judge"})
    (folder / "src/hooks.py").write_text(HOOKS)
    tested = {"checks": [{"type": "contains", "value": "answer"}], "rubric": "Is right."}
    write_cases(
        folder, ({"id": f"c{n}", "input": f"Question {n}?", "tags": [f"t{n % 10}"], **tested} for n in range(count))
    )
    labels = "".join(f"c{n},rubric,{n % 2},{'Fine' if n % 3 else 'BAD'} text\n" for n in range(min(count, 200)))
    (folder / "data/labels/made.csv").write_text(f"id,criterion,level,output\n{labels}")
    return folder


def stages_and_commands(folder: Path, shape: str) -> None:
    suite_of(folder, *SHAPES[shape])
    command(folder, "dvc", "repro")
    print(shape, "accept:", timed(folder, "gradeline", "accept"), flush=True)
    command(folder, "git", "add", "-A")
    command(folder, "git", "-c", "user.name=Benchmark", "-c", "user.email=none@example.invalid", "commit", "-qm", "Run")
    (folder / "data/prompts/system.md").write_text("edited")
    for stage in STAGES:
        print(shape, f"{stage}:", timed(folder, "python", "src/run.py", stage), flush=True)
    for words in COMMANDS:
        print(shape, f"{words}:", timed(folder, "gradeline", *words.split()), flush=True)
    page = folder / "gradeline-reports/report.html"
    print(shape, f"page: {page.stat().st_size / 1e6:.1f} MB", *in_browser(page), flush=True)


def in_browser(file: Path) -> list[str]:
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        return []
    search = """() => { const start = performance.now(), box = document.getElementById("search");
        box.value = "answer 7"; box.dispatchEvent(new Event("input")); document.body.offsetHeight;
        return performance.now() - start }"""
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=["--disable-background-networking"]).new_page()
        started = time.monotonic()
        page.goto(f"{file.as_uri()}#cases")
        return [f"opens in {time.monotonic() - started:.2f} s,", f"searches in {page.evaluate(search):.0f} ms"]


def target_kinds(folder: Path) -> None:
    server = Server()
    server.respond = lambda asked: normal(asked) if "messages" in asked.body else Http(200, {"text": "ok"})
    os.environ.update(server.environment, GRADELINE_MAX_USD="1000")
    suite_of(folder, 1000, 30)
    command(folder, "python", "src/run.py", "prepare")
    for model in ("anthropic:claude-sonnet-5-6", "openai:m", "ollama:m", f"{server.url}/ask", "command:echo 1"):
        set_params(folder, generate={"model": model, "options": {}})
        print("1000 calls to", model.partition(":")[0], timed(folder, "python", "src/run.py", "generate"), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", default=[*SHAPES, "targets"], help=f"of {', '.join(SHAPES)}, targets")
    for shape in parser.parse_args().shapes:
        with tempfile.TemporaryDirectory() as folder:
            if shape == "targets":
                target_kinds(Path(folder))
            else:
                stages_and_commands(Path(folder), shape)


if __name__ == "__main__":
    main()
