"""What users stored with a release must open in every later one. Never regenerate `stored/`; add to it."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from gradeline.calls.cache import cache_path
from gradeline.project.freshness import RULES_VERSION
from gradeline.project.project import Project

STORED = Path(__file__).with_name("stored") / "format-1"


@pytest.fixture
def stored(repo):
    """Its endpoints are the closed port that the tests default to, so any call would fail the run."""
    shutil.copytree(STORED, repo.path, dirs_exist_ok=True)
    return repo


def test_a_run_and_baseline_of_format_1_open_and_replay_without_a_call(stored):
    printed = stored.repro()
    assert printed.count("Calls: ") == printed.count("Calls: 0 new") > 0
    gate = stored.detail("gate")
    assert gate["verdict"] == "PASS"
    assert gate["paired"] == 2
    assert gate["tested"] == 0
    assert [gate["judge"][name] for name in ("regraded", "harsher", "milder")] == [2, [], []]  # checks have changed
    assert stored.statuses() == {"a": "pass", "b": "fail"}
    assert stored.detail("agree")["n"] == 1
    assert "0 newly failing" in stored.run("gradeline", "diff", "baseline")
    stored.run("gradeline", "report")


def test_a_call_store_of_format_1_answers_without_the_rows(stored):
    shutil.rmtree("data/run")
    cache_path(Project(Path())).parent.mkdir()
    with closing(sqlite3.connect(cache_path(Project(Path())))) as connection:
        connection.executescript(stored.read("calls.sql"))
    assert "0 calls needed" in stored.run("gradeline", "plan")


def test_results_are_the_same_for_as_long_as_the_rules_version_is(repo):
    """If this fails, raise RULES_VERSION so that users' results go stale, and store this suite's run under it."""
    shutil.copytree(STORED.with_name(f"rules-{RULES_VERSION}"), repo.path, dirs_exist_ok=True)
    repo.commit()
    repo.repro("--force")
    results = ["data/run/*.jsonl", "data/run/*.csv", "metrics"]
    assert repo.run("git", "diff", "--", *results) == ""
