import itertools
import os
import random
import shutil
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from gradeline.calls import health
from gradeline.calls.cache import Cache, cache_path
from gradeline.common.errors import GradelineError
from gradeline.project.project import Project
from repo import Repo, case, generate_and_grade
from server import DROP, Http, Say, normal, refusal, wait_for
from test_providers import MODELS


def judged_cases(count):
    return [case(str(n), f"{n} BAD" if n % 5 == 0 else None, rubric="Is good.") for n in range(count)]


@pytest.mark.parametrize("model", MODELS)
def test_a_fifth_of_calls_failing_still_ends_in_the_true_pass_rate(repo, server, monkeypatch, quick_retries, model):
    monkeypatch.setenv("GRADELINE_TIMEOUT", "1")
    faults = [refusal(429, "slow", retry_after_ms=5), refusal(500, "oops"), refusal(529, "busy"), DROP]
    faults += [Http(200, "<html>A proxy</html>"), Http(200, '{"cut'), Http(200, {}), "hang", "nonsense"]

    def respond(asked):
        chance = random.Random(f"{asked.user}{asked.attempt}")
        fault = chance.choice(faults) if chance.random() < 0.2 else None
        if fault == "hang":
            time.sleep(1.5)
            return DROP
        if fault == "nonsense":
            return Say("No idea.") if asked.schema else DROP
        return fault or normal(asked)

    server.respond = respond
    repo.params(generate={"model": model}, judge={"model": model})
    repo.cases(*judged_cases(50))
    statuses = [grade.status for grade in generate_and_grade()[1]]
    assert statuses.count("pass") == 40
    assert statuses.count("fail") == 10
    assert len(server.asked) > 110


def test_retry_after_is_obeyed(repo, server):
    times = []

    def respond(asked):
        times.append(time.monotonic())
        return refusal(429, "slow", retry_after=1) if asked.attempt <= 2 else normal(asked)

    server.respond = respond
    repo.cases(case("a"))
    assert generate_and_grade()[1][0].status == "pass"
    assert len(times) == 3
    assert min(later - earlier for earlier, later in itertools.pairwise(times)) >= 1


def test_a_server_that_only_fails_is_not_tried_for_every_case(repo, server, monkeypatch):
    monkeypatch.setattr(health, "OUTAGE_SECONDS", 0.5)
    server.respond = lambda _: refusal(500, "oops")
    repo.params(generate={"model": "openai:m"})
    repo.cases(*(case(str(n)) for n in range(500)))
    with pytest.raises(GradelineError, match=r"keeps failing \(HTTP 500: oops"):
        generate_and_grade()
    assert len(server.asked) < 100


def test_an_outage_fails_the_stage_and_drops_no_case(repo, server, quick_retries):
    server.respond = lambda asked: normal(asked) if len(server.billed) < 3 else refusal(429, "slow")
    repo.params(generate={"model": "ollama:m"})
    repo.cases(*(case(str(n)) for n in range(5)))
    with pytest.raises(GradelineError, match="the same command finishes the job"):
        generate_and_grade()
    server.respond = normal
    assert len(generate_and_grade()[1]) == 5
    assert len(server.billed) == 5


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT], ids=["kill", "ctrl-c twice"])
@pytest.mark.parametrize("paid_before", [10, 30], ids=["in generate", "in grade"])
def test_a_killed_run_pays_again_only_for_calls_in_flight(repo, server, monkeypatch, how, paid_before):
    monkeypatch.setenv("GRADELINE_CONCURRENCY", "2")
    released, arrivals = threading.Event(), iter(range(1000))

    def respond(asked):
        if next(arrivals) >= paid_before and not released.is_set():
            released.wait(60)
            return DROP
        return normal(asked)

    server.respond = respond
    repo.params(generate={"model": "openai:m"}, judge={"model": "openai:j"})
    repo.cases(*judged_cases(20))
    with repo.start("dvc", "repro") as run:
        wait_for(lambda: len(server.asked) == paid_before + 2)
        os.killpg(run.pid, how)
        if how == signal.SIGINT:
            assert any("Press Ctrl-C again" in line for line in run.stdout)
            os.killpg(run.pid, how)
        assert "Traceback" not in run.communicate()[0]
    released.set()
    repo.repro()
    assert len(server.billed) == 40
    assert repo.detail("grade")["pass_rate"] == 0.8


def test_a_full_disk_loses_no_committed_or_paid_result(repo, server, monkeypatch):
    monkeypatch.setenv("GRADELINE_CONCURRENCY", "1")
    server.respond = lambda asked: Say(asked.user + "x" * 20_000)
    repo.params(generate={"model": "openai:m"})
    repo.cases(case("first"))
    repo.repro()
    committed = repo.read("data/run/outputs.jsonl")
    repo.cases(*(case(str(n)) for n in range(40)))
    repo.stage("prepare")
    # A limit on file size makes writes fail as a full disk does.
    printed = repo.run("bash", "-c", "ulimit -f 300; python src/run.py generate", ok=False)
    assert "Free some space" in printed
    assert repo.read("data/run/outputs.jsonl") == committed
    repo.repro()
    assert len(server.billed) == 1 + 40 + 1  # the one that was in flight


def test_two_runs_write_to_one_store_at_once(repo, server, tmp_path, monkeypatch):
    monkeypatch.setenv("DVC_ROOT", str(repo.path))  # as in a queued experiment
    repo.params(generate={"model": "openai:m"})
    repo.cases(*(case(str(n)) for n in range(300)))
    copies = [Repo(shutil.copytree(repo.path, tmp_path / str(seed))) for seed in (1, 2)]
    for seed, copy in enumerate(copies, 1):
        copy.params(generate={"seed": seed})
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda copy: copy.stage("prepare", "generate"), copies))
    for seed in (1, 2):
        repo.params(generate={"seed": seed})
        generate_and_grade()
    assert len(server.billed) == 600


def test_concurrency_climbs_on_a_server_that_keeps_up(repo, server):
    server.respond = lambda asked: time.sleep(0.2) or normal(asked)
    repo.params(generate={"model": "openai:m"})
    repo.cases(*(case(str(n)) for n in range(200)))
    generate_and_grade()
    assert server.most_in_flight > 16


def test_a_one_at_a_time_ollama_is_not_flooded(repo, server):
    turn = threading.Lock()

    def respond(asked):
        with turn:
            time.sleep(0.05)
        return normal(asked)

    server.respond = respond
    repo.params(generate={"model": "ollama:m"})
    repo.cases(*(case(str(n)) for n in range(30)))
    generate_and_grade()
    assert server.most_in_flight <= 8


def test_the_first_ctrl_c_waits_for_the_calls_in_flight(repo, server, monkeypatch):
    monkeypatch.setenv("GRADELINE_CONCURRENCY", "10")
    released = threading.Event()
    server.respond = lambda asked: released.wait(60) and normal(asked)
    repo.params(generate={"model": "openai:m"})
    repo.cases(*(case(str(n)) for n in range(30)))
    with repo.start("dvc", "repro") as run:
        wait_for(lambda: len(server.asked) == 10)
        os.killpg(run.pid, signal.SIGINT)
        assert any("Waiting for the calls in flight (10)" in line for line in run.stdout)
        released.set()
        assert "Stopped. What was paid for is kept" in run.communicate()[0]
    assert len(server.asked) == 10
    repo.repro()
    assert len(server.asked) == 30


OWN_FAULTS = {
    "500": refusal(500, "oops"),
    "504": Http(504, "<html>Gateway Time-out</html>"),
    "a firewall's 403": Http(403, "<html>Blocked</html>"),
    "moderation": Http(403, {"error": {"code": 403, "message": "Your input was flagged", "metadata": {}}}),
    "more than a minute's tokens": refusal(429, "Request too large for this model on tokens per min"),
    "a broken connection": DROP,
}


@pytest.mark.parametrize("fault", OWN_FAULTS)
@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("position", [0, 9], ids=["first", "last"])
def test_a_case_that_always_fails_is_that_cases_error_in_every_run(repo, server, quick_retries, model, fault, position):
    server.respond = lambda asked: OWN_FAULTS[fault] if asked.user == f"question {position}" else normal(asked)
    repo.params(generate={"model": model})
    repo.cases(*(case(str(n)) for n in range(10)))
    for _ in range(2):
        grades = generate_and_grade()[1]
        assert [grade.id for grade in grades if grade.status != "pass"] == [str(position)]
        assert grades[position].status == "error"
    assert len(server.billed) == 9
    assert len(server.asked) <= 9 + 10


def test_a_case_that_always_fails_blocks_no_clone_and_no_gate(repo, server, tmp_path):
    repo.params(generate={"model": "openai:m"})
    repo.cases(*(case(str(n)) for n in range(30)))
    repo.accept()
    server.respond = lambda asked: refusal(500, "oops", retry_after=0) if asked.user == "question 3" else normal(asked)
    repo.params(generate={"seed": 1})
    assert "## gradeline: TRIPPED" in repo.repro(ok=False)
    repo.commit()
    assert "## gradeline: TRIPPED" in repo.clone(tmp_path / "clone").repro(ok=False)
    assert repo.statuses()["3"] == "error"


def test_a_lone_call_that_keeps_failing_is_named(repo, server, quick_retries):
    server.respond = lambda _: refusal(500, "oops")
    repo.cases(case("the-only-one"))
    with pytest.raises(GradelineError, match=r"keeps failing .* on case the-only-one"):
        generate_and_grade()


def test_a_server_that_goes_down_for_good_makes_no_errors_of_the_rest(repo, server, quick_retries):
    server.respond = lambda asked: normal(asked) if len(server.billed) < 20 else refusal(500, "oops")
    repo.params(generate={"model": "openai:m", "concurrency": 1})
    repo.cases(*(case(str(n)) for n in range(25)))
    with pytest.raises(GradelineError, match="keeps failing"):
        generate_and_grade()


def test_a_reply_that_ollama_breaks_off_is_its_cases_error(repo, server):
    looping = Http(200, {"model": "m", "message": {"role": "assistant", "content": "a a a"}, "done": False})
    server.respond = lambda asked: looping if "b" in asked.user else normal(asked)
    repo.params(generate={"model": "ollama:m"})
    repo.cases(case("a"), case("b"))
    first, second = generate_and_grade()[1]
    assert first.status == "pass"
    assert "keeps repeating itself" in second.error


@pytest.mark.parametrize("model", MODELS)
def test_the_same_400_on_the_first_calls_stops_the_run_every_time(repo, server, model):
    server.respond = lambda _: refusal(400, "This model takes no such thing.")
    repo.params(generate={"model": model})
    repo.cases(*(case(str(n)) for n in range(200)))
    for runs in (1, 2):
        with pytest.raises(GradelineError, match=r"in the same words .*no such thing"):
            generate_and_grade()
        assert len(server.asked) <= 20 * runs


@pytest.mark.parametrize("words", ["Unreadable text.", "prompt is too long"])
def test_the_same_400_on_the_first_cases_alone_stops_no_run(repo, server, words):
    server.respond = lambda asked: refusal(400, words) if "bad" in asked.user else normal(asked)
    repo.cases(*(case(f"bad{n}") for n in range(20)), *(case(str(n)) for n in range(40)))
    for _ in range(2):
        statuses = [grade.status for grade in generate_and_grade()[1]]
        assert statuses == ["error"] * 20 + ["pass"] * 40


@pytest.mark.parametrize(
    ("model", "failed"),
    [
        ("openai:m", Say("Half", stop="error")),
        ("openai:m", Http(200, {"error": {"code": 502, "message": "The provider is down"}})),
        ("openai:m", Http(200, {"error": {"code": 429, "message": "Rate-limited upstream"}})),
        ("openai:m", Http(402, {"error": {"code": 402, "message": "In-flight budget"}}, {"retry-after-ms": 5})),
        ("anthropic:m", Say("{", stop="schema_enforcement_failed")),
    ],
)
def test_a_providers_own_failure_is_tried_again_and_not_stored(repo, server, quick_retries, model, failed):
    server.respond = lambda asked: failed if asked.attempt == 1 else normal(asked)
    repo.params(generate={"model": model})
    repo.cases(case("a"))
    for _ in range(2):
        assert generate_and_grade()[0][0].text == "echo question a"
    assert len(server.asked) == 2


def test_a_providers_failure_that_was_stored_is_not_replayed(repo, server):
    repo.cases(case("a"))
    ((reply,),) = (output.whole_replies() for output in generate_and_grade()[0])
    reply.text, reply.error = "", "the reply stopped with 'error'"
    reply.checksum = reply.compute_checksum()
    Cache(cache_path(Project(Path()))).put([reply])
    assert generate_and_grade()[1][0].status == "pass"


def test_a_limit_by_the_minute_is_waited_out_with_no_retry_after(repo, server, quick_retries, monkeypatch):
    monkeypatch.setattr(health, "OUTAGE_SECONDS", 0.1)
    monkeypatch.setattr(health, "RATE_LIMIT_SECONDS", 60)
    server.respond = lambda asked: refusal(429, "slow") if 5 < len(server.asked) < 60 else normal(asked)
    repo.params(generate={"model": "openai:m"})
    repo.cases(*(case(str(n)) for n in range(8)))
    assert {grade.status for grade in generate_and_grade()[1]} == {"pass"}
