"""Errors, crashes and outages: none is evidence that a change is fine, and only lasting ones trip."""

import pytest

from repo import case
from server import Http, Say, normal, refusal

# `world` names a file outside the repository, so that a test can change the target's behaviour unseen.
CRASHING = """
import random, time
from pathlib import Path

def hook(case, prompt, world):
    exec(Path(world).read_text())
    return "BAD" if case["id"] in prompt.split() else "ok"
"""


@pytest.fixture
def world(repo, tmp_path):
    """Forty cases with a baseline. What is written to the returned file runs in each call."""
    file = tmp_path / "world.py"
    file.write_text("")
    repo.hook("generate", CRASHING, options={"world": str(file)}, concurrency=1)
    repo.cases(*(case(str(n)) for n in range(40)))
    repo.accept()
    repo.write("data/prompts/system.md", "An edit")
    return file


def test_accept_refuses_a_baseline_that_the_judge_did_not_grade(repo, server):
    repo.params(generate={"model": "openai:m"}, judge={"model": "openai:j"})
    repo.cases(*(case(str(n), rubric="Is good.") for n in range(5)))
    repo.repro()
    server.respond = lambda asked: refusal(400, "no") if asked.schema else normal(asked)
    assert "rejected all of its first 5 calls" in repo.run("gradeline", "accept", ok=False)
    server.respond = lambda asked: refusal(400, "prompt is too long") if asked.schema else normal(asked)
    assert "Not accepted: 15 samples failed" in repo.run("gradeline", "accept", ok=False)
    assert not (repo.path / "metrics/baseline/baseline.json").exists()


@pytest.mark.parametrize("old_side", [True, False])
def test_a_case_that_erred_once_in_the_baseline_can_still_break(repo, server, old_side):
    repo.params(generate={"model": "openai:m"}, gate={"old_side": old_side})
    repo.cases(*(case(str(n), str(n)) for n in range(10)))
    server.respond = lambda asked: (
        Say("cut", stop="length") if (asked.user, asked.attempt) == ("3", 2) else normal(asked)
    )
    repo.accept()
    server.respond = lambda asked: Say("BAD") if asked.user == "3" and "edit" in str(asked.body) else normal(asked)
    repo.write("data/prompts/system.md", "An edit")
    assert repo.rerun()["broke"] == ["3"]


def test_crashes_cannot_be_retried_away(repo, world):
    world.write_text(
        "calls = Path(world + '.count'); calls.write_text(calls.read_text() + '.' if calls.exists() else '')\n"
        "assert calls.stat().st_size % 10 not in (1, 4, 7)"
    )
    verdicts = [repo.rerun()["verdict"] for _ in range(5)]
    assert verdicts == ["TRIPPED"] * 5
    assert repo.detail("grade")["errors"] == 0
    assert "fails more often than in the baseline" in repo.reasons()
    assert "TRIPPED" in repo.run("gradeline", "verify", ok=False)
    world.write_text("")
    repo.replace("src/generate_hook.py", "import random", "# Fixed.\nimport random")
    assert repo.rerun()["verdict"] == "PASS"


@pytest.mark.parametrize(
    ("fails", "verdict"), [(lambda number: number % 7 in (0, 3), "TRIPPED"), (lambda number: number < 20, "PASS")]
)
def test_an_endpoint_that_answers_500_trips_unless_that_has_ended(repo, server, fails, verdict):
    repo.params(generate={"model": f"{server.url}/ask", "concurrency": 20})
    repo.cases(*(case(str(n)) for n in range(60)))
    server.respond = lambda _: Http(200, {"text": "ok"})
    repo.accept()
    numbers = iter(range(10**6))
    server.respond = lambda asked: Http(500, {}) if fails(next(numbers)) else Http(200, {"text": "ok"})
    repo.params(generate={"version": "2"})
    assert repo.rerun()["verdict"] == verdict


def test_an_outage_while_confirming_fails_the_stage_and_the_next_run_finishes_it(repo, world):
    repo.write("data/prompts/system.md", "3")
    world.write_text("assert case['sample'] < 2000, 'the backend is down'")
    assert "the backend is down" in repo.repro(ok=False)
    assert "stale" in repo.run("gradeline", "verify", ok=False)
    world.write_text("")
    repo.repro(ok=False)
    assert repo.detail("gate")["broke"] == ["3"]
    assert repo.kinds() == {"target"}


def test_hanging_cases_cost_two_more_time_outs_in_all(repo, world, monkeypatch):
    world.write_text("if case['id'] in ('3', '4'): time.sleep(60)")
    monkeypatch.setenv("GRADELINE_TIMEOUT", "1")
    gate = repo.rerun()
    assert "timed out 3 times" in repo.reasons()
    assert gate["rechecks"] == 2
    assert gate["unconfirmed"] == ["4"]


def test_every_fresh_sample_of_an_unchanged_target_is_tested(repo, server):
    repo.params(generate={"model": "openai:m"})
    repo.cases(*(case(str(n)) for n in range(12)))
    repo.accept()
    server.respond = lambda _: Say("BAD")
    repo.params(generate={"repeats": 5})
    gate = repo.rerun()
    assert gate["verdict"] == "TRIPPED"
    assert gate["change"] == -1


def test_one_slip_of_the_judge_that_many_cases_share_counts_once(repo, server):
    repo.params(generate={"model": "stored"}, judge={"model": "openai:j"})
    repo.cases(*(case(str(n), "the same", output="ok", rubric="Is good.") for n in range(12)))
    repo.accept()
    repo.commit()
    slips = [Say('{"scores": {"rubric": {"level": 0}}}')] * 2
    server.respond = lambda asked: slips.pop() if slips else normal(asked)
    repo.params(judge={"seed": 1})
    gate = repo.rerun()
    assert gate["verdict"] == "PASS"
    assert gate["judge"]["high"] > 0
    assert repo.detail("grade")["high"] > 0.75
    assert "two-sided p = 1" in repo.run("gradeline", "diff")


def test_drift_sees_a_changed_model_and_leaves_the_files_alone(repo, server):
    def serve(fingerprint, text):
        served = {"model": "m-2027", "system_fingerprint": fingerprint}
        server.respond = lambda asked: normal(asked) if asked.schema else Say(text, served=served)

    serve("fp_1", "ok")
    repo.params(generate={"model": "openai:m"}, judge={"model": "openai:j"})
    repo.cases(*(case(str(n), rubric="Is good.") for n in range(8)))
    repo.accept()
    repo.commit()
    assert repo.rows("outputs")[0]["replies"][0]["fingerprint"] == "fp_1"
    assert "PASS" in repo.run("gradeline", "drift")
    serve("fp_2", "BAD")
    printed = repo.run("gradeline", "drift", ok=False)
    assert "8 cases broke" in printed
    assert "served model (`m-2027 (fp_1)` to `m-2027 (fp_2)`)" in printed
    server.respond = lambda asked: Say('{"scores": {"rubric": {"level": 0}}}' if asked.schema else "ok")
    assert "**judge**" in repo.run("gradeline", "drift", ok=False)
    assert repo.changes() == ""


def test_a_case_that_is_now_often_cut_off_trips(repo, server):
    repo.params(generate={"model": "openai:m"})
    repo.cases(*(case(str(n), str(n)) for n in range(20)))
    repo.accept()

    def respond(asked):
        is_cut_off = asked.user == "3" and "edit" in str(asked.body) and asked.attempt % 5 != 3
        return Say("cut", stop="length") if is_cut_off else normal(asked)

    server.respond = respond
    repo.write("data/prompts/system.md", "An edit")
    assert repo.rerun()["broke"] == ["3"]
    assert repo.kinds() == {"errors"}
