"""A model's tools are run, with every provider."""

import json
import os
import signal
import threading

import pytest

from conftest import made
from repo import case, generate_and_grade
from server import Say, wait_for
from test_providers import MODELS

TOOLS = """
- name: add
  description: Adds to the total.
  input_schema: {type: object, properties: {n: {type: integer}}, required: [n]}
  run: src/tools.py:add
- name: jam
  run: src/tools.py:jam
- name: hang
  run: src/tools.py:hang
- name: hand_over
"""
CODE = """
import os, time

def add(state, n):
    with open(os.environ["TOOL_LOG"], "a") as log:
        log.write("ran\\n")
    state["total"] = state.get("total", 0) + n
    return {"total": state["total"]}

def jam(state):
    raise KeyError("no such drawer")

def hang(state):
    time.sleep(60)
"""
TOTAL_IS_13 = {"type": "state", "value": {"total": 13}}
ADDING = [
    Say("Adding.", thinking="Two at once.", tools=[("add", {"n": 1}), ("add", {"n": 2})]),
    Say(tools=[("add", {"n": 0})]),
    Say("It is 13."),
]


def turn_of(asked):
    return sum(message["role"] == "assistant" for message in asked.body["messages"])


@pytest.fixture
def tool_runs(tmp_path, monkeypatch):
    (log := tmp_path / "tool.log").touch()
    monkeypatch.setenv("TOOL_LOG", str(log))
    return lambda: len(log.read_text().split())


@pytest.fixture
def agent(repo, server, tool_runs):
    repo.write("data/tools.yaml", TOOLS)
    repo.write("src/tools.py", CODE)
    repo.params(generate={"model": MODELS[0], "tools": "data/tools.yaml"})
    repo.cases(case("a", state={"total": 10}, checks=[TOTAL_IS_13]))
    server.respond = lambda asked: ADDING[turn_of(asked)]
    return repo


@pytest.mark.parametrize("model", MODELS)
def test_parallel_calls_are_answered_and_thinking_goes_back(agent, server, model):
    agent.params(generate={"model": model, "repeats": 2})
    outputs, grades = generate_and_grade()
    assert [grade.status for grade in grades] == ["pass", "pass"]  # each sample starts from the case's state
    assert [json.loads(action.result)["total"] for action in outputs[0].actions] == [11, 13, 13]
    assert (outputs[0].text, outputs[0].turns, outputs[0].tokens_out) == ("It is 13.", 3, 300)
    last = next(asked.body for asked in server.asked if turn_of(asked) == 2)
    first_turn = next(message for message in last["messages"] if message["role"] == "assistant")
    assert "Two at once." in json.dumps(first_turn)
    assert "src/tools.py" not in json.dumps(last)
    if model.startswith("anthropic"):
        assert first_turn["content"][0] == {"type": "thinking", "thinking": "Two at once.", "signature": "s"}


def test_a_replay_runs_no_tool_and_an_edit_to_one_does(agent, server, tool_runs):
    agent.accept()
    agent.commit()
    ran, asked = tool_runs(), len(server.asked)
    agent.repro("--force")
    assert (tool_runs(), len(server.asked)) == (ran, asked)
    agent.replace("src/tools.py", "+ n\n", "- n\n")
    printed = agent.repro(ok=False)
    assert "state.total is 7, not 13" in printed
    assert "src/tools.py" in printed
    assert agent.detail("gate")["broke"] == ["a"]


def test_a_fresh_clone_replays_the_committed_conversation(agent, server, tool_runs, tmp_path):
    agent.repro()
    agent.commit()
    clone = agent.clone(tmp_path / "clone")
    clone.repro("--force")
    assert (tool_runs(), len(server.asked)) == (3, 3)


def test_a_killed_run_resumes_in_the_middle_of_a_conversation(agent, server, tool_runs):
    go_on = threading.Event()
    server.respond = lambda asked: (turn_of(asked) < 2 or go_on.wait(60)) and ADDING[turn_of(asked)]
    agent.stage("prepare")
    with agent.start("python", "src/run.py", "generate") as process:
        wait_for(lambda: len(server.asked) == 3)
        os.killpg(process.pid, signal.SIGKILL)
    go_on.set()
    agent.stage("generate", "grade")
    assert [turn_of(asked) for asked in server.asked] == [0, 1, 2, 2]
    assert (tool_runs(), agent.statuses()) == (3, {"a": "pass"})


def test_a_tools_exception_goes_back_to_the_model(agent, server):
    server.respond = lambda asked: [Say(tools=[("jam", {})]), Say("It is stuck.")][turn_of(asked)]
    (output,), _ = generate_and_grade()
    (result,) = server.asked[-1].user
    assert (result["content"], result["is_error"]) == ("KeyError: 'no such drawer'", True)
    assert (output.text, output.error) == ("It is stuck.", None)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (("add", {"n": 0}), "still calling tools after generate.max_turns, 3 turns"),
        (("add", {"n": "one"}), "called add with bad arguments"),
        (("add", {"n": 1, "m": 2}), "unexpected keyword argument 'm'"),
        (("ad", {"n": 1}), "unknown tool 'ad'"),
        (("hang", {}), "the tool hang: "),
    ],
)
def test_what_cannot_go_on_is_an_error_and_never_a_pass(agent, server, monkeypatch, call, cause):
    monkeypatch.setenv("GRADELINE_TIMEOUT", "2")
    agent.params(generate={"max_turns": 3})
    agent.cases(case("a"), case("fine"))
    server.respond = lambda asked: Say("Fine.") if "fine" in str(asked.user) else Say("Working.", tools=[call])
    outputs, grades = generate_and_grade()
    assert cause in outputs[0].error
    assert [grade.status for grade in grades] == ["error", "pass"]


def test_a_tool_with_no_code_ends_the_loop(agent, server):
    agent.cases(case("a", checks=[{"type": "actions", "value": ["hand_over"]}]))
    server.respond = lambda asked: Say(tools=[("hand_over", {})])
    assert generate_and_grade()[1][0].status == "pass"
    assert len(server.asked) == 1


def test_a_tool_that_is_not_there_is_named_before_any_call(agent, server):
    agent.replace("data/tools.yaml", "src/tools.py:jam", "src/gone.py:jam")
    assert "src/gone.py" in agent.repro(ok=False)
    assert not server.asked


def test_a_transcript_past_the_judges_window_is_an_error(agent, server):
    agent.cases(case("a", rubric="Gives the total."))
    agent.params(judge={"model": "ollama:small"})
    server.context = 200
    (grade,) = generate_and_grade()[1]
    assert grade.status == "error"
    assert "num_ctx" in grade.error


def test_the_agent_examples_tools_serve_a_model(tmp_path_factory, server):
    example = made(tmp_path_factory, "agent")
    example.params(generate={"model": MODELS[0], "tools": "data/tools.yaml"})
    order = Say(tools=[("look_up_stock", {"sku": "B-1"}), ("place_order", {"sku": "B-1", "quantity": 50})])
    server.respond = lambda asked: [order, Say("Ordered 50 of B-1."), Say("B-1 is on order.")][turn_of(asked)]
    example.stage("prepare", "generate", "grade")
    statuses = example.statuses()
    assert (statuses["asked-twice"], statuses["already-on-order"]) == ("pass", "fail")
    assert "error" not in statuses.values()
