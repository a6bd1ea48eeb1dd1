"""Scripted and simulated users, with every kind of target."""

import json

import pytest

from repo import case, generate_and_grade
from server import Http, Say, normal, refusal
from test_providers import MODELS

SCRIPT = ["two", "three"]
GOAL = {"goal": "Count to three.", "max_turns": 5}
REMEMBERS = """
from collections import defaultdict
heard = defaultdict(list)

def hook(case, prompt):
    heard[case["session"]].append(case["input"][-1]["content"])
    return " ".join(heard[case["session"]])
"""
COMMAND = """
import json, sys
print(json.dumps("echo " + json.load(sys.stdin)["case"]["input"][-1]["content"]))
"""
USER = """
def play(case, messages):
    assert case["user"]["goal"]
    return {2: "two", 4: "three"}.get(len(messages))
"""


def use_target(repo, server, kind):
    """Each repeats the last thing said."""
    if kind == "python":
        repo.hook("generate", "def hook(case, prompt):\n    return 'echo ' + case['input'][-1]['content']")
    elif kind == "command":
        repo.write("src/echo.py", COMMAND)
        repo.params(generate={"model": "command:python src/echo.py"})
    elif kind == "http":
        repo.params(generate={"model": f"{server.url}/ask", "options": {"request": {"messages": "{{ messages }}"}}})
        server.respond = lambda asked: Http(200, {"text": f"echo {asked.user}"})
    else:
        repo.params(generate={"model": kind})


def said(output):
    return [message["content"] for message in output.messages]


@pytest.mark.parametrize("user", [SCRIPT, GOAL], ids=["scripted", "simulated"])
@pytest.mark.parametrize("kind", ["python", "command", "http", *MODELS])
def test_a_user_continues_with_any_target(repo, server, kind, user):
    use_target(repo, server, kind)
    repo.write("src/user.py", USER)
    repo.params(generate={"user": {"model": "python:src/user.py:play"}})
    repo.cases(case("a", "one", user=user))
    (output,), (grade,) = generate_and_grade()
    assert said(output) == ["one", "echo one", "two", "echo two", "three", "echo three"]
    assert (output.text, output.turns, grade.status) == ("echo three", 3, "pass")


def test_code_that_keeps_its_own_history_hears_every_turn_of_a_session(repo):
    repo.hook("generate", REMEMBERS, concurrency=4)
    repo.cases(*(case(str(n), "one", user=SCRIPT) for n in range(12)))
    assert {output.text for output in generate_and_grade()[0]} == {"one two three"}
    repo.cases(case("0", "one", user=[*SCRIPT, "four"]))  # its stored turns never reached today's process
    assert generate_and_grade()[0][0].text == "one two three four"


def test_an_endpoint_with_sessions_gets_the_latest_turn_and_is_replayed(repo, server):
    request = {"id": "{{ session }}", "say": "{{ input }}"}
    repo.params(generate={"model": f"{server.url}/ask", "options": {"request": request}})
    server.respond = lambda asked: Http(200, {"text": "Yes."})
    repo.cases(case("a", "one", user=SCRIPT))
    generate_and_grade()
    generate_and_grade()
    assert [asked.body["say"] for asked in server.asked] == ["one", "two", "three"]
    assert len({asked.body["id"] for asked in server.asked}) == 1


@pytest.fixture
def simulated(repo, server):
    repo.params(generate={"model": MODELS[0], "user": {"model": MODELS[0]}})
    repo.cases(case("a", "one", user=GOAL))
    return repo


def plays_user(server, *replies):
    def respond(asked):
        if GOAL["goal"] not in json.dumps(asked.body):
            return normal(asked)
        return replies[min(len(asked.body["messages"]) // 2, len(replies)) - 1]

    server.respond = respond


def test_a_model_plays_the_user_and_its_cost_is_apart(simulated, server):
    plays_user(server, Say("two", usage=(10, 1)), Say("[END]", usage=(10, 1)))
    printed = simulated.repro()
    (row,) = simulated.rows("outputs")
    assert [message["content"] for message in row["messages"]] == ["one", "echo one", "two", "echo two"]
    metrics = simulated.detail("generate")
    assert metrics["cost_usd"] == pytest.approx(100 * metrics["user_cost_usd"])
    assert "Cost, simulated user" in printed


def test_a_simulated_user_opens_and_stops_at_its_limit(simulated, server):
    plays_user(server, Say("more"))
    simulated.cases({"id": "a", "user": GOAL, "checks": [{"type": "contains", "value": "more"}]})
    assert said(generate_and_grade()[0][0]) == ["more", "echo more"] * 5


@pytest.mark.parametrize("reply", [Say("I", stop="length"), Say(""), refusal(400, "prompt is too long")])
def test_a_simulated_users_failure_is_an_error_and_no_fail(simulated, server, reply):
    plays_user(server, reply)
    (output,), (grade,) = generate_and_grade()
    assert output.error.startswith("simulated user: ")
    assert grade.status == "error"


def test_a_goal_needs_someone_to_play_it(simulated, server):
    simulated.params(generate={"user": {"model": "none"}})
    assert "Set generate.user.model" in simulated.repro(ok=False)


def test_an_edit_to_the_script_alone_is_run(repo, server):
    use_target(repo, server, MODELS[0])
    repo.cases(case("a", "one", user=SCRIPT))
    repo.repro()
    repo.cases(case("a", "one", user=["two", "BAD"]))
    repo.repro()
    assert repo.statuses() == {"a": "fail"}
    assert len(server.asked) == 4
