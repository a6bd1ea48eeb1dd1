"""`--store dvc`: case text lives in DVC's cache and remote, and never in git."""

import json

import pytest

from repo import Repo, case
from server import Say, normal

PLANTED = "xyzzy-private"


def cases(count):
    check = {"type": "contains", "value": PLANTED}
    return [case(str(n), f"{PLANTED} {n}", checks=[check], rubric=f"Mentions {PLANTED}.") for n in range(count)]


def history(repo):
    return repo.run("git", "log", "--all", "-p")


def add_remote(repo, tmp_path):
    repo.run("dvc", "remote", "add", "-d", "storage", tmp_path / "remote")


@pytest.fixture
def private(tmp_path, server):
    Repo(tmp_path).run("gradeline", "init", "private", "--example", "blank", "--store", "dvc")
    repo = Repo(tmp_path / "private")
    add_remote(repo, tmp_path)
    repo.params(generate={"model": "openai:m"}, judge={"model": "openai:j"}, probe={"texts": 2})
    repo.cases(*cases(5))
    repo.write("data/labels/l.csv", f"id,criterion,level,output\n0,rubric,0,{PLANTED} labelled")
    repo.accept()
    repo.commit()
    repo.run("dvc", "push")
    return repo


def test_no_case_text_reaches_git_or_the_comment(private, server):
    server.respond = lambda asked: (
        normal(asked) if asked.schema else Say("lost", "length" if "1" in asked.user else "stop")
    )
    private.params(generate={"seed": 1})
    private.repro(ok=False)
    private.run("gradeline", "report")
    private.run("gradeline", "export")
    comment = private.run("gradeline", "verify", "--junit", "junit.xml", ok=False)
    comment += private.run("gradeline", "diff", "HEAD", "--format", "md")
    assert PLANTED in private.run("gradeline", "diff", "HEAD")
    private.commit()
    assert "Broke (4)" in comment
    assert PLANTED not in comment + history(private)


def test_a_teammate_pulls_any_version_of_the_data_and_pays_nothing(private, server, tmp_path):
    private.cases(*cases(6))
    private.repro()
    private.commit()
    private.run("dvc", "push")
    paid, clone = len(server.asked), private.clone(tmp_path / "clone")
    assert "dvc pull" in clone.run("gradeline", "verify", ok=False)
    clone.run("dvc", "pull")
    assert json.loads(clone.run("gradeline", "diff", "HEAD~1", "--format", "json"))["added"] == ["5"]
    for revision, count in (("main", 6), ("HEAD~1", 5)):
        clone.run("git", "checkout", "-q", revision)
        clone.run("dvc", "pull")
        clone.run("gradeline", "verify")
        clone.repro("--force")
        assert len(clone.rows("grades")) == count
        assert len(server.asked) == paid
        assert clone.changes() == ""


def test_a_run_on_data_that_was_not_pulled_is_refused(private, tmp_path):
    clone = private.clone(tmp_path / "clone")
    clone.run("dvc", "pull")
    private.cases(*cases(6))
    private.repro()
    private.commit()
    private.run("dvc", "push")
    clone.run("git", "pull", "-q")
    assert "may not have been pulled" in clone.repro(ok=False)
    clone.run("git", "restore", "data/cases.dvc")
    clone.run("dvc", "pull")
    clone.repro()
    assert len(clone.rows("grades")) == 6


def test_a_queued_experiment_works_there_too(private):
    private.run("dvc", "exp", "run", "--queue", "--name", "again", "-S", "generate.seed=1")
    private.run("dvc", "exp", "run", "--run-all")
    assert "0 newly failing" in private.run("gradeline", "diff", "HEAD", "again")
    assert PLANTED not in history(private)


def test_shared_cases_can_be_imported(private, repo, server):
    repo.params(generate={"model": "openai:m"}, judge={"model": "openai:j"})
    repo.run("dvc", "import", private.path, "data/cases/cases.jsonl", "-o", "data/cases/shared.jsonl")
    repo.repro()
    assert repo.detail("grade")["passed"] == 5
