import os
import random
import shutil
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from gradeline.common.errors import GradelineError
from repo import Repo, case, generate_and_grade
from server import DROP, Http, Say, normal, wait_for

PRICE_IN, PRICE_OUT = 2e-6, 10e-6


class Till:
    """Bills each reply as a provider would."""

    def __init__(self, server, tokens_out=lambda asked: 100, seconds=0.0):
        self.charges, self.tokens_out, self.seconds = [], tokens_out, seconds
        server.respond = self.respond

    def respond(self, asked):
        usage = (len(asked.user) // 3 + 20, self.tokens_out(asked))
        self.charges.append(usage[0] * PRICE_IN + usage[1] * PRICE_OUT)
        time.sleep(self.seconds)
        return Say(normal(asked).text[:200], usage=usage)

    @property
    def usd(self):
        return sum(self.charges)


@pytest.fixture
def priced(repo, server):
    repo.write("prices.yaml", "openai:m: {input: 2, output: 10}")
    model = {"model": "openai:m", "options": {"max_tokens": 1000}}
    repo.params(generate=model, judge=model)
    return repo


def copies_of(repo, tmp_path, monkeypatch, count):
    monkeypatch.setenv("DVC_ROOT", str(repo.path))  # as in queued experiments
    return [Repo(shutil.copytree(repo.path, tmp_path / f"copy{n}")) for n in range(count)]


def at_once(action, each):
    with ThreadPoolExecutor(len(each)) as pool:
        return list(pool.map(action, each))


@pytest.mark.parametrize("seed", range(6))
def test_no_mix_of_sizes_takes_a_run_past_the_cap(priced, server, monkeypatch, seed):
    chance = random.Random(seed)
    cap, short = chance.uniform(0.3, 1), chance.randrange(10, 80)
    monkeypatch.setenv("GRADELINE_MAX_USD", str(cap))
    monkeypatch.setenv("GRADELINE_CONCURRENCY", chance.choice(["auto", "200"]))
    padding = chance.choice([0, 50_000])
    till = Till(server, lambda asked: 1000 if "long" in asked.user else 5, seconds=0.02)
    priced.cases(*(case(str(n), f"{n} long{'x' * padding}" if n > short else None) for n in range(250)))
    with pytest.raises(GradelineError, match="Stopped at the spend cap"):
        generate_and_grade()
    assert till.usd <= cap
    assert till.usd >= cap - 0.15


def test_the_cap_holds_across_stages_and_the_same_command_goes_on(priced, server, monkeypatch):
    monkeypatch.setenv("GRADELINE_MAX_USD", "0.055")
    priced.cases(*(case(str(n), rubric="Is good.") for n in range(10)))
    assert "Stopped at the spend cap" in priced.repro(ok=False)
    assert 10 < len(server.billed) <= 0.055 / 0.003
    priced.repro()
    assert len(server.billed) == 20


def test_a_hosted_model_with_no_price_gets_a_cap_on_calls(repo, server, monkeypatch):
    monkeypatch.setenv("GRADELINE_MAX_USD", "0.04")
    repo.params(generate={"model": "anthropic:claude-next"})
    repo.cases(*(case(str(n)) for n in range(10)))
    with pytest.raises(GradelineError, match="has no price"):
        generate_and_grade()
    assert len(server.billed) == 4


def test_with_no_max_tokens_the_stated_reserve_is_used(priced, server, monkeypatch):
    monkeypatch.setenv("GRADELINE_MAX_USD", "0.1")
    priced.params(generate={"options": {}})
    priced.cases(case("a"))
    with pytest.raises(GradelineError, match=r"could cost \$0.167.* lower max_tokens"):
        generate_and_grade()
    assert not server.asked


@pytest.mark.parametrize("fault", [Http(504, "late"), Http(200, "<html>"), DROP, "hang"], ids=str)
def test_a_try_that_may_have_been_billed_counts(priced, server, monkeypatch, quick_retries, fault):
    monkeypatch.setenv("GRADELINE_MAX_USD", "0.04")  # each try could cost $0.013
    monkeypatch.setenv("GRADELINE_TIMEOUT", "0.1")
    server.respond = lambda _: time.sleep(0.5) or DROP if fault == "hang" else fault
    priced.cases(*(case(str(n)) for n in range(10)))
    with pytest.raises(GradelineError, match="Stopped at the spend cap"):
        generate_and_grade()
    wait_for(lambda: len(server.asked) >= 3)
    assert len(server.asked) == 3


def test_a_run_says_when_the_cap_limits_its_speed(priced, server, monkeypatch):
    priced.cases(*(case(str(n)) for n in range(10)))
    assert "limits this run's speed" not in priced.stage("prepare", "generate")
    monkeypatch.setenv("GRADELINE_MAX_USD", "0.045")
    priced.params(generate={"seed": 1})
    assert priced.stage("prepare", "generate").count("The spend cap limits this run's speed") == 1


def test_accept_stays_under_the_cap(priced, server, monkeypatch):
    priced.cases(*(case(str(n)) for n in range(20)))
    priced.repro()
    monkeypatch.setenv("GRADELINE_MAX_USD", "0.3")
    till = Till(server, lambda _: 1000)
    assert "Stopped at the spend cap" in priced.run("gradeline", "accept", ok=False)
    assert 0.25 < till.usd <= 0.3


def test_runs_with_one_account_share_one_cap(priced, server, tmp_path, monkeypatch):
    monkeypatch.setenv("GRADELINE_MAX_USD", "0.3")
    monkeypatch.setenv("GRADELINE_ACCOUNT", "tonight")
    till = Till(server, lambda _: 1000, seconds=0.1)
    priced.cases(*(case(str(n)) for n in range(25)))
    copies = copies_of(priced, tmp_path, monkeypatch, 3)
    for seed, copy in enumerate(copies):
        copy.params(generate={"seed": seed})
    printed = at_once(lambda copy: copy.stage("prepare") + copy.stage("generate", ok=None), copies)
    assert "Stopped at the spend cap" in "".join(printed)
    assert 0.25 < till.usd <= 0.3


@pytest.mark.parametrize("target", ["openai:m", "hook"])
def test_runs_at_once_pay_for_each_call_once(priced, server, tmp_path, monkeypatch, target):
    Till(server, seconds=0.5)
    if target == "hook":
        priced.hook("generate", HOOK, options={})
    priced.cases(*(case(str(n)) for n in range(40)))
    copies = copies_of(priced, tmp_path, monkeypatch, 4)
    at_once(lambda copy: copy.stage("prepare", "generate"), copies)
    assert len(server.billed) == 40
    assert len({tuple(row["text"] for row in copy.rows("outputs")) for copy in copies}) == 1


HOOK = """
import json, os, urllib.request

def hook(case, prompt):
    body = json.dumps({"stream": False, "messages": [{"content": case["input"]}]}).encode()
    return json.load(urllib.request.urlopen(os.environ["OLLAMA_HOST"] + "/api/chat", body))["message"]["content"]
"""


def test_queued_experiments_pay_for_each_output_once(priced, server):
    Till(server, seconds=1)
    priced.cases(*(case(str(n)) for n in range(40)))
    priced.commit()
    priced.run("dvc", "exp", "run", "--queue", "-S", "gate.alpha=0.01,0.02,0.03")
    priced.run("dvc", "exp", "run", "--run-all", "-j", "3")
    assert priced.run("dvc", "queue", "status").count("Success") == 3
    assert len(server.billed) == 40


def test_a_killed_claimant_blocks_nobody(priced, server, tmp_path, monkeypatch):
    killed = threading.Event()
    server.respond = lambda asked: normal(asked) if killed.is_set() else killed.wait(60) and DROP
    priced.cases(case("a"), case("b"))
    first, second = copies_of(priced, tmp_path, monkeypatch, 2)
    at_once(lambda copy: copy.stage("prepare"), [first, second])
    with first.start("python", "src/run.py", "generate") as claimant:
        wait_for(lambda: len(server.asked) == 2)
        with second.start("python", "src/run.py", "generate") as waiter:
            time.sleep(1.5)
            assert len(server.asked) == 2
            os.killpg(claimant.pid, signal.SIGKILL)
            killed.set()
            assert "2 new" in waiter.communicate(timeout=15)[0]


def test_a_damaged_ledger_is_made_anew(priced, server):
    priced.write(".git/gradeline/runs.sqlite", os.urandom(10_000))
    priced.cases(case("a"))
    assert generate_and_grade()[1][0].status == "pass"


@pytest.mark.parametrize("parameters", ["case, prompt", "case, prompt, max_tokens"])
def test_a_new_suites_max_tokens_reaches_only_a_hook_that_takes_it(repo, parameters):
    repo.hook("generate", f"def hook({parameters}):\n    return str(locals().get('max_tokens'))")
    repo.cases(case("a"))
    assert generate_and_grade()[0][0].text == ("4096" if "max_tokens" in parameters else "None")
