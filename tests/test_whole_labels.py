"""A label belongs to the whole output, and `grade`, `agree`, `probe` and the page see one and the same thing."""

import json

import pytest

from browsers import in_both_browsers, shows, texts
from gradeline.parsing.outputs import read_output
from gradeline.trust.probes import _reworded
from page_suites import labelling, report
from repo import case
from server import Say
from test_outputs import ANTHROPIC_FORM, OPENAI_FORM

AGENT = """
def hook(case, prompt):
    refunds = int(case["id"]) % 2 and "never refund" not in prompt
    return {"text": "Refunded.", "actions": [{"name": "refund", "result": "sent"}] if refunds else []}
"""


@pytest.fixture
def agent(repo, server):
    """It always says the same, and calls `refund` on odd ids. The judge passes just those."""
    repo.hook("generate", AGENT)
    repo.params(judge={"model": "openai:j"})
    repo.cases(*(case(str(n), rubric="Refunds.") for n in range(12)))
    server.respond = lambda asked: Say(json.dumps({"scores": {"rubric": {"level": int('"refund"' in asked.user)}}}))
    return repo


def label_by_hand(repo, draw=""):
    rows = [f"{n},rubric,{n % 2},Refunded.,{draw}" for n in range(12)]
    repo.write("data/labels/l.csv", "\n".join(["id,criterion,level,output,draw", *rows]))


def stop_refunding(repo):
    repo.write("data/prompts/system.md", "never refund")
    repo.repro()
    assert repo.detail("grade")["pass_rate"] == 0


def test_a_label_with_only_a_text_means_the_current_output_and_costs_no_second_call(agent, server):
    label_by_hand(agent)
    agent.repro()
    assert agent.detail("agree")["kappa"] == 1
    assert len(server.asked) == 12


def test_probes_keep_the_tool_calls(agent):
    label_by_hand(agent)
    agent.params(probe={"texts": 12})
    agent.repro()
    assert agent.detail("probe")["flip_rate"] == 0
    assert agent.detail("probe")["probes"]["empty"]["lowered"] == 6


@pytest.mark.parametrize("form", [OPENAI_FORM, ANTHROPIC_FORM])
def test_a_probe_alters_the_text_inside_the_conversation_too(form):
    altered = _reworded(read_output({"messages": form}).answer, "Altered.")
    assert "Refunded." not in altered.whole_text()
    assert "refunded 12.50" in altered.whole_text()


def test_a_draw_written_by_hand_is_no_longer_current_once_the_tool_calls_change(agent):
    label_by_hand(agent, draw="first")
    agent.repro()
    assert agent.detail("agree")["corrected"]["pass_rate"] == 0.5
    stop_refunding(agent)
    for flags in ((), ("--force",)):
        agent.repro(*flags)
        assert agent.detail("agree")["corrected"] is None
        assert "6 of its 12 texts are no longer" in agent.detail("agree")["why_not_corrected"]
        assert agent.detail("agree")["kappa"] == 1


@in_both_browsers
def test_an_agent_is_labelled_in_the_page_and_a_chat_model_is_measured_against_it(agent, server, page):
    agent.repro()
    with labelling(agent) as labeller:
        page.goto(labeller.url)
        for done in range(12):
            shows(page, "#count", f"{done} of 12")
            page.keyboard.press("1" if texts(page, ".call b") == ["refund"] else "0")
        shows(page, "#finished", "All labelled")
    agent.repro()
    assert agent.detail("agree")["kappa"] == 1
    assert agent.detail("agree")["corrected"]["pass_rate"] == 0.5
    assert len(server.asked) == 12  # the judge had graded these very outputs
    page.goto(f"{report(agent)}#judge")
    shows(page, "[data-page=judge]", "Pass rate corrected by 12 labelled texts: 50.0%")
    stop_refunding(agent)
    assert agent.detail("agree")["corrected"] is None
    assert agent.detail("agree")["kappa"] == 1


def test_a_second_rater_sees_the_tool_calls_and_just_the_vars_that_the_judge_sees(agent, server, page):
    agent.cases(case("1", rubric="Refunds.", vars={"policy": "Refund within a month.", "account": "Gold"}))
    agent.write("data/prompts/judge.md", "The policy is: {{ policy }}")
    agent.write("data/labels/l.csv", "id,criterion,level,output\n1,rubric,1,Refunded.")
    agent.stage("prepare", "generate", "grade")
    with labelling(agent, "--pick", "others") as labeller:
        page.goto(labeller.url)
        shows(page, ".call", "sent")
    assert texts(page, ".call b") == ["refund"]
    for seen in (page.inner_text("#text"), json.dumps(server.asked[-1].body)):
        assert "Refund within a month." in seen
        assert "Gold" not in seen
