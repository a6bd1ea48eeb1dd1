"""Own code runs side by side, and neither our load nor one case's crash harms another case."""

import heapq
import os
import random
import signal
import threading
import time
from statistics import fmean

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gradeline.calls import progress
from gradeline.calls.own_code import memory
from gradeline.calls.ramp import Ramp, Round
from repo import case, generate_and_grade
from server import Http, normal, refusal, wait_for

WAITS = {
    "sync": "def hook(case, prompt):\n    began = time.time()\n    time.sleep(0.2)",
    "async": "async def hook(case, prompt):\n    began = time.time()\n    await asyncio.sleep(0.2)",
    "threads at import": "threading.Thread(target=time.sleep, args=[99], daemon=True).start()\n"
    "def hook(case, prompt):\n    began = time.time()\n    time.sleep(0.2)",
}
SPAN = "\n    return {'text': 'ok', 'span': [began, time.time()], 'pid': os.getpid(), 'loaded_in': LOADED_IN}"


def waiting(repo, kind, cases, **params):
    repo.hook(
        "generate", f"import asyncio, os, threading, time\nLOADED_IN = os.getpid()\n{WAITS[kind]}{SPAN}", **params
    )
    repo.cases(*(case(str(n)) for n in range(cases)))
    return [output.metadata for output in generate_and_grade()[0]]


def most_at_once(calls):
    return max(sum(other["span"][0] <= call["span"][0] < other["span"][1] for other in calls) for call in calls)


def distinct(calls, key):
    return len({call[key] for call in calls})


def test_sync_code_gets_one_call_at_a_time_in_each_fork_of_one_loaded_process(repo):
    calls = waiting(repo, "sync", 60)
    assert most_at_once(calls) >= 8
    assert distinct(calls, "loaded_in") == 1
    assert all(most_at_once([other for other in calls if other["pid"] == call["pid"]]) == 1 for call in calls)


def test_async_code_shares_one_loop(repo):
    calls = waiting(repo, "async", 60)
    assert most_at_once(calls) >= 8
    assert distinct(calls, "pid") == 1


def test_code_that_cannot_be_forked_is_loaded_afresh_in_each_process(repo):
    calls = waiting(repo, "threads at import", 12, concurrency=3)
    assert most_at_once(calls) > 1
    assert distinct(calls, "loaded_in") == distinct(calls, "pid")


def test_no_more_processes_are_started_than_the_memory_allows(repo, monkeypatch):
    monkeypatch.setattr(memory, "RESERVE_BYTES", 10**15)
    assert distinct(waiting(repo, "sync", 4, concurrency=4), "pid") <= os.cpu_count()


def test_left_out_it_is_serial_and_a_target_that_waits_gets_a_hint(repo, caplog):
    assert most_at_once(waiting(repo, "sync", 16, concurrency=None)) == 1
    assert caplog.text.count("set generate.concurrency to auto") == 1


def test_the_environment_wins_and_setting_one_does_not_replay_what_was_made_concurrently(repo, monkeypatch):
    monkeypatch.setenv("GRADELINE_CONCURRENCY", "4")
    assert most_at_once(waiting(repo, "async", 4, concurrency=1)) == 4
    monkeypatch.delenv("GRADELINE_CONCURRENCY")
    serial = waiting(repo, "async", 4, concurrency=1)
    assert most_at_once(serial) == 1
    assert waiting(repo, "async", 4, concurrency="auto") == serial


def test_commands_and_python_judges_run_side_by_side_too(repo):
    repo.write(
        "agent.sh",
        'began=$(date +%s.%N); sleep 0.2; echo "{\\"text\\": \\"ok\\", \\"span\\": [$began, $(date +%s.%N)]}"',
    )
    repo.params(generate={"model": "command:sh agent.sh"})
    verdict = "{'scores': {'rubric': {'level': 1, 'reason': str(os.getpid())}}}"
    repo.hook("judge", f"import os, time\ndef hook(case, output, rubric):\n    time.sleep(0.2)\n    return {verdict}")
    repo.cases(*(case(str(n), rubric="Is good.") for n in range(20)))
    outputs, grades = generate_and_grade()
    assert most_at_once([output.metadata for output in outputs]) >= 4
    assert len({grade.criteria["rubric"].reason for grade in grades}) >= 4


def test_a_long_stage_prints_progress_lines_to_a_log(repo, monkeypatch, capsys):
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LINES", 0.1)
    waiting(repo, "sync", 3, concurrency=1)
    assert "Generating: 1 done after" in capsys.readouterr().err


ASYNC_MOODS = """import asyncio, os
async def hook(case, prompt):
    await asyncio.sleep(0.1)
    match case["id"]:
        case "dies": os._exit(1)
        case "waits": await asyncio.sleep(99)
        case "spins":
            while True: pass
    await asyncio.sleep(0.1)
    return "ok"
"""


@pytest.mark.parametrize(("mood", "cause"), [("dies", "crashed"), ("waits", "timed out"), ("spins", "timed out")])
def test_on_a_shared_loop_a_crash_or_hang_costs_only_its_own_case(repo, monkeypatch, mood, cause):
    monkeypatch.setenv("GRADELINE_TIMEOUT", "2")
    repo.hook("generate", ASYNC_MOODS, concurrency=6)
    repo.cases(*(case(name) for name in ["a", "b", mood, "c", "d", "e", "f"]))
    errors = {grade.id: grade.error for grade in generate_and_grade()[1] if grade.status != "pass"}
    assert errors.keys() == {mood}
    assert cause in errors[mood]


def test_a_worker_that_ran_out_of_memory_costs_only_its_own_case(repo):
    source = """import resource
hoard = []
def hook(case, prompt):
    if case["id"] == "3":
        resource.setrlimit(resource.RLIMIT_AS, (400_000_000, 400_000_000))
        while True: hoard.append(bytearray(1_000_000))
    return str(len(bytearray(50_000_000)))
"""
    repo.hook("generate", source, concurrency=1)
    repo.cases(*(case(str(n)) for n in range(8)))
    assert [grade.id for grade in generate_and_grade()[1] if grade.status != "pass"] == ["3"]


@pytest.mark.parametrize("randomness", ["random.random()", "own.random()", "seeded.random()"])
@pytest.mark.parametrize("prelude", ["", "held_open = open(__file__)"], ids=["forked", "loaded afresh"])
def test_each_sample_is_a_draw_of_its_own_even_under_a_cache(repo, randomness, prelude):
    source = f"""import functools, random, numpy
own, seeded = random.Random(), numpy.random.default_rng(0)
{prelude}
@functools.cache
def answer(question):
    return str({randomness})
def hook(case, prompt):
    return answer(case["input"])
"""
    repo.hook("generate", source, repeats=3, concurrency=None)
    repo.cases(case("a"), case("b"))
    assert len({output.text for output in generate_and_grade()[0]}) == 6


def is_running(pid_file):
    try:
        return psutil.Process(int(pid_file.read_text())).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def starts_a_child(repo, kind, pid_file):
    script = f"sleep 99 & echo $! > {pid_file}.new; mv {pid_file}.new {pid_file}; wait"
    if kind == "python":
        repo.hook("generate", f"import os\ndef hook(case, prompt):\n    os.system({script!r})")
    else:
        repo.params(generate={"model": f"command:sh -c '{script}'"})
    repo.cases(case("a"))


@pytest.mark.parametrize("kind", ["python", "command"])
def test_a_time_out_ends_the_children_too(repo, tmp_path, monkeypatch, kind):
    monkeypatch.setenv("GRADELINE_TIMEOUT", "1")
    starts_a_child(repo, kind, tmp_path / "pid")
    assert "timed out" in generate_and_grade()[1][0].error
    wait_for(lambda: not is_running(tmp_path / "pid"), seconds=10)


@pytest.mark.parametrize("kind", ["python", "command"])
def test_killing_the_stage_ends_its_workers_and_their_children(repo, tmp_path, kind):
    starts_a_child(repo, kind, tmp_path / "pid")
    repo.stage("prepare")
    with repo.start("python", "src/run.py", "generate") as stage:
        wait_for((tmp_path / "pid").exists)
        os.kill(stage.pid, signal.SIGKILL)
        stage.stdout.read()  # it ends only once every process that holds the pipe has
    wait_for(lambda: not is_running(tmp_path / "pid"), seconds=10)


def test_a_command_that_answers_and_leaves_a_child_is_read(repo, tmp_path, monkeypatch):
    monkeypatch.setenv("GRADELINE_TIMEOUT", "20")
    repo.params(generate={"model": f"command:sh -c 'sleep 99 & echo $! > {tmp_path}/pid; echo 1'"})
    repo.cases(case("a"))
    assert generate_and_grade()[1][0].status == "pass"
    wait_for(lambda: not is_running(tmp_path / "pid"), seconds=10)


def endpoint_of(repo, server, respond, cases, **more):
    server.respond = respond
    repo.params(generate={"model": f"{server.url}/ask"})
    repo.cases(*(case(str(n), **more) for n in range(cases)))
    return [grade.status for grade in generate_and_grade()[1]]


def test_our_load_on_an_endpoint_that_queues_fails_no_time_budget(repo, server):
    workers = threading.Semaphore(4)

    def respond(_):
        with workers:
            time.sleep(0.5)
        return Http(200, {"text": "ok"})

    assert endpoint_of(repo, server, respond, 40, checks=[{"type": "max_ms", "value": 950}]) == ["pass"] * 40
    assert 4 <= server.most_in_flight <= 10


def test_our_load_on_an_endpoint_that_fails_under_it_causes_no_error(repo, server):
    def respond(_):
        if server.in_flight > 5:
            return refusal(500, "out of connections")
        time.sleep(0.1)
        return Http(200, {"text": "ok"})

    assert endpoint_of(repo, server, respond, 80) == ["pass"] * 80


def test_failures_that_are_the_endpoints_own_are_believed_and_do_not_slow_it_down(repo, server):
    def respond(asked):
        time.sleep(0.1)
        return refusal(400, "no") if int(asked.body["input"].split()[1]) % 4 == 3 else Http(200, {"text": "ok"})

    assert endpoint_of(repo, server, respond, 120) == ["pass", "pass", "pass", "error"] * 30
    assert server.most_in_flight >= 8
    assert len(server.asked) <= 135


def test_a_hook_that_meets_a_rate_limit_behind_it_is_tried_again(repo, tmp_path, quick_retries):
    source = f"""import os
class Refused(Exception):
    status_code = 429
def hook(case, prompt):
    if not os.path.exists("{tmp_path}/refused"):
        open("{tmp_path}/refused", "w")
        raise Refused
    return "ok"
"""
    repo.hook("generate", source)
    repo.cases(case("a"))
    assert generate_and_grade()[1][0].status == "pass"


def levels_on(workers, sigma, seed, rounds=30):
    """The ramp's level in each round, on a simulated server with a queue."""
    ramp, chance, levels = Ramp(), random.Random(seed), []
    for _ in range(rounds):
        free_at, seconds = [0.0] * workers, []
        for _ in range(ramp.level):
            seconds.append(heapq.heappop(free_at) + chance.lognormvariate(0, sigma))
            heapq.heappush(free_at, seconds[-1])
        levels.append(ramp.level)
        ramp.end_round(Round(seconds, 0, 0), most=256)
    return levels


@given(st.integers(1, 100), st.integers(0, 99))
def test_the_ramp_settles_near_what_a_server_can_take(workers, seed):
    assert workers * 0.7 <= fmean(levels_on(workers, 0.05, seed)[10:]) <= workers * 2.5


def test_times_that_merely_scatter_seldom_keep_the_ramp_down():
    assert fmean(max(levels_on(256, 0.7, seed, rounds=10)) >= 64 for seed in range(100)) >= 0.75


def test_a_hosted_judge_is_asked_while_the_slowest_output_is_still_awaited(repo, server):
    def respond(asked):
        if asked.user == "slow":
            wait_for(lambda: any(earlier.schema for earlier in server.billed))
        return normal(asked)

    server.respond = respond
    repo.cases(case("a", "slow", rubric="Is good."), case("b", rubric="Is good."))
    repo.stage("prepare", "generate")
    assert "Calls: 0 new, 2 from the store" in repo.stage("grade")


@pytest.mark.parametrize("failure", [refusal(401, "no"), refusal(400, "no"), refusal(429, "later", retry_after=9999)])
def test_a_judges_failure_changes_nothing_in_generate(repo, server, failure):
    server.respond = lambda asked: failure if asked.schema else normal(asked)
    repo.cases(*(case(str(n), rubric="Is good.") for n in range(20)))
    assert "the next run tries them again" not in repo.stage("prepare", "generate")
    assert [row for row in repo.rows("outputs") if "error" in row] == []
    server.respond = normal
    assert "20 passed" in repo.stage("grade")


def test_judging_early_stops_when_most_outputs_are_errors(repo, server, monkeypatch):
    monkeypatch.setenv("GRADELINE_CONCURRENCY", "1")
    server.respond = lambda asked: refusal(400, "prompt is too long") if "bad" in asked.user else normal(asked)
    repo.cases(*(case(str(n), f"bad {n}" if n < 20 else None, rubric="Is good.") for n in range(25)))
    repo.stage("prepare", "generate")
    assert not any(asked.schema for asked in server.asked)


def test_near_a_level_that_queued_one_reply_over_its_budget_is_not_believed():
    ramp = Ramp()
    ramp.end_round(Round([0.36], 0, 0), most=64)
    assert ramp.end_round(Round([0.3] * 4 + [0.6] * 4, 0, over_budget=4), most=64)
    one_waited = Round([0.3] * (ramp.level - 1) + [0.6], 0, over_budget=1)
    assert ramp.end_round(one_waited, most=64)
    assert ramp.level == 4
    one_is_slow = Round([0.3, 0.3, 0.3, 0.6], 0, over_budget=1)
    assert not ramp.end_round(one_is_slow, most=64)
