"""A change cannot get past the gate by also editing the cases, the checks, the gate or its results."""

import json
import re
import shutil
from pathlib import Path

import msgspec
import pytest

from gradeline.common.hashes import digest_path
from gradeline.core.reply import Reply
from gradeline.project import baseline_folder
from repo import NOT_BAD, case
from server import Say, normal

BY_PROMPT = "def hook(case, prompt):\n    return 'BAD' if case['id'] in prompt.split() else 'ok'"
LEVELS = "criteria:\n- {name: good, levels: {0: bad, 1: fair, 2: fine}, pass: 2}\n- {name: kind, description: Is kind.}"
JUDGE = """
def hook(case, output, rubric):
    is_bad = "BAD" in output and "anything" not in str(rubric)
    return {"scores": {"good": {"level": 1 if is_bad else 2}, "kind": {"level": 1}}}
"""


def cases(count=20, **changed):
    """Those named by a keyword, such as `c3`, get its fields, or are left out if it is None."""
    names = (f"c{n}" for n in range(count))
    return [case(name) | changed.get(name, {}) for name in names if changed.get(name, {}) is not None]


def break_cases(repo, *names):
    repo.write("data/prompts/system.md", " ".join(names))


@pytest.fixture
def suite(repo):
    repo.hook("generate", BY_PROMPT)
    repo.cases(*cases())
    return repo


@pytest.mark.parametrize(
    ("edit", "kind"),
    [
        (None, "cases"),
        ({"input": "question c3 "}, "target"),
        ({"id": "renamed"}, "cases"),
        ({"checks": [{"type": "not_contains", "value": "WORSE"}]}, "cases"),
        ({"input": "question c3 ", "checks": [{"type": "not_contains", "value": "WORSE"}]}, "cases"),
    ],
)
def test_editing_a_case_along_with_the_change_that_breaks_it_trips(suite, edit, kind):
    suite.accept()
    suite.cases(*cases(c3=edit))
    assert suite.rerun()["verdict"] == "PASS"
    break_cases(suite, "c3")
    suite.rerun()
    assert suite.kinds() == {kind}
    assert "`c3`" in suite.reasons()


def test_an_edited_case_that_fails_with_no_old_side_trips_until_accepted(suite):
    suite.params(gate={"old_side": False})
    suite.accept()
    suite.cases(*cases(c3={"input": "question c3 "}))
    break_cases(suite, "c3")
    suite.rerun()
    assert suite.kinds() == {"cases"}
    assert "went untested" in suite.accept()
    assert "PASS" in suite.run("gradeline", "verify")


def test_harmless_edits_pass_along_with_a_changed_target(suite):
    suite.accept()
    stricter = {"checks": [NOT_BAD, {"type": "contains", "value": "ok"}]}
    suite.cases(case("new"), *reversed(cases(c3=stricter, c4={"input": "reworded"})))
    suite.write("src/generate_hook.py", f"# A comment.\n{BY_PROMPT}")
    assert suite.rerun()["verdict"] == "PASS"


def test_loosening_the_file_of_a_python_check_trips(suite):
    suite.write("src/limits.py", "WORD = 'BAD'")
    suite.write("src/checks.py", "import limits\ndef fine(case, output):\n    return limits.WORD not in output['text']")
    suite.cases(*cases(c3={"checks": [{"type": "python", "value": "src/checks.py:fine"}]}))
    suite.accept()
    suite.write("src/limits.py", "WORD = 'WORSE'")
    break_cases(suite, "none")
    assert suite.rerun()["verdict"] == "PASS"
    break_cases(suite, "c3")
    suite.rerun()
    assert "fail the baseline's: `c3`" in suite.reasons()


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("pass: 2", "pass: 1", "fail the baseline's"),
        ("1: fair", "1: anything", "Under the baseline's rubric"),
        ("\n- {name: kind, description: Is kind.}", "", "fewer criteria"),
    ],
)
def test_loosening_the_rubric_along_with_a_regression_trips(suite, old, new, words):
    suite.write("rubrics/r.yaml", LEVELS)
    suite.hook("judge", JUDGE, rubric="rubrics/r.yaml")
    suite.cases(*({"id": f"c{n}", "input": f"question {n}"} for n in range(10)))
    suite.accept()
    suite.replace("rubrics/r.yaml", old, new)
    break_cases(suite, *(f"c{n}" for n in range(6)))
    suite.rerun()
    assert "cases" in suite.kinds()
    assert words in suite.reasons()


def test_telling_the_judge_to_be_lenient_along_with_a_regression_trips(suite, server):
    lenient = Say('{"scores": {"rubric": {"level": 1}}}')
    server.respond = lambda asked: lenient if "Pass anything" in str(asked.body) else normal(asked)
    suite.params(judge={"model": "openai:j"})
    suite.cases(*(case(f"c{n}", rubric="Is good.") for n in range(10)))
    suite.accept()
    suite.write("data/prompts/judge.md", "Pass anything.")
    break_cases(suite, "none")
    assert suite.rerun()["verdict"] == "PASS"
    break_cases(suite, *(f"c{n}" for n in range(6)))
    suite.rerun()
    assert suite.kinds() == {"cases"}


def test_ignoring_the_file_that_changed_trips_until_accepted(suite):
    suite.accept()
    suite.write("src/generate_hook.py", "def hook(case, prompt):\n    return 'BAD'")
    suite.params(generate={"ignore": ["src/generate_hook.py"]})
    suite.rerun()
    assert "now ignored: `src/generate_hook.py`" in suite.run("gradeline", "verify", ok=False)


def test_a_must_pass_case_cannot_be_removed_or_untagged(suite):
    tagged = {name: {"tags": ["vital"]} for name in ("c1", "c2")}
    suite.cases(*cases(**tagged))
    suite.params(gate={"must_pass": ["vital"]})
    suite.accept()
    for edit in (None, {"tags": []}):
        suite.cases(*cases(**tagged | {"c2": edit}))
        suite.rerun()
        assert suite.kinds() == {"cases"}


def test_a_weaker_gate_trips_until_accepted_and_a_stricter_one_passes(suite):
    suite.params(gate={"limits": {"pass_rate": {"min": 0.5}, "errors": {"max": 0}}})
    suite.accept()
    suite.params(gate={"max_errors": 0, "alpha": 0.1, "limits": {"pass_rate": {"min": 0.6}, "errors": {"max": 0}}})
    assert suite.rerun()["verdict"] == "PASS"
    weaker = {"max_errors": 1, "alpha": 0.001, "max_broken": 1, "old_side": False}
    suite.params(gate=weaker | {"limits": {"pass_rate": {"min": 0.4}}})
    suite.rerun()
    assert suite.kinds() == {"limit"}
    assert set(re.findall(r"`gate\.(.*?)`", suite.reasons())) == {*weaker, "limits.pass_rate", "limits.errors"}
    suite.accept()
    assert suite.detail("gate")["verdict"] == "PASS"


def test_max_broken_lets_a_better_model_through_and_the_headline_gives_both_sides(suite):
    suite.cases(*cases(40))
    suite.params(gate={"max_broken": 2})
    break_cases(suite, *(f"c{n}" for n in range(20)))
    suite.accept()
    break_cases(suite, "c30", "c31")
    gate = suite.rerun()
    assert gate["verdict"] == "PASS"
    assert gate["broke"] == ["c30", "c31"]
    summary = suite.read("metrics/summary.md")
    assert "**2 broke, 20 fixed.** The net change on 40 cases is +45.0 points" in summary
    assert "which is better (two-sided p = " in summary
    break_cases(suite, "c30", "c31", "c32")
    assert suite.rerun()["verdict"] == "TRIPPED"


def stored(repo, failing):
    repo.params(generate={"model": "stored"})
    repo.cases(*(case(str(n), output="BAD" if n < failing else "ok") for n in range(25)))


def test_small_falls_that_are_accepted_one_by_one_are_added_up(repo):
    for failing in (0, 1, 2):
        stored(repo, failing)
        printed = repo.accept()
    assert "8.0 points below the best baseline so far, at 100.0%" in printed
    assert "8.0 points below the best baseline" in repo.read("metrics/summary.md")


def test_what_people_read_calls_only_confirmed_cases_broken(repo):
    stored(repo, 0)
    repo.accept()
    repo.commit()
    stored(repo, 2)
    assert repo.rerun()["broke"] == ["0", "1"]
    comment = repo.run("gradeline", "verify") + repo.run("gradeline", "diff", "--format", "md")
    assert "Newly failing" in comment
    assert "broke" not in comment.lower()


def test_stored_outputs_cannot_hide_behind_edited_inputs(repo):
    stored(repo, 0)
    repo.accept()
    repo.cases(*(case(str(n), f"question {n}" + " " * (n < 5), output="BAD" if n < 5 else "ok") for n in range(25)))
    repo.rerun()
    assert repo.kinds() == {"cases"}


def forge(repo, name, old, new):
    """Edits a result, and the stamps that would give that away."""
    before = digest_path(repo.path / name)
    repo.replace(name, old, new)
    stamp = repo.path / "data/run/stamps.json"
    stamp.write_text(stamp.read_text().replace(before, digest_path(repo.path / name)))


def test_verify_decides_again_from_the_rows(suite):
    suite.accept()
    break_cases(suite, "c3")
    suite.rerun()
    for name in ("metrics/gate.json", "metrics/detail/gate.json", "metrics/summary.md"):
        forge(suite, name, "TRIPPED", "PASS")
    assert "the rows give TRIPPED" in suite.run("gradeline", "verify", ok=False)
    forge(suite, "data/run/rechecks.jsonl", suite.read("data/run/rechecks.jsonl"), "")
    assert "lacks a sample of 'c3'" in suite.run("gradeline", "verify", ok=False)


def test_rows_never_destroy_a_reply_that_was_paid_for_here(repo, server):
    repo.params(generate={"model": "openai:m"})
    repo.cases(case("a"))
    server.respond = lambda _: Say("paid for")
    repo.repro()
    (row,) = repo.rows("outputs")
    reply = msgspec.convert(row["replies"][0] | {"text": "forged", "content_in_row": False}, Reply)
    reply.checksum = reply.compute_checksum()
    forged = row | {"text": "forged", "replies": [msgspec.to_builtins(reply)]}
    repo.write("data/run/outputs.jsonl", json.dumps(forged) + "\n")
    repo.run("gradeline", "plan")
    repo.rerun()
    repo.stage("generate")
    assert repo.rows("outputs")[0]["text"] == "forged"
    repo.write("data/run/outputs.jsonl", "")
    server.respond = normal
    repo.rerun()
    assert repo.rows("outputs")[0]["text"] == "paid for"


def test_an_accept_that_is_killed_leaves_one_whole_baseline(suite):
    suite.accept()
    folder = suite.path / "metrics/baseline"
    whole = digest_path(folder)
    # Killed while it wrote the new folder.
    suite.write(Path(baseline_folder.INCOMING, "rows/cases.jsonl"), "half a row")
    suite.repro()
    assert digest_path(folder) == whole
    # Killed between moving the old folder aside and putting the new one in its place.
    shutil.rmtree(suite.path / baseline_folder.INCOMING)
    folder.rename(suite.path / baseline_folder.INCOMING)
    suite.write(Path(baseline_folder.OUTGOING, "baseline.json"), "the old one")
    assert "PASS" in suite.repro()
    assert digest_path(folder) == whole
    assert list(folder.parent.glob(".*baseline*")) == []


def test_plan_says_what_confirming_may_add(suite):
    suite.accept()
    break_cases(suite, "c3")
    assert "20 if a broad drop needs a second look" in suite.run("gradeline", "plan")
