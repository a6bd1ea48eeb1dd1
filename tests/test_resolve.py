"""Branches that both ran the pipeline, through real git and DVC."""

import os
import pty
import subprocess

import pytest

from repo import POLICY_LINE, Repo, case

PROMPT = "data/prompts/support.md"


def on_branch(repo, name):
    repo.run("git", "checkout", "-qb", name, "main")


def add_case(repo, name):
    repo.write(f"data/cases/{name}.csv", f"id,input,contains\n{name},question {name},echo\n")


def unmerged(repo):
    return repo.run("git", "diff", "--name-only", "--diff-filter=U").split()


def two_people(first, tmp_path, server, *, accept=False, dvc=False):
    """Each has a clone and a call store of their own, and adds a case. Returns the second's clone, with both."""
    first.params(generate={"model": "openai:m"}, judge={"model": "openai:j"}, probe={"texts": 0})
    first.cases(case("base", rubric="Is good."))
    first.accept()
    first.commit()
    if dvc:
        first.run("dvc", "push")
    second = first.clone(tmp_path / "second")
    for repo, name in ((first, "one"), (second, "two")):
        if dvc:
            repo.run("dvc", "pull")
        on_branch(repo, name)
        add_case(repo, name)
        repo.write(f"metrics/plots/{name}.csv", "of,a,stage,of,their,own")
        repo.accept() if accept else repo.repro()
        repo.commit()
        if dvc:
            repo.run("dvc", "push")
    second.run("git", "fetch", "-q", "origin", "one:one")
    return second


FINISHES = {
    "merge": "git commit",
    "rebase": "git rebase --continue",
    "merge --squash": "git commit",
    "cherry-pick": "git cherry-pick --continue",
}


@pytest.mark.parametrize(("join", "finish"), FINISHES.items())
def test_one_command_settles_the_results_and_nothing_is_paid_again(repo, server, tmp_path, join, finish):
    second = two_people(repo, tmp_path, server)
    paid = len(server.asked)
    second.run("git", *join.split(), "one", ok=False)
    assert "merge conflict" in second.run("gradeline", "verify", ok=False)
    assert "Run `gradeline resolve`" in second.repro(ok=False)
    assert f"Finish with `{finish}" in second.run("gradeline", "resolve")
    assert len(server.asked) == paid
    second.run("git", "-c", "core.editor=true", *finish.split()[1:])
    assert second.changes() == ""
    assert (second.path / "metrics/plots/one.csv").exists()
    assert second.statuses() == dict.fromkeys(("base", "one", "two"), "pass")
    assert "PASS" in second.clone(tmp_path / "third").run("gradeline", "verify")


def test_a_merge_that_was_committed_with_its_markers_is_settled_too(repo, server, tmp_path):
    repo.write(".gitattributes", "")
    second = two_people(repo, tmp_path, server)
    paid = len(server.asked)
    second.run("git", "merge", "one", ok=False)
    second.commit()
    assert "merge conflict" in second.run("gradeline", "verify", ok=False)
    second.run("gradeline", "resolve")
    assert len(server.asked) == paid
    assert len(second.statuses()) == 3


def test_it_asks_whose_baseline_to_keep(repo, server, tmp_path):
    second = two_people(repo, tmp_path, server, accept=True)
    second.run("git", "merge", "one", ok=False)
    conflicts = unmerged(second)
    asked = second.run("gradeline", "resolve", ok=False)
    assert "--baseline REV" in asked
    assert "one: accepted on" in asked
    assert "'nowhere' is none" in second.run("gradeline", "resolve", "--baseline", "nowhere", ok=False)
    assert "neither side" in second.run("gradeline", "resolve", "--baseline", "main", ok=False)
    assert unmerged(second) == conflicts

    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"one\n")
    subprocess.run(["gradeline", "resolve"], cwd=second.path, stdin=terminal, capture_output=True, check=True)
    os.close(keyboard), os.close(terminal)
    assert second.run("git", "diff", "--cached", "one", "--", "metrics/baseline") == ""
    assert second.detail("gate")["added"] == ["two"]


def test_a_baseline_that_one_side_moved_is_kept_and_the_other_sides_regression_trips(support):
    on_branch(support, "accepted")
    support.write("data/cases/more.csv", "id,input,contains\nmore,Can I return a lamp?,30 days\n")
    support.accept()
    support.commit()
    on_branch(support, "worse")
    support.replace(PROMPT, POLICY_LINE, "")
    support.repro(ok=False)
    support.commit()
    support.run("git", "merge", "accepted", ok=False)
    for _ in range(2):
        assert "TRIPPED" in support.run("gradeline", "resolve", ok=False)
    assert support.detail("gate")["paired"] == 73
    assert "return-window" in support.detail("gate")["broke"]
    assert unmerged(support) == []
    assert support.run("git", "diff") == ""


def test_a_case_that_only_the_discarded_baseline_passed_is_named(repo):
    repo.hook("generate", "def hook(case, prompt):\n    return prompt")
    repo.cases(case("base"))
    repo.write("data/prompts/system.md", "echo")
    repo.accept()
    repo.commit()
    on_branch(repo, "one")
    add_case(repo, "one")
    repo.accept()
    repo.commit()
    on_branch(repo, "two")
    repo.write("data/prompts/system.md", "silence")
    repo.accept()
    repo.commit()
    repo.run("git", "merge", "one", ok=False)
    assert "not kept passed `one`" in repo.run("gradeline", "resolve", "--baseline", "two", ok=False)


def test_reverting_an_accept_brings_back_the_baseline_before_it(support):
    support.params(generate={"seed": 1})
    support.accept()
    support.commit()
    add_case(support, "later")
    support.repro()
    support.commit()
    support.run("git", "revert", "--no-edit", "HEAD~1", ok=False)
    assert "git revert --continue" in support.run("gradeline", "resolve")
    assert support.run("git", "diff", "--cached", "HEAD~2", "--", "metrics/baseline") == ""


def test_peoples_own_conflicts_are_left_to_them_and_nothing_runs_on_markers(support):
    for name in ("one", "two"):
        on_branch(support, name)
        support.write(PROMPT, support.read(PROMPT) + f"- A line of {name}.\n")
        support.params(generate={"seed": len(name) + ord(name[0])})
        support.repro()
        support.commit()
    support.run("git", "merge", "one", ok=False)
    as_git_left_it = support.read(PROMPT)
    assert "yours to settle" in support.run("gradeline", "resolve", ok=False)
    assert unmerged(support) == [PROMPT, "params.yaml"]
    assert support.read(PROMPT) == as_git_left_it
    support.run("git", "checkout", "--ours", "params.yaml")
    assert f"merge conflict in `{PROMPT}`" in support.repro(ok=False)
    support.run("git", "checkout", "--theirs", PROMPT)
    support.run("git", "add", PROMPT, "params.yaml")
    assert "Running stage" not in support.run("gradeline", "resolve", "--no-run")
    support.run("gradeline", "resolve")
    assert "PASS" in support.run("gradeline", "verify")


def test_data_that_dvc_keeps_is_joined_too(tmp_path, server):
    Repo(tmp_path).run("gradeline", "init", "first", "--example", "blank", "--store", "dvc")
    first = Repo(tmp_path / "first")
    first.run("dvc", "remote", "add", "-d", "storage", tmp_path / "remote")
    second = two_people(first, tmp_path, server, dvc=True)
    paid = len(server.asked)
    second.run("git", "merge", "--squash", "one", ok=False)
    assert "data/cases.dvc" in unmerged(second)
    second.run("gradeline", "resolve")
    assert len(server.asked) == paid
    assert list(second.statuses()) == ["base", "one", "two"]
    assert second.run("git", "diff") == ""


def test_all_suites_of_a_repository_are_settled_from_its_root(tmp_path):
    app = Repo(tmp_path)
    app.run("git", "init", "-q", "--initial-branch=main")
    suites = [Repo(tmp_path / "evals" / name) for name in ("a", "b")]
    for suite in suites:
        app.run("gradeline", "init", suite.path, "--example", "blank")
        suite.hook("generate", "def hook(case, prompt):\n    return 'echo'")
    app.commit()
    for name in ("one", "two"):
        on_branch(app, name)
        for suite in suites:
            add_case(suite, name)
            suite.repro()
        app.commit()
    app.run("git", "merge", "one", ok=False)
    app.run("gradeline", "resolve")
    assert [list(suite.statuses()) for suite in suites] == [["one", "two"]] * 2
    assert unmerged(app) == []
