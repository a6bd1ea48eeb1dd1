"""Suites that 0.1.0 made and accepted. stored/README.md says what they hold."""

import json
from pathlib import Path

import pytest
import yaml

import gradeline
from repo import HOME, Repo

BUNDLES = Path(__file__).with_name("stored") / "0.1.0"


def released(example, tmp_path):
    """A fresh clone. Its models are at the closed port that the tests default to, so any call to one would fail."""
    Repo(tmp_path).run("git", "clone", "-q", BUNDLES / f"{example}.bundle", "suite")
    return Repo(tmp_path / "suite")


@pytest.mark.parametrize("example", ["support", "essays", "agent", "blank"])
def test_a_released_suite_upgrades_whole_with_no_call_to_a_model(example, tmp_path):
    repo = released(example, tmp_path)
    statuses, labels, agreement = repo.statuses(), repo.rows("labels"), repo.detail("agree")
    assert "Run `gradeline upgrade`" in repo.run("gradeline", "verify", ok=False)
    assert "The verdict is PASS" in repo.run("gradeline", "upgrade")
    assert "PASS" in repo.run("gradeline", "verify")
    assert repo.statuses() == statuses
    assert repo.detail("gate")["judge"]["regraded"] == len(statuses)  # so that a changed check shows as the grader's
    assert [(label["id"], label["level"], label["output"]) for label in repo.rows("labels")] == [
        (label["id"], label["level"], label["output"]) for label in labels
    ]
    assert repo.detail("agree")["kappa"] == agreement["kappa"]
    assert {row["format"] for row in repo.rows("outputs")} == {2}
    repo.commit()

    same = json.loads(repo.run("gradeline", "diff", "HEAD~1", "--format", "json"))
    assert same["cases"] == []
    assert not same["baseline_moved"]
    assert "The baseline moved too" in repo.run("gradeline", "diff", "HEAD~2")
    assert len(gradeline.load_run(repo.path, "HEAD~1")) == len(repo.rows("outputs"))
    repo.run("gradeline", "report", "--against", "HEAD~2", "--out", tmp_path / "page.html")
    for commit in repo.run("git", "log", "--format=%h", "HEAD~1").split():
        assert f"<code>{commit}</code>" in (tmp_path / "page.html").read_text()

    assert "need no change" in repo.run("gradeline", "upgrade")
    assert repo.changes() == ""


def test_a_teams_own_edits_survive(tmp_path):
    repo = released("essays", tmp_path)
    repo.replace("dvc.yaml", "  tripwire:\n", "  ours:  # our own stage\n    cmd: echo ours\n  tripwire:\n")
    repo.write("requirements.txt", repo.read("requirements.txt") + "our-package==1\n")
    workflow = ".github/workflows/gradeline.yml"
    repo.replace(workflow, "  verify:\n    runs-on: ubuntu-latest", "  verify:\n    runs-on: our-runner")
    repo.run("gradeline", "upgrade", "--no-run")
    assert repo.read(workflow) == (HOME / workflow).read_text().replace("ubuntu-latest", "our-runner", 1)
    assert repo.read("src/run.py") == (HOME / "src/run.py").read_text()
    assert (repo.path / ".github/workflows/gradeline-drift.yml").exists()
    assert repo.run("git", "check-attr", "merge", "dvc.lock") == "dvc.lock: merge: unset\n"
    assert not (repo.path / "data/run/stamps").exists()
    pipeline, current = (yaml.safe_load(text) for text in (repo.read("dvc.yaml"), (HOME / "dvc.yaml").read_text()))
    assert pipeline["stages"].pop("ours") == {"cmd": "echo ours"}
    assert pipeline == current
    assert "# our own stage" in repo.read("dvc.yaml")
    assert "&rows {cache: false" in repo.read("dvc.yaml")
    assert "our-package==1" in repo.read("requirements.txt")
    assert "gradeline==0.1.0" not in repo.read("requirements.txt")


def test_a_later_upgrade_replaces_the_wheel_that_the_suite_carries(repo):
    current = repo.read("requirements.txt")
    (wheel,) = repo.path.glob("vendor/*")
    wheel.rename(wheel.with_name("gradeline-0.1.9-py3-none-any.whl"))
    repo.replace("requirements.txt", wheel.name, "gradeline-0.1.9-py3-none-any.whl")
    repo.run("gradeline", "upgrade", "--no-run")
    assert repo.read("requirements.txt") == current
    assert list(repo.path.glob("vendor/*")) == [wheel]


def test_a_workflow_whose_edits_clash_is_kept(tmp_path):
    repo, workflow = released("essays", tmp_path), ".github/workflows/gradeline.yml"
    repo.replace(workflow, "on: pull_request", "on: [pull_request, push]")
    ours = repo.read(workflow)
    assert "your edits clash" in repo.run("gradeline", "upgrade", "--no-run")
    assert repo.read(workflow) == ours
    assert repo.read(f"{workflow}.new") == (HOME / workflow).read_text()


def test_a_plain_repro_works_too_and_the_old_baseline_still_catches_a_regression(tmp_path):
    repo = released("support", tmp_path)
    repo.repro()
    assert "PASS" in repo.run("gradeline", "verify")
    repo.write("data/prompts/support.md", "- Nothing.\n")
    repo.repro(ok=False)
    assert repo.detail("gate")["broke"]
