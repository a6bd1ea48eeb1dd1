"""The workflows that `init` writes, run step by step on a merge commit in a clean clone."""

import pytest

from actions import GitHub
from repo import POLICY_LINE, Repo, case
from server import KEY, Say, normal

PROMPT, WORKFLOW = "data/prompts/support.md", ".github/workflows/gradeline.yml"


@pytest.fixture
def github(support, tmp_path):
    support.run("git", "checkout", "-qb", "change")
    return GitHub(support, tmp_path / "github")


@pytest.fixture
def hosted(repo, server):
    repo.params(generate={"model": "openai:m"}, judge={"model": "openai:j"})
    repo.cases(*(case(name) for name in "abcdef"))
    repo.accept()
    return repo


def test_a_regression_fails_the_check_and_its_fix_updates_the_same_comment(support, github):
    support.replace(PROMPT, POLICY_LINE, "")
    support.repro(ok=False)
    support.commit()
    assert github.pull_request("change")["verify"].failed
    assert "gradeline: TRIPPED" in github.comments[0]
    assert "9 newly failing" in github.comments[0]
    support.run("git", "checkout", "main", "--", PROMPT)
    support.repro()
    support.commit()
    jobs = github.pull_request("change")
    assert not jobs["verify"].failed
    assert not jobs["comment"].failed
    assert ["gradeline: PASS" in comment for comment in github.comments] == [True]


def test_a_failed_install_is_said_in_the_comment(support, github):
    support.run("git", "rm", "-rq", "vendor")
    support.commit()
    jobs = github.pull_request("change")
    assert jobs["verify"].failed
    assert not jobs["comment"].failed
    assert "NOT CHECKED\n\nInstalling requirements.txt failed" in github.comments[0]


def test_a_push_that_leaves_main_stale_fails(support, github):
    support.run("git", "checkout", "-q", "main")
    support.replace(PROMPT, POLICY_LINE, "")
    support.commit()
    jobs = github.run("gradeline.yml", "push")
    assert list(jobs) == ["verify"]
    assert jobs["verify"].failed
    assert f"{PROMPT} changed" in jobs["verify"].summary


def test_the_workflow_can_run_the_evaluation_with_a_cache_and_a_cap_and_never_for_a_fork(hosted, server, tmp_path):
    hosted.replace(WORKFLOW, 'EVALUATE: "false"', 'EVALUATE: "true"')
    hosted.write(".gitignore", hosted.read(".gitignore") + "/data/run/\n/metrics/*\n!/metrics/baseline/\n")
    assert "Git ignores" not in hosted.repro()
    hosted.commit()
    hosted.run("git", "checkout", "-qb", "change")
    hosted.write("data/prompts/system.md", "Be worse.")
    hosted.commit()
    server.respond = lambda asked: Say("BAD") if "Be worse" in str(asked.body) else normal(asked)
    github = GitHub(hosted, tmp_path / "github", GRADELINE_OPENAI_API_KEY=KEY)

    paid = len(server.asked)
    jobs = github.pull_request("change", fork=True)
    assert list(jobs) == ["verify"]
    assert jobs["verify"].failed
    assert len(server.asked) == paid

    hosted.write("prices.yaml", "openai:m: {input: 1000000, output: 1000000}\n")
    hosted.commit()
    assert "GRADELINE_MAX_USD=5" in github.pull_request("change")["verify"].log
    assert "Running the evaluation failed" in github.comments[0]
    assert len(server.asked) == paid

    hosted.run("git", "reset", "-q", "--hard", "HEAD~1")
    assert github.pull_request("change")["verify"].failed
    assert "6 broke" in github.comments[0]
    assert server.asked[-1].headers["authorization"] == f"Bearer {KEY}"
    paid = len(server.asked)
    assert "6 broke" in github.pull_request("change")["verify"].summary
    assert len(server.asked) == paid


def test_the_nightly_check_sees_a_model_change_under_an_unchanged_repository(hosted, server, tmp_path):
    hosted.commit()
    github = GitHub(hosted, tmp_path / "github", GRADELINE_OPENAI_API_KEY=KEY)
    assert "gradeline: PASS" in github.run("gradeline-drift.yml", "schedule")["drift"].summary
    server.respond = lambda asked: Say("BAD")
    job = github.run("gradeline-drift.yml", "schedule")["drift"]
    assert job.failed
    assert "gradeline: TRIPPED" in job.summary


def test_a_suite_with_a_submodule_and_imported_cases_passes_as_it_did_at_home(tmp_path, monkeypatch):
    for name, value in {"COUNT": "1", "KEY_0": "protocol.file.allow", "VALUE_0": "always"}.items():
        monkeypatch.setenv(f"GIT_CONFIG_{name}", value)
    shared, app = Repo(tmp_path / "shared"), Repo(tmp_path / "app")
    shared.write("words.py", "WORD = 'ok'")
    shared.write("cases.csv", "id,input,equals\na,q,ok")
    app.write("README.md", "An application")
    for repo in (shared, app):
        repo.run("git", "init", "-q", "--initial-branch=main")
        repo.commit()
    app.run("git", "submodule", "add", "-q", shared.path, "library")
    app.run("gradeline", "init", "our evals", "--example", "blank")
    suite = Repo(app.path / "our evals")
    suite.hook("generate", "from library.words import WORD\ndef hook(case, prompt):\n    return WORD")
    suite.run("dvc", "import", shared.path, "cases.csv", "-o", "data/cases/shared.csv")
    assert "Git ignores" not in suite.accept()
    app.run("git", "checkout", "-qb", "change")
    app.commit()
    job = GitHub(app, tmp_path / "github").pull_request("change", "gradeline-our-evals.yml")["verify"]
    assert not job.failed, job.log + job.summary
    assert "gradeline: PASS" in job.summary


def test_data_that_dvc_keeps_is_pulled(tmp_path):
    Repo(tmp_path).run("gradeline", "init", "private", "--example", "essays", "--store", "dvc")
    repo = Repo(tmp_path / "private")
    repo.run("dvc", "remote", "add", "-d", "storage", tmp_path / "remote")
    repo.accept()
    repo.commit()
    github = GitHub(repo, tmp_path / "github")
    assert github.run("gradeline.yml", "push")["verify"].outputs == {"failed": "Pulling the data from DVC"}
    repo.run("dvc", "push")
    assert not github.run("gradeline.yml", "push")["verify"].failed
