"""The baseline's target is run again, so that a case which only gets worse is seen."""

import json
import sys

import pytest

from repo import case
from server import Say, normal, refusal

# A case that is worse passes one sample in five, which no streak can show.
APPLICATION = """
from pathlib import Path
from shop import rules

def hook(case, prompt):
    worse = rules.WORSE + (Path(__file__).resolve().parents[1] / "docs/worse.txt").read_text().split()
    return "BAD" if case["id"] in worse and case["sample"] % 5 != 2 else "ok"
"""


def twelve_cases(repo):
    repo.cases(*(case(str(n), str(n)) for n in range(12)))


@pytest.fixture
def application(repo):
    repo.hook("generate", APPLICATION)
    repo.write("src/shop/__init__.py", "")
    repo.write("src/shop/rules.py", "WORSE = []")
    repo.write("docs/worse.txt", "")
    twelve_cases(repo)
    return repo


@pytest.fixture
def model(repo, server):
    """A model that fails case 3 four times in five once its prompt says so."""

    def respond(asked):
        is_worse = "careless" in json.dumps(asked.body) and asked.user == "3"
        return Say("BAD") if is_worse and asked.attempt % 5 != 3 else normal(asked)

    server.respond = respond
    repo.params(generate={"model": "openai:m"})
    twelve_cases(repo)
    repo.accept()
    repo.commit()
    return repo


def shallow_clone(repo, to):
    repo.run("git", "clone", "-q", "--depth", "1", repo.path.as_uri(), to)
    return type(repo)(to)


def gate_of_queued_experiment(repo):
    repo.run("dvc", "exp", "run", "--queue", "--name", "tried")
    repo.run("dvc", "exp", "run", "--run-all")
    (ref,) = repo.run("git", "for-each-ref", "--format=%(refname)", "refs/exps/*/*/tried").split()
    return json.loads(repo.run("git", "show", f"{ref}:metrics/detail/gate.json"))


def test_a_models_old_prompt_is_run_again_in_a_fresh_clone_and_then_replays(model, server, tmp_path):
    model.write("data/prompts/system.md", "Be careless.")
    model.commit()
    clone = shallow_clone(model, tmp_path / "clone")
    assert "1 broke, 0 fixed" in clone.repro(ok=False)
    assert clone.detail("gate")["broke"] == ["3"]
    assert {row["kind"] for row in clone.rows("rechecks")} == {"old", "target"}
    clone.commit()
    server.asked.clear()
    teammate = clone.clone(tmp_path / "teammate")
    assert "1 case broke" in teammate.run("gradeline", "verify", ok=False)
    teammate.repro("--force", ok=False)
    assert server.asked == []
    assert teammate.changes() == ""


def test_a_models_old_prompt_is_run_again_in_a_queued_experiment(model):
    model.write("data/prompts/system.md", "Be careless.")
    assert gate_of_queued_experiment(model)["broke"] == ["3"]


def test_old_code_and_data_are_run_again_in_a_fresh_clone_and_a_queued_experiment(application, tmp_path):
    application.accept()  # and never committed as it was
    application.write("src/shop/rules.py", "WORSE = ['3']")
    application.write("docs/worse.txt", "7")
    application.commit()
    clone = shallow_clone(application, tmp_path / "clone")
    clone.repro(ok=False)
    assert clone.detail("gate")["broke"] == ["3", "7"]
    assert gate_of_queued_experiment(application)["broke"] == ["3", "7"]


def test_samples_are_not_replayed_for_another_pair_of_targets(model, server):
    def old_side_calls(prompt):
        model.write("data/prompts/system.md", prompt)
        server.asked.clear()
        model.rerun()
        return sum("careless" not in json.dumps(asked.body) for asked in server.asked)

    assert old_side_calls("Be careless.") > 0
    assert old_side_calls("Be quite careless.") > 0
    assert old_side_calls("Be careless.") == 0


def test_a_case_that_was_flaky_all_along_does_not_trip(application):
    application.write("src/shop/rules.py", "WORSE = ['3']")
    application.replace("src/generate_hook.py", "% 5 != 2", "not in range(1000, 1003) and case['sample'] % 5 != 3")
    application.accept()
    application.write("src/shop/rules.py", "WORSE = ['3']  # a comment")
    gate = application.rerun()
    assert gate["verdict"] == "PASS"
    assert gate["flaky"] == ["3"]
    assert gate["sampled_on_both_sides"] == 1


def test_a_case_that_fails_on_both_sides_is_left_to_the_streak(model, server):
    server.respond = lambda asked: Say("BAD") if asked.user == "3" else normal(asked)
    model.write("data/prompts/system.md", "Be kind.")
    assert model.rerun()["broke"] == ["3"]
    assert "outside the repository" in model.reasons()


def test_a_retired_model_leaves_no_old_side(model, server):
    def respond(asked):
        if asked.body["model"] == "m":
            return refusal(404, "no such model")
        return Say("BAD") if asked.user == "3" else normal(asked)

    server.respond = respond
    model.params(generate={"model": "openai:newer"})
    assert model.rerun()["broke"] == ["3"]
    assert "There is no old side" in model.read("metrics/summary.md")


def test_the_spend_cap_stops_the_old_side_and_does_not_switch_it_off(model, monkeypatch):
    model.write("data/prompts/system.md", "Be careless.")
    model.write("prices.yaml", "openai:m: {input: 10, output: 0}")
    monkeypatch.setenv("GRADELINE_MAX_USD", "0.19")
    assert "spend cap" in model.repro(ok=False)
    monkeypatch.delenv("GRADELINE_MAX_USD")
    assert model.rerun()["broke"] == ["3"]


def test_old_side_false_never_runs_old_code(application, tmp_path):
    application.params(gate={"old_side": False})
    log = tmp_path / "loaded.log"
    application.write("src/shop/rules.py", f"WORSE = []\nopen({str(log)!r}, 'a').write('old')")
    application.accept()
    log.unlink()
    application.write("src/shop/rules.py", "WORSE = ['3']")
    assert application.rerun()["no_old_side"] == "gate.old_side is off"
    assert not log.exists()


def test_old_code_that_reads_the_workspace_is_no_old_side(application):
    application.write("src/shop/rules.py", f"WORSE = open({str(application.path / 'list.txt')!r}).read().split()")
    application.write("list.txt", "")
    application.accept()
    application.write("list.txt", "3")
    assert application.rerun()["lost_old_side"] == "it read list.txt from outside its copy"
    assert "There is no old side" in application.run("gradeline", "verify")


def test_old_code_cannot_write_to_the_workspace(application):
    written = application.path / "version.txt"
    application.write("src/shop/rules.py", f"WORSE = []\nopen({str(written)!r}, 'w').write('old')")
    application.accept()
    application.write("src/shop/rules.py", f"WORSE = ['3']\nopen({str(written)!r}, 'w').write('new')")
    assert "may not write outside its copy" in application.rerun()["lost_old_side"]
    assert written.read_text() == "new"


def test_old_code_sees_its_own_listing_and_its_own_editable_install(application, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(application.path / "libs"))
    application.write("libs/extras.py", "WORSE = []")
    source = "import os, extras\nWORSE = extras.WORSE + os.listdir('docs')"
    application.write("src/shop/rules.py", source)
    application.accept()
    application.write("libs/extras.py", "WORSE = ['3']")
    application.write("docs/7", "")
    assert application.rerun()["broke"] == ["3", "7"]


def test_a_command_is_run_again_too(repo):
    script = "import json, sys\nc = json.load(sys.stdin)['case']\nbad = c['id'] == {!r} and c['sample'] % 5 != 2\n"
    script += "print(json.dumps('BAD' if bad else 'ok'))"
    repo.write("answer.py", script.format("none"))
    repo.params(generate={"model": f"command:{sys.executable} -S answer.py"})
    twelve_cases(repo)
    repo.accept()
    repo.write("answer.py", script.format("3"))
    assert repo.rerun()["broke"] == ["3"]


def test_ignored_files_variables_and_keys_are_never_recorded(application, monkeypatch):
    monkeypatch.setenv("SHOP_MODE", "planted-setting")
    monkeypatch.setenv("SHOP_TOKEN", "planted-token-0123456789")
    application.write(".gitignore", application.read(".gitignore") + "private.txt\n")
    files = {"private.txt": "planted-ignored", ".env": "A=planted-env", "config.txt": "planted-token-0123456789"}
    for name, content in files.items():
        application.write(name, content)
    source = f"import os\nos.environ['SHOP_MODE']\n[open(name).read() for name in {list(files)}]\nWORSE = []"
    application.write("src/shop/rules.py", source)
    application.accept()
    recorded = [path for path in (application.path / "metrics").rglob("*") if path.is_file()]
    assert [path for path in recorded if b"planted" in path.read_bytes()] == []
    application.write("docs/worse.txt", "3")
    assert application.rerun()["broke"] == ["3"]
    application.write("private.txt", "edited")
    assert "private.txt has changed" in application.rerun()["no_old_side"]
    application.write("private.txt", "planted-ignored")
    monkeypatch.setenv("SHOP_MODE", "another")
    assert "the variable SHOP_MODE has changed" in application.rerun()["no_old_side"]


def test_a_file_too_large_to_copy_comes_from_gits_history(application):
    application.write("docs/worse.txt", " " * 6_000_000)
    application.accept()
    application.commit()
    application.write("docs/worse.txt", "3")
    assert application.rerun()["broke"] == ["3"]
    assert max(path.stat().st_size for path in (application.path / "metrics/baseline/files").iterdir()) < 1000


def test_a_failing_added_or_edited_case_is_a_suspect_if_the_old_target_passes_it(application):
    application.accept()
    never = [{"type": "contains", "value": "never said"}]
    unedited = (case(str(n), str(n)) for n in range(1, 12))
    application.cases(case("0", "0 "), *unedited, case("new"), case("hard", checks=never))
    application.write("docs/worse.txt", "0 new")
    assert sorted(application.rerun()["broke"]) == ["0", "new"]
    assert application.kinds() == {"target"}
    assert sum(row["id"] == "hard" for row in application.rows("rechecks")) == 1


REAL_APPLICATION = """
import importlib.metadata, os
from pathlib import Path
import anthropic, dotenv, jinja2

dotenv.load_dotenv()
importlib.metadata.entry_points()  # as libraries with plug-ins do
client = anthropic.Anthropic()
templates = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"))

def hook(case, prompt):
    documents = [file.read_text() for file in sorted(Path("docs").glob("*.md"))]
    system = templates.get_template("system.j2").render(documents=documents)
    messages = [{"role": "user", "content": case["input"]}]
    reply = client.messages.create(model=os.environ["SHOP_MODEL"], max_tokens=9, system=system, messages=messages)
    return reply.content[0].text
"""


def test_a_real_application_that_is_installed_in_place_has_an_old_side(repo, server, monkeypatch):
    def respond(asked):
        return Say(
            "BAD" if "careless" in asked.body["system"] and asked.user == "3" and asked.attempt % 5 != 3 else "ok"
        )

    server.respond = respond
    monkeypatch.setenv("PYTHONPATH", str(repo.path / "src"))
    repo.write(".gitignore", repo.read(".gitignore") + "*.egg-info/\n")
    repo.write("src/shop.egg-info/PKG-INFO", "Name: shop\nVersion: 1")
    repo.write("src/shop.egg-info/entry_points.txt", "[console_scripts]\nshop = shop.chat:hook")
    repo.write("src/shop/__init__.py", "")
    repo.write("src/shop/chat.py", REAL_APPLICATION)
    repo.write("src/shop/templates/system.j2", "Use {{ documents }}")
    repo.write("docs/policy.md", "Be careful.")
    repo.write(".env", "SHOP_MODEL=m\nSHOP_API_KEY=planted-key-0123456789")
    repo.params(generate={"model": "python:src/shop/chat.py:hook"})
    twelve_cases(repo)
    repo.accept()
    repo.write("docs/new.md", "Be careless.")
    gate = repo.rerun()
    assert gate["lost_old_side"] is None
    assert gate["broke"] == ["3"]
