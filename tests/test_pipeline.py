"""The daily loop, through real DVC and git."""

import csv
import io
import json
import shutil

import pytest

from repo import HOME, POLICY_LINE, Repo, case
from server import normal

PROMPT = "data/prompts/support.md"


def experiments(repo):
    rows = csv.DictReader(io.StringIO(repo.run("dvc", "exp", "show", "--csv")))
    return {row["Experiment"]: row for row in rows if row["Experiment"]}


def test_a_removed_policy_line_trips_and_undoing_it_costs_nothing(support):
    support.repro()
    assert support.changes() == ""
    support.replace(PROMPT, POLICY_LINE, "")
    printed = support.repro(ok=False)
    broke = support.detail("gate")["broke"]
    assert len(broke) == 9
    assert all(name in printed for name in broke)
    assert "return-window" in broke
    assert "TRIPPED" in support.run("dvc", "metrics", "diff", "--md")
    assert "TRIPPED" in support.run("gradeline", "verify", ok=False)
    support.run("dvc", "exp", "run", "--name", "no-returns")
    assert experiments(support)["no-returns"]["verdict"] == "TRIPPED"
    support.repro(ok=False)
    support.run("git", "checkout", "HEAD", "--", PROMPT)
    printed = support.repro()
    assert printed.count("Calls: ") == printed.count("Calls: 0 new") > 0
    assert support.run("git", "diff", "HEAD", "--stat") == ""


def test_queued_experiments_run_their_own_code_and_share_the_store(support):
    support.write("data/prompts/short.md", support.read(PROMPT).replace(POLICY_LINE, ""))
    support.run("git", "add", "data/prompts/short.md")
    support.run("dvc", "exp", "run", "--queue", "--name", "short", "-S", "generate.prompt=data/prompts/short.md")
    code = support.read("src/assistant.py")
    support.write("src/assistant.py", "raise RuntimeError('edited after queueing')")
    support.run("dvc", "exp", "run", "--run-all")
    support.write("src/assistant.py", code)
    assert [experiments(support)["short"][key] for key in ("verdict", "pass_rate")] == ["TRIPPED", "0.75"]
    assert len(json.loads(support.run("gradeline", "diff", "HEAD", "short", "--format", "json"))["broke"]) == 9
    support.params(generate={"prompt": "data/prompts/short.md"})
    assert "0 calls needed" in support.run("gradeline", "plan")


def test_a_temporary_experiment_with_another_pass_mark_makes_no_call(support):
    printed = support.run("dvc", "exp", "run", "--temp", "-S", "rubrics/support.yaml:criteria.0.pass=4")
    assert printed.count("Calls: ") == printed.count("Calls: 0 new") > 0


def test_running_again_rewrites_every_byte_the_same(support):
    support.repro("--force")
    assert support.changes() == ""
    status = json.loads(support.run("dvc", "status", "--json"))
    assert status == {"prepare": ["always changed"], "tripwire": ["always changed"]}


def test_a_label_edit_runs_no_stage_before_agree(support):
    support.write("data/labels/more.csv", "id,criterion,level,output\nreturn-window,polite,no,Go away")
    printed = support.repro()
    assert "'generate' didn't change" in printed
    assert "'grade' didn't change" in printed
    assert "'agree' didn't change" not in printed


@pytest.mark.parametrize("forgery", [("commit", "-f"), ("exp", "save")])
def test_results_that_dvc_calls_current_are_caught_and_a_plain_repro_mends_them(support, forgery):
    support.replace(PROMPT, POLICY_LINE, "")
    support.run("dvc", *forgery)
    for command in ("verify", "accept", "report", "diff", "export"):
        assert "The results are stale" in support.run("gradeline", command, ok=False)
    support.repro(ok=False)
    assert len(support.detail("gate")["broke"]) == 9


def test_an_edit_during_a_run_is_caught(repo, server):
    server.respond = lambda asked: repo.write("data/prompts/system.md", "Edited") or normal(asked)
    repo.params(generate={"model": "openai:m"})
    repo.cases(case("a"))
    assert "data/prompts/system.md changed since generate ran" in repo.repro(ok=False)
    repo.repro()
    assert server.asked[-1].body["messages"][0]["content"] == "Edited"


def test_verify_needs_no_key_or_endpoint_and_a_crlf_file_survives_a_clone(repo, server, tmp_path, monkeypatch):
    repo.write("data/cases/a.csv", "id,input,contains\r\na,hello,echo\r\n")
    repo.accept()
    repo.commit()
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", "http://127.0.0.1:9")
    repo.run("git", "-c", "core.autocrlf=true", "clone", "-q", ".", tmp_path / "clone")
    assert "PASS" in Repo(tmp_path / "clone").run("gradeline", "verify")


def test_only_an_upgrade_that_changes_results_makes_them_stale_and_it_costs_no_call(repo, server):
    repo.cases(case("a", rubric="Is good."))
    repo.accept()
    paid = len(server.asked)
    # Beside src/run.py, a changed copy of the package takes the installed one's place.
    shutil.copytree(HOME / "src/gradeline", repo.path / "src/gradeline")
    repo.write("src/gradeline/suite.py", repo.read("src/gradeline/suite.py") + "# a later release\n")
    assert "PASS" in repo.stage("tripwire")
    repo.replace("src/gradeline/project/freshness.py", "RULES_VERSION = ", "RULES_VERSION = 1 + ")
    assert "another version" in repo.stage("tripwire", ok=False)
    assert "Running stage 'grade'" in repo.repro()
    assert len(server.asked) == paid


def test_a_switch_shows_each_call(repo, server, monkeypatch):
    repo.cases(case("a"), case("b"))
    assert repo.run("gradeline", "--verbose", "try", "a").count("1000 tokens in, 100 out") == 1
    monkeypatch.setenv("GRADELINE_LOG", "debug")
    printed = repo.stage("prepare", "generate")
    assert printed.count("came from the store") == 1
    assert printed.count("target anthropic:claude-sonnet-5-6: call") == 2


@pytest.mark.parametrize("file", ["data/run/stamps.json", "metrics/baseline/baseline.json", "data/run/outputs.jsonl"])
def test_a_newer_format_is_refused(support, file):
    support.write(file, support.read(file).replace('"format": 2', '"format": 3').replace('"format":2', '"format":3'))
    assert "has format 3" in support.repro(ok=False)


def test_plots_show_tags_and_the_confusion_matrix(support):
    support.replace(PROMPT, POLICY_LINE, "")
    support.repro(ok=False)
    plots = json.loads(support.run("dvc", "plots", "diff", "--json"))["data"]
    tags = plots["metrics/plots/tags.csv"][0]["content"]["data"]["values"]
    assert {row["rev"]: row["pass_rate"] for row in tags if row["tag"] == "returns"} == {
        "HEAD": "0.9375",
        "workspace": "0.375",
    }
    assert plots["metrics/plots/confusion.csv"][0]["content"]["data"]["values"]


def test_headline_metrics_stay_few(support):
    shown = json.loads(support.run("dvc", "metrics", "show", "--json"))[""]["data"]
    keys = [key for file in shown.values() for key in file["data"]]
    headline = {"cost_usd", "pass_rate", "score", "errors", "agreement", "kappa", "quotes_found", "flip_rate"}
    assert sorted(keys) == sorted([*headline, "verdict", "change"])
