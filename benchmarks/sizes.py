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
from statistics import median

import requests

from benchmarks.suites import blank_suite, command, save_as, set_params, write_cases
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
# Each has 10,000 cases. These are the words of each reply, and how many replies come after a tool call.
PAGE_SHAPES = {"page-short": (30, 0), "page-long": (500, 0), "page-conversations": (40, 6)}
# The pages are compressed, so a repeated sentence would flatter them. These words are as unevenly used as real ones.
VARIED = """
import itertools, random

letters = random.Random(0)
WORDS = ["".join(letters.choices("etaoinshrdlucmfwyp", k=letters.randint(2, 8))) for _ in range(5000)]
WEIGHTS = list(itertools.accumulate(1 / rank for rank in range(1, 5001)))

def answer(case, prompt, words, turns):
    chance = random.Random(case["id"] + prompt)
    def text():
        return " ".join(chance.choices(WORDS, cum_weights=WEIGHTS, k=words))
    wrong = "edited" in prompt and case["id"].endswith("007")
    last = ("BAD" if wrong else "Fine") + " answer. " + text()
    messages = []
    for turn in range(turns):
        call = {"id": str(turn), "type": "function", "function": {"name": "look_up", "arguments": '{"order": 7}'}}
        messages.append({"role": "user", "content": text()})
        messages.append({"role": "assistant", "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": str(turn), "content": text()})
        messages.append({"role": "assistant", "content": last if turn == turns - 1 else text()})
    return {"messages": messages} if messages else last
"""
# The pages unpack their cases after they have loaded, and then say how many there are.
WHEN_DRAWN = """window.whenDrawn = new Promise((done) => new MutationObserver(() => {
    if (document.getElementById("count")?.textContent.includes(" of "))
        requestAnimationFrame(() => setTimeout(() => done(performance.now())));
}).observe(document, {childList: true, subtree: true}))"""
SEARCH = """async () => {
    const start = performance.now(), box = document.getElementById("search");
    box.value = "answer 7";
    box.dispatchEvent(new Event("input"));
    await new Promise((done) => setTimeout(done));
    document.body.offsetHeight;
    return performance.now() - start;
}"""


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
    describe_page(f"{shape} page", folder / "gradeline-reports/report.html")


def in_browser(file: Path) -> list[str]:
    """The median of five, each in a new tab, until the first cases are drawn."""
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        return []
    openings, searches = [], []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])
        for _ in range(5):
            with browser.new_page() as page:
                page.add_init_script(WHEN_DRAWN)
                page.wait_for_timeout(500)  # for the tab's own process to finish starting
                page.goto(f"{file.as_uri()}#cases")
                openings.append(page.evaluate("whenDrawn") / 1000)
                searches.append(page.evaluate(SEARCH))
    return [f"opens in {median(openings):.2f} s,", f"searches in {median(searches):.0f} ms"]


def describe_page(title: str, file: Path) -> None:
    print(f"{title}: {file.stat().st_size / 1e6:.1f} MB", *in_browser(file), flush=True)


def saving_a_label(folder: Path) -> str:
    """The median of the last hundred, when one rater labels a thousand texts."""
    argv = ["gradeline", "label", "--rater", "model-labelled", "--count", "1000"]
    seconds = []
    with subprocess.Popen(argv, cwd=folder, stdout=subprocess.PIPE, text=True) as server, requests.Session() as client:
        try:
            url = server.stdout.readline().split()[-1]
            text = client.get(f"{url}text").json()["text"]
            while text:
                change = {"text": text["id"], "criterion": "rubric", "level": 1, "advance": True}
                started = time.monotonic()
                reply = client.post(f"{url}label", json=change)
                seconds.append(time.monotonic() - started)
                reply.raise_for_status()
                text = reply.json()["text"]
        finally:
            server.kill()
    return f"{1000 * median(seconds[:100]):.0f} ms at first, {1000 * median(seconds[-100:]):.0f} ms at 1,000 labels"


def pages(folder: Path, shape: str) -> None:
    """The edit rewords every output, so that the pages have two of each to hold."""
    words, turns = PAGE_SHAPES[shape]
    suite_of(folder, 10_000, words)
    (folder / "src/varied.py").write_text(VARIED)
    set_params(folder, generate={"model": "python:src/varied.py:answer", "options": {"words": words, "turns": turns}})
    command(folder, "dvc", "repro")
    command(folder, "gradeline", "accept")
    save_as(folder, "old")
    (folder / "data/prompts/system.md").write_text("edited")
    command(folder, "dvc", "repro", check=False)
    save_as(folder, "new")
    print(shape, "report:", timed(folder, "gradeline", "report", "--out", "report.html"), flush=True)
    describe_page(f"{shape} its page", folder / "report.html")
    print(shape, "rank:", timed(folder, "gradeline", "rank", "old", "new", "--out", "rank.html"), flush=True)
    describe_page(f"{shape} its page", folder / "rank.html")
    print(shape, "saving a label:", saving_a_label(folder), flush=True)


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
    shapes = [*SHAPES, *PAGE_SHAPES, "targets"]
    parser.add_argument("shapes", nargs="*", default=shapes, help=f"of {', '.join(shapes)}")
    for shape in parser.parse_args().shapes:
        with tempfile.TemporaryDirectory() as folder:
            if shape == "targets":
                target_kinds(Path(folder))
            elif shape in PAGE_SHAPES:
                pages(Path(folder), shape)
            else:
                stages_and_commands(Path(folder), shape)


if __name__ == "__main__":
    main()
