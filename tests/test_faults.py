import itertools
import os
import random
import shutil
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from gradeline.calls import lane
from gradeline.calls.throttle import Throttle
from gradeline.common.errors import GradelineError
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
    monkeypatch.setattr(lane, "OUTAGE_SECONDS", 0.5)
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


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT], ids=["kill", "ctrl-c"])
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


def test_a_run_of_refusals_pauses_and_shrinks_the_window_but_scattered_ones_do_not():
    throttle = Throttle(20, 100, 600)
    tickets = [throttle.launch(busy) for busy in range(20)]
    for ticket in tickets[:10:2]:
        throttle.failed(ticket, 60)
    assert throttle.window == 20
    assert throttle.has_room(0)
    for ticket in tickets[16:]:
        throttle.failed(ticket, 60)
    assert throttle.window == 16
    assert not throttle.has_room(0)


def test_growing_latency_shrinks_the_window():
    throttle = Throttle(4, 100, 600)
    for busy in range(4):
        throttle.succeeded(throttle.launch(busy), 1.0)
    assert throttle.window == 32
    for _ in range(40):
        throttle.succeeded(throttle.launch(15), 9.0)
    assert throttle.window == 4
