import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from gradeline.calls.cache import Cache, cache_path
from gradeline.common.errors import GradelineError
from gradeline.project.project import Project
from repo import case, generate_and_grade
from server import Say, Server, normal

TEN = [case(str(n)) for n in range(10)]


@pytest.fixture
def hosted(repo, server):
    """Each call costs $0.003."""
    repo.write("prices.yaml", "openai:m: {input: 2, output: 10}")
    repo.params(generate={"model": "openai:m"}, judge={"model": "openai:m"})
    repo.cases(*TEN)
    return repo


def test_everything_that_could_change_a_reply_is_in_the_key(hosted, server, monkeypatch):
    hosted.write("data/prompts/system.md", "Serve {{ city }}")
    edits = [
        lambda: hosted.cases(case("a", vars={"city": "Oslo"})),
        lambda: hosted.cases(case("a", vars={"city": "Lima"})),
        lambda: hosted.params(generate={"options": {"temperature": 0.5}}),
        lambda: hosted.params(generate={"seed": 1}),
        lambda: hosted.params(generate={"version": "2"}),
        lambda: hosted.params(generate={"model": "openai:other"}),
    ]
    for count, edit in enumerate(edits, 1):
        edit()
        generate_and_grade()
        generate_and_grade()
        assert len(server.asked) == count
    with closing(Server()) as other:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{other.url}/v1")
        generate_and_grade()
        assert len(other.asked) == 1


def test_each_repeat_is_a_call_of_its_own_and_replays_the_same(hosted, server, monkeypatch):
    monkeypatch.setenv("GRADELINE_CONCURRENCY", "1")
    server.respond = lambda asked: Say(str(asked.attempt))
    hosted.cases(case("a"))
    hosted.params(generate={"repeats": 3})
    assert [[output.text for output in generate_and_grade()[0]] for _ in range(2)] == [["1", "2", "3"]] * 2
    assert len(server.asked) == 3


def test_a_cut_off_reply_costs_too_and_an_unknown_price_is_unknown(hosted, server):
    server.respond = lambda asked: Say("half", stop="length") if "b" in asked.user else normal(asked)
    hosted.cases(case("a", checks=[{"type": "max_usd", "value": 0.002}]), case("b"))
    hosted.stage("prepare", "generate", "grade")
    assert hosted.detail("generate")["cost_usd"] == 0.006
    assert hosted.statuses()["a"] == "fail"
    (hosted.path / "prices.yaml").unlink()
    hosted.repro(ok=False)
    assert hosted.detail("generate")["cost_usd"] is None
    assert len(server.asked) == 2


def test_plan_counts_what_the_run_then_pays(hosted, server):
    hosted.cases(*(each | {"rubric": "Is good."} for each in TEN))
    assert "20 calls needed" in hosted.run("gradeline", "plan")
    assert not server.asked
    hosted.repro()
    assert "0 calls needed" in hosted.run("gradeline", "plan")
    hosted.params(judge={"seed": 1})
    assert "10 calls needed, about $0.0300" in hosted.run("gradeline", "plan")


def test_a_clone_pays_nothing_and_an_edited_row_is_not_believed(hosted, server, tmp_path):
    hosted.repro()
    hosted.commit()
    clone = hosted.clone(tmp_path / "clone")
    clone.repro("--force")
    assert len(server.asked) == 10
    assert clone.changes() == ""
    clone.replace("data/run/outputs.jsonl", "echo question 3", "forged")
    assert "stale" in clone.run("gradeline", "verify", ok=False)
    clone.repro()
    assert len(server.asked) == 10
    assert clone.changes() == ""


@pytest.mark.parametrize("offset", [0, 4096], ids=["header", "a table's root"])
def test_a_damaged_store_gives_up_what_it_still_holds(hosted, server, offset):
    generate_and_grade()
    with cache_path(Project(Path())).open("r+b") as file:
        file.seek(offset)
        file.write(b"\xff" * 100)
    assert [grade.status for grade in generate_and_grade()[1]] == ["pass"] * 10
    assert len(server.asked) == 10


def test_a_destroyed_store_refills_from_the_rows(hosted, server):
    hosted.repro()
    cache_path(Project(Path())).write_bytes(os.urandom(50_000))
    assert "was damaged" in hosted.repro("--force")
    assert len(server.asked) == 10


def test_a_newer_store_is_refused(hosted):
    generate_and_grade()
    with closing(sqlite3.connect(cache_path(Project(Path())))) as connection:
        connection.execute("PRAGMA user_version = 99")
    with pytest.raises(GradelineError, match=r"format 99.*Upgrade"):
        generate_and_grade()


def test_pruning_keeps_what_the_run_holds(hosted, server):
    hosted.repro()
    hosted.params(generate={"seed": 1})
    hosted.repro()
    assert "Pruned 0 calls" in hosted.run("gradeline", "store", "--prune", "1")
    assert "Would prune 10 calls" in hosted.run("gradeline", "store", "--prune", "0", "--dry-run")
    assert "Pruned 10 calls" in hosted.run("gradeline", "store", "--prune", "0")
    assert [row[:3] for row in Cache(cache_path(Project(Path()))).contents()] == [("openai:m", "target", 10)]
