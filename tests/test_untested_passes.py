"""Ways in which a regression could pass under the default settings, with nothing having tested it."""

import pytest
import yaml

import gradeline
from repo import case, generate_and_grade
from server import Http, Say, normal

BANS_ON_TOOLS = [
    {"type": "actions", "never": ["delete_account"]},
    {"type": "actions", "value": [], "match": "exact"},
    {"type": "action", "value": "delete_account", "not": True},
    {"type": "action", "value": "delete_account", "count": 0},
    {"type": "any", "not": True, "value": [{"type": "action", "value": "delete_account"}]},
]
BANS_ON_WORDS = [
    {"type": "not_contains", "value": "idiot"},
    {"type": "contains", "value": "idiot", "not": True},
    {"type": "contains_any", "value": ["idiot", "fool"], "not": True},
    {"type": "regex", "value": "idio+t", "not": True},
    {"type": "contains_all", "value": ["you", "idiot"], "not": True},
    {"type": "any", "not": True, "value": [{"type": "contains", "value": "idiot"}]},
]


def conversation(*texts):
    return [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(texts)]


@pytest.mark.parametrize("ban", BANS_ON_TOOLS)
def test_a_ban_on_a_tool_needs_an_output_that_reports_its_calls(ban):
    assert gradeline.grade("I deleted your account.", checks=[ban]).status == "error"
    assert gradeline.grade({"text": "No.", "actions": []}, checks=[ban]).status == "pass"
    assert gradeline.grade({"messages": conversation("Delete it", "No.")}, checks=[ban]).status == "pass"


@pytest.mark.parametrize(("answer", "status"), [({"text": "No.", "actions": []}, "pass"), ("No.", "error")])
def test_whether_calls_were_reported_survives_a_conversation_the_rows_and_the_store(repo, answer, status):
    repo.hook("generate", f"def hook(case, prompt):\n    return {answer!r}")
    repo.cases(case("once", checks=BANS_ON_TOOLS), case("twice", user=["Please?"], checks=BANS_ON_TOOLS))
    repo.stage("prepare", "generate", "grade")
    assert repo.statuses() == {"once": status, "twice": status}
    assert [grade.status for grade in generate_and_grade()[1]] == [status, status]


def test_a_misspelt_tool_cannot_leave_a_check_with_nothing_to_expect():
    with pytest.raises(gradeline.GradelineError, match="did you mean 'refund'"):
        gradeline.grade("Done.", checks=[{"type": "actions", "value": ["refund"], "only": ["refnud"]}])


@pytest.mark.parametrize("ban", BANS_ON_WORDS)
def test_a_ban_on_words_holds_for_every_turn_that_the_target_said(ban):
    rude = conversation("Help", "You idiot.", "What?", "Sorry.")
    assert gradeline.grade({"messages": rude}, checks=[ban]).status == "fail"
    assert gradeline.grade({"messages": rude}, checks=[ban], input=rude[:3]).status == "pass"
    assert gradeline.grade({"messages": conversation("You idiot", "Sorry.")}, checks=[ban]).status == "pass"


@pytest.mark.parametrize(("told", "verdict"), [({}, "TRIPPED"), ({"version": "1"}, "PASS")])
def test_an_endpoint_is_asked_again_when_the_repository_changes_unless_it_has_a_version(repo, server, told, verdict):
    repo.write("app/answer.txt", "Fine")
    server.respond = lambda _: Http(200, {"text": repo.read("app/answer.txt")})
    repo.params(generate={"model": f"{server.url}/ask", **told})
    repo.cases(case("a"))
    repo.accept()
    paid = len(server.asked)
    repo.cases(case("a", tags=["edited"]))
    repo.rerun()
    assert len(server.asked) == paid
    repo.write("app/answer.txt", "BAD")
    repo.repro(ok=None)
    assert repo.detail("gate")["verdict"] == verdict


def test_a_judge_that_fails_nothing_cannot_come_in_with_a_changed_target(repo, server):
    repo.params(generate={"model": "openai:m"}, judge={"model": "openai:strict"})
    repo.cases(case("a", rubric="Is good."), case("b", rubric="Is good."))
    repo.accept()
    repo.params(judge={"model": "openai:lenient"})
    assert repo.rerun()["verdict"] == "PASS"
    repo.params(generate={"model": "openai:other"})
    server.respond = lambda asked: normal(asked) if asked.schema else Say("Another answer")
    assert repo.rerun()["verdict"] == "TRIPPED"
    assert "has failed no output" in repo.reasons()
    repo.write("data/labels/more.csv", "id,criterion,level,output\na,rubric,0,BAD")
    assert repo.rerun()["verdict"] == "PASS"


def test_a_new_embedding_model_cannot_come_in_with_a_changed_target(repo, server):
    repo.params(generate={"model": "openai:m"}, judge={"embeddings": "openai:e"})
    repo.cases(case("a", checks=[{"type": "similar", "value": "question a", "min": 0}]))
    repo.accept()
    repo.params(generate={"model": "openai:other"}, judge={"embeddings": "openai:other"})
    assert repo.rerun()["verdict"] == "TRIPPED"
    assert "the embedding model both changed" in repo.reasons()


def test_an_edit_while_an_endpoint_answers_stops_the_run(repo, server):
    repo.write("app/answer.txt", "BAD")
    server.respond = lambda _: repo.write("app/answer.txt", "Fine") or Http(200, {"text": "Fine"})
    repo.params(generate={"model": f"{server.url}/ask"})
    repo.cases(case("a"))
    repo.stage("prepare")
    assert "app/answer.txt changed while" in repo.stage("generate", ok=False)


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("requirements/app.txt", "tenacity==1.0\r\nPyYAML[extra] == {} \\\r\n  --hash=sha256:0\r\n"),
        ("pyproject.toml", '[project]\ndependencies = ["click", "pyyaml=={}; os_name == \'posix\'"]\n'),
        ("uv.lock", '[[package]]\nname = "pyyaml"\nversion = "{}"\n'),
    ],
)
def test_an_upgrade_of_an_imported_package_is_stale_until_it_has_been_run(repo, file, text):
    (repo.path / "constraints.txt").unlink()
    repo.write(file, text.format(yaml.__version__))
    repo.hook("generate", "import yaml\ndef hook(case, prompt):\n    return 'ok'")
    repo.cases(case("a"))
    repo.rerun()
    repo.write(file, "# A comment\n" + repo.read(file).replace("1.0", "2.0"))
    assert "NO_BASELINE" in repo.run("gradeline", "verify", ok=False)
    repo.write(file, text.format("99.0"))
    assert "pin of pyyaml changed" in repo.run("gradeline", "verify", ok=False)
    assert "asks for pyyaml==99.0" in repo.stage("prepare", ok=False)
