import os
import signal

import pytest

from gradeline.calls import batches
from gradeline.calls.providers.anthropic import Provider
from gradeline.common.errors import GradelineError
from repo import case, generate_and_grade
from server import DROP, Say, normal, refusal, wait_for


@pytest.fixture(autouse=True)
def batching(repo, server, monkeypatch):
    monkeypatch.setenv("GRADELINE_BATCH", "1")
    repo.cases(*(case(str(n), rubric="Is good.") for n in range(5)))


def sizes(server):
    return [len(batch["results"]) for batch in server.batches]


def test_results_are_matched_by_id_and_cost_half(server):
    outputs, grades = generate_and_grade()
    assert [(output.text, output.cost_usd) for output in outputs] == [(f"echo question {n}", 0.0015) for n in range(5)]
    assert {grade.status for grade in grades} == {"pass"}
    assert sizes(server) == [5, 5]


def test_a_batch_is_split_at_the_limits(server, monkeypatch):
    monkeypatch.setattr(Provider, "max_batch_calls", 3)
    monkeypatch.setattr(Provider, "max_batch_bytes", 3500)
    generate_and_grade()
    assert sizes(server) == [3, 2, 2, 2, 1]


def test_expired_and_errored_items_are_sent_again_and_invalid_ones_are_not(server):
    faults = {"question 0": DROP, "question 1": refusal(500, "oops"), "question 2": refusal(400, "bad")}
    server.respond = lambda asked: (asked.attempt == 1 and faults.get(asked.user)) or normal(asked)
    statuses = [grade.status for grade in generate_and_grade()[1]]
    assert statuses == ["pass", "pass", "error", "pass", "pass"]
    assert sizes(server) == [5, 2, 4]


def test_items_that_keep_failing_stop_the_run(server):
    server.respond = lambda _: DROP
    with pytest.raises(GradelineError, match="5 calls failed"):
        generate_and_grade()
    assert len(server.batches) == batches.ROUNDS


@pytest.mark.parametrize("answer", [DROP, refusal(500, "oops")])
def test_a_batch_whose_receipt_is_lost_is_found_and_not_sent_twice(server, answer):
    server.on_batch = lambda _: answer
    assert {grade.status for grade in generate_and_grade()[1]} == {"pass"}
    assert sizes(server) == [5, 5]


def test_a_killed_run_picks_its_batch_up_even_with_batching_off(repo, server, monkeypatch):
    server.batches_end = False
    with repo.start("dvc", "repro") as run:
        wait_for(lambda: server.batches)
        os.killpg(run.pid, signal.SIGKILL)
    server.batches_end = True
    monkeypatch.delenv("GRADELINE_BATCH")
    repo.repro()
    assert sizes(server) == [5]
    assert len(server.billed) == 10


def test_a_batch_over_the_cap_is_not_sent(server, monkeypatch):
    monkeypatch.setenv("GRADELINE_MAX_USD", "0.001")
    with pytest.raises(GradelineError, match="Stopped at the spend cap"):
        generate_and_grade()
    assert not server.batches


def test_re_samples_are_never_batched(repo, server):
    repo.cases(case("a"))
    repo.accept()
    server.respond = lambda asked: Say("BAD")
    repo.params(generate={"seed": 1})
    repo.repro(ok=False)
    assert repo.detail("gate")["broke"] == ["a"]
    assert sizes(server) == [1, 3, 1]


def test_a_batch_goes_in_parts_that_fit_under_the_cap(repo, server, monkeypatch):
    monkeypatch.setenv("GRADELINE_MAX_USD", "0.05")  # a call could cost $0.022, and costs $0.0015
    repo.cases(*(case(str(n)) for n in range(5)))
    assert {grade.status for grade in generate_and_grade()[1]} == {"pass"}
    assert sizes(server) == [2, 2, 1]


def test_batches_of_long_replies_stop_at_the_cap(repo, server, monkeypatch):
    monkeypatch.setenv("GRADELINE_MAX_USD", "0.1")
    server.respond = lambda _: Say("long", usage=(1000, 4096))  # $0.02148 in a batch
    repo.cases(*(case(str(n)) for n in range(20)))
    with pytest.raises(GradelineError, match="Stopped at the spend cap"):
        generate_and_grade()
    assert len(server.billed) == 4


def test_a_batch_is_forgotten_only_when_the_provider_has_none(repo, server, quick_retries):
    repo.cases(case("a"))
    server.on_poll = lambda: refusal(400, "not now")
    with pytest.raises(GradelineError, match="Cannot follow the batch"):
        generate_and_grade()
    assert sizes(server) == [1]
    server.on_poll = lambda: refusal(404, "no such batch") if len(server.batches) == 1 else None
    assert generate_and_grade()[1][0].status == "pass"
    assert sizes(server) == [1, 1]
