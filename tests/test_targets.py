import json
import os
import signal
import time

import pytest

from gradeline.common.errors import GradelineError
from repo import case, generate_and_grade
from server import Http, wait_for

MOODY = """
import os, sys, time
def hook(case, prompt):
    print("noise")
    match case["id"]:
        case "raises": raise RuntimeError("no luck")
        case "exits": sys.exit(2)
        case "dies": os.kill(os.getpid(), 9)
        case "spins":
            while True: pass
        case "nothing": return None
    return 0
"""


def texts():
    return [output.text for output in generate_and_grade()[0]]


def test_a_crash_or_time_out_is_that_cases_error(repo, monkeypatch):
    monkeypatch.setenv("GRADELINE_TIMEOUT", "1")
    repo.hook("generate", MOODY)
    names = ("raises", "exits", "dies", "spins", "nothing", "zero")
    repo.cases(*(case(name, checks=[{"type": "equals", "value": 0}]) for name in names))
    *erred, last = generate_and_grade()[1]
    causes = ("no luck (generate_hook.py:6)", "SystemExit", "crashed", "timed out", "empty")
    for cause, grade in zip(causes, erred, strict=True):
        assert cause in grade.error
    assert last.status == "pass"


def test_a_crash_is_tried_again_by_the_next_run(repo, monkeypatch):
    repo.hook("generate", "import os\ndef hook(case, prompt):\n    return os.environ['SHOP']")
    repo.cases(case("a"))
    assert "KeyError: 'SHOP'" in repo.repro(ok=False)
    monkeypatch.setenv("SHOP", "open")
    repo.repro()
    assert repo.statuses() == {"a": "pass"}


def test_a_hook_that_cannot_load_stops_the_stage(repo):
    repo.hook("generate", "import not_installed")
    repo.cases(case("a"))
    with pytest.raises(GradelineError, match=r"Cannot load src/generate_hook.py:hook: .*not_installed"):
        generate_and_grade()


def test_an_async_hook_gets_its_case_prompt_and_options(repo):
    source = (
        "async def hook(case, prompt, top_k):\n    return {'text': f\"{case['vars']} {prompt} {top_k}\", 'turns': 2}"
    )
    repo.hook("generate", source, options={"top_k": 3})
    repo.write("data/prompts/system.md", "In {{ city }}")
    repo.cases(case("a", vars={"city": "Oslo"}))
    (output,) = generate_and_grade()[0]
    assert output.text == "{'city': 'Oslo'} In Oslo 3"
    assert output.turns == 2
    assert output.cost_usd is None


def test_a_time_budget_uses_the_time_of_the_original_call(repo):
    repo.hook("generate", "import time\ndef hook(case, prompt):\n    time.sleep(0.3)\n    return 'ok'")
    repo.cases(case("a", checks=[{"type": "max_ms", "value": 100}]))
    first = generate_and_grade()
    assert first[1][0].status == "fail"
    assert generate_and_grade() == first


@pytest.mark.parametrize(
    ("importing", "file"),
    [
        ("from helper import WORD", "src/helper.py"),
        ("from app.outer import WORD", "app/inner.py"),
        ("import sys; sys.path.insert(0, 'libs/deep'); from far import WORD", "libs/deep/far.py"),
        ("import importlib; WORD = importlib.import_module('plug' + 'in').WORD", "src/plugin.py"),
    ],
)
def test_a_change_to_imported_code_is_never_replayed(repo, importing, file):
    repo.write("app/outer.py", "from .inner import WORD")
    repo.hook("generate", f"{importing}\ndef hook(case, prompt):\n    return WORD")
    repo.cases(case("a"))
    for word in ("one", "two"):
        repo.write(file, f"WORD = '{word}'")
        os.utime(file, (0, 0))  # the same size and time, which would fool Python's own cache
        assert texts() == [word]


def test_dvc_reruns_for_code_that_a_check_imports_and_for_watched_files(repo):
    repo.write("index.txt", "one")
    repo.hook("generate", "def hook(case, prompt):\n    return open('index.txt').read()", watch=["index.txt"])
    repo.write("src/wanted.py", "WORD = 'one'")
    repo.write("src/mine.py", "import wanted\ndef check(case, output):\n    return output['text'] == wanted.WORD")
    repo.cases(case("a", checks=[{"type": "python", "value": "src/mine.py:check"}]))
    repo.repro()
    repo.write("src/wanted.py", "WORD = 'two'")
    assert "src/wanted.py changed since grade ran" in repo.run("gradeline", "verify", ok=False)
    assert "'generate' didn't change" in repo.repro()
    assert repo.statuses() == {"a": "fail"}
    repo.write("index.txt", "two")
    repo.repro()
    assert repo.statuses() == {"a": "pass"}


def test_a_command_takes_and_gives_json_with_no_shell_between(repo):
    script = "import json, sys\nc = json.load(sys.stdin)['case']\nassert c['id'] == 'a', 'not a'\n"
    repo.write("my agent.py", script + "print(json.dumps({'text': c['input'], 'actions': ['look']}))")
    repo.params(generate={"model": "command:python 'my agent.py'"})
    repo.cases(case("a", "$(exit 1); `x`", checks=[{"type": "action", "value": "look"}]), case("b"))
    outputs, (good, bad) = generate_and_grade()
    assert outputs[0].text == "$(exit 1); `x`"
    assert good.status == "pass"
    assert "AssertionError: not a" in bad.error
    repo.replace("my agent.py", "c['input']", "'new'")
    assert texts()[0] == "new"


@pytest.fixture
def endpoint(repo, server, monkeypatch):
    monkeypatch.setenv("SHOP_AUTH", "hunter2-hunter2-hunter2")
    request = {"q": "Ask: {{ input }}", "history": "{{ messages }}"}
    options = {"request": request, "answer": "data.0.reply", "headers": {"X-Key": "{{ env.SHOP_AUTH }}"}}
    repo.params(generate={"model": f"{server.url}/ask", "options": options})
    server.respond = lambda asked: Http(200, {"data": [{"reply": f"{asked.body['q']} {asked.headers['x-key']}"}]})
    return repo


def test_an_endpoint_gets_a_filled_request_and_its_secret_stays_out_of_files(endpoint, server):
    text = 'say "hi" {{ env.SHOP_AUTH }}'
    endpoint.cases(case("a", text))
    endpoint.repro()
    (asked,) = server.asked
    assert asked.body == {"q": f"Ask: {text}", "history": [{"role": "user", "content": text}]}
    assert asked.headers["x-key"] == "hunter2-hunter2-hunter2"
    assert endpoint.rows("outputs")[0]["text"] == f"Ask: {text} [secret]"
    assert endpoint.rows("outputs")[0]["leaked"] == ["SHOP_AUTH"]
    assert "all made today" in endpoint.repro("--force")


@pytest.mark.parametrize("answer", [Http(500, "oops"), Http(200, {"data": []}), Http(200, "<html>"), None])
def test_an_endpoints_failure_on_one_input_is_that_cases_error(endpoint, server, monkeypatch, quick_retries, answer):
    monkeypatch.setenv("GRADELINE_TIMEOUT", "1")
    fine = Http(200, {"data": [{"reply": "ok"}]})
    server.respond = lambda asked: fine if "fine" in asked.body["q"] else answer or time.sleep(2)
    endpoint.cases(case("fine"), case("other"))
    assert [grade.status for grade in generate_and_grade()[1]] == ["pass", "error"]


def test_a_dask_cluster_runs_the_target_though_a_worker_is_killed(repo, tmp_path, monkeypatch):
    from distributed import LocalCluster

    started = tmp_path / "started"
    repo.write("src/helper.py", "WORD = 'shipped'")
    source = f"""import os, time, helper, psutil
def hook(case, prompt):
    with open({str(started)!r}, "a") as file:
        print(psutil.Process(os.getppid()).ppid(), file=file)  # past the process that it was forked from
    time.sleep(0.2)
    return f"{{helper.WORD}} {{os.getcwd()}}"
"""
    repo.hook("generate", source, concurrency=None)
    repo.cases(*(case(str(n)) for n in range(12)))
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        monkeypatch.setenv("GRADELINE_DASK", cluster.scheduler_address)
        with repo.start("dvc", "repro") as run:
            wait_for(lambda: started.exists() and len(started.read_text().split()) >= 3)
            victim = int(started.read_text().split()[-1])
            assert victim in {worker.pid for worker in cluster.workers.values()}
            os.kill(victim, signal.SIGKILL)
            printed = run.communicate()[0]
    assert run.returncode == 0, printed
    assert repo.detail("grade")["passed"] == 12, printed
    assert all(row["text"].startswith("shipped") and str(repo.path) not in row["text"] for row in repo.rows("outputs"))


@pytest.mark.parametrize(
    "source",
    [
        "import pydantic\nclass Answer(pydantic.BaseModel):\n    text: str\n    cost_usd: float\n"
        "def hook(case, prompt):\n    return Answer(text='Hello there', cost_usd=0.5)",
        "import dataclasses\n@dataclasses.dataclass\nclass Answer:\n    text: str\n    cost_usd: float\n"
        "def hook(case, prompt):\n    return Answer('Hello there', 0.5)",
        "def hook(case, prompt):\n    yield from ['Hello', None, ' there']",
        "async def hook(case, prompt):\n    yield 'Hello'\n    yield ' there'",
        "async def pieces():\n    yield 'Hello there'\ndef hook(case, prompt):\n    return pieces()",
    ],
    ids=["pydantic", "dataclass", "generator", "async generator", "returns one"],
)
def test_what_real_code_returns_is_read(repo, source):
    repo.hook("generate", source)
    repo.cases(case("a"))
    (output,), _ = generate_and_grade()
    assert output.text == "Hello there"
    assert output.cost_usd == (0.5 if "cost_usd" in source else None)


def test_the_cost_that_own_code_reports_counts_against_the_cap(repo, monkeypatch):
    monkeypatch.setenv("GRADELINE_MAX_USD", "1")
    repo.hook("generate", "def hook(case, prompt):\n    return {'text': 'ok', 'cost_usd': 0.4}")
    repo.cases(*(case(str(n)) for n in range(5)))
    with pytest.raises(GradelineError, match=r"\$0.80 of GRADELINE_MAX_USD=1 is spent"):
        generate_and_grade()


@pytest.mark.parametrize("depth", [60, 900, 5000])
@pytest.mark.parametrize("kind", ["python", "command", "http"])
def test_an_answer_that_is_nested_too_deeply_is_that_cases_error(repo, server, kind, depth):
    nested = "[" * depth + "]" * depth
    repo.write("nested.json", nested)
    server.respond = lambda _: Http(200, nested, {"content-type": "application/json"})
    repo.hook("generate", f"def hook(case, prompt):\n    x = []\n    for _ in range({depth}): x = [x]\n    return x")
    if kind != "python":
        repo.params(generate={"model": "command:cat nested.json" if kind == "command" else f"{server.url}/ask"})
    repo.cases(case("a"))
    assert generate_and_grade()[1][0].status == "error"


def events(*data):
    return "".join(f"data: {each}\n\n" for each in data)


def delta(text):
    return json.dumps({"choices": [{"delta": {"content": text}}]})


@pytest.mark.parametrize(
    ("content_type", "body", "answer", "text"),
    [
        ("text/plain", "Café 1.50", "$", "Café 1.50"),
        ("text/html; charset=utf-8", "1.50", "$", "1.50"),
        ("text/plain", '{"reply": "Hi"}', "reply", "Hi"),
        ("text/event-stream", ": ping\n\n" + events("It is", " 1.50", "[DONE]"), "$", "It is 1.50"),
        (
            "text/event-stream",
            events(delta(None), delta("Hel"), delta("lo"), "{}", "[DONE]"),
            "choices.0.delta.content",
            "Hello",
        ),
        ("text/event-stream", events('{"text": "Hel"}', '{"text": "lo"}', '{"context": ["a"]}'), "$", "Hello"),
        ("text/event-stream", events(delta("Hel"), '{"error": "overloaded"}'), "choices.0.delta.content", None),
        ("text/event-stream", events("Hel") + "event: error\ndata: oops\n\n", "$", None),
        ("text/event-stream", events(delta("Hel")), "$", None),
        ("text/event-stream", "", "$", None),
        ("text/html", "<!DOCTYPE html><p>Log in", "$", None),
        ("application/json", '{"text": "cut', "$", None),
    ],
)
def test_an_endpoint_may_answer_in_plain_text_or_events(repo, server, quick_retries, content_type, body, answer, text):
    server.respond = lambda _: Http(200, body, {"content-type": content_type})
    repo.params(generate={"model": f"{server.url}/ask", "options": {"answer": answer}})
    repo.cases(case("a"))
    (output,), _ = generate_and_grade()
    assert (None if output.error else output.text) == text


def test_an_endpoint_that_keeps_history_gets_a_fresh_session_for_each_try(repo, server, quick_retries):
    def respond(asked):
        is_new = sum(earlier.body == asked.body for earlier in server.asked) == 1
        return Http(500, "oops") if len(server.asked) == 1 else Http(200, {"text": "ok" if is_new else "BAD"})

    server.respond = respond
    request = {"question": "{{ input }}", "session": "{{ session }}"}
    repo.params(generate={"model": f"{server.url}/ask", "options": {"request": request}})
    repo.cases(case("a"), case("b"))
    assert "Its samples pass 100.0% (6/6" in repo.accept()
    assert repo.detail("grade")["passed"] == 2
    assert "Calls: 0 new" in repo.repro("--force")
