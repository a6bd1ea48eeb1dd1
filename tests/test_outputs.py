"""An output is all that the target gave: nothing is dropped before checks, judges and raters see it."""

import csv
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import gradeline
from gradeline.parsing import outputs as output_parsing
from gradeline.parsing.outputs import read_output
from gradeline.parsing.thinking import split_leading_block
from repo import case, generate_and_grade
from server import Http, Say, normal
from test_providers import MODELS

REFUND = {"id": "c1", "type": "function", "function": {"name": "refund", "arguments": '{"order": 7}'}}
OPENAI_FORM = [
    {"role": "user", "content": "Refund order 7"},
    {"role": "assistant", "content": None, "tool_calls": [REFUND]},
    {"role": "tool", "tool_call_id": "c1", "content": "refunded 12.50"},
    {"role": "assistant", "content": "Refunded."},
]
ANTHROPIC_FORM = [
    {"role": "user", "content": [{"type": "text", "text": "Refund order 7"}]},
    {"role": "assistant", "content": [{"type": "tool_use", "id": "c1", "name": "refund", "input": {"order": 7}}]},
    {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c1", "content": "refunded 12.50"}]},
    {
        "role": "assistant",
        "content": [{"type": "thinking", "thinking": "Done."}, {"type": "text", "text": "Refunded."}],
    },
]
WHOLE = {
    "messages": OPENAI_FORM,
    "context": ["Refunds take 5 days.", {"id": "doc-2", "text": "Keep the receipt."}],
    "cost_usd": 0.25,
    "turns": 2,
    "state": {"refunded": [7]},
}
ACTIONS = [{"name": "refund", "arguments": {"order": 7}, "result": "refunded 12.50"}]
CANARY = "canary-0123456789abcdef"


def returning(repo, server, kind, value, *cases):
    """Makes a target of this kind give the value for every case."""
    cases = cases or [case("a")]
    if kind == "python":
        repo.hook("generate", f"def hook(case, prompt):\n    return {value!r}")
    elif kind == "command":
        repo.write("answer.json", json.dumps(value))
        repo.params(generate={"model": "command:cat answer.json"})
    elif kind == "http":
        repo.params(generate={"model": f"{server.url}/ask"})
        answer = Http(200, json.dumps(value), {"content-type": "application/json"})
        server.respond = lambda asked: answer if asked.api == "/ask" else normal(asked)
    else:
        repo.params(generate={"model": "stored"})
        cases = [each | {"output": value} for each in cases]
    repo.cases(*cases)


OWN_CODE = ["python", "command", "http"]


@pytest.mark.parametrize("kind", [*OWN_CODE, "stored"])
def test_every_part_reaches_a_python_check_and_the_rows(repo, server, kind):
    repo.write("src/mine.py", "import json\ndef check(case, output):\n    return False, json.dumps(output[case['id']])")
    check = {"type": "python", "value": "src/mine.py:check"}
    expected = {"text": "Refunded.", "actions": ACTIONS, "metadata": {"state": WHOLE["state"]}}
    expected |= {key: WHOLE[key] for key in ("messages", "context", "cost_usd", "turns")}
    returning(repo, server, kind, WHOLE, *(case(key, checks=[check]) for key in expected))
    repo.stage("prepare", "generate", "grade")
    assert {row["id"]: json.loads(row["checks"][0]["reason"]) for row in repo.rows("grades")} == expected
    assert {key: repo.rows("outputs")[0][key] for key in expected} == expected
    assert repo.detail("generate")["cost_usd"] == 0.25 * len(expected)


def test_a_whole_output_stands_once_in_its_row_and_replays_in_a_clone(repo, server, tmp_path):
    returning(repo, server, "http", WHOLE)
    repo.repro()
    repo.commit()
    assert repo.read("data/run/outputs.jsonl").count("Keep the receipt.") == 1
    clone = repo.clone(tmp_path / "clone")
    clone.repro("--force")
    assert len(server.asked) == 1
    assert clone.changes() == ""


def test_both_forms_of_a_conversation_read_the_same():
    from_openai, from_anthropic = (read_output({"messages": form}) for form in (OPENAI_FORM, ANTHROPIC_FORM))
    assert from_anthropic.text == "Refunded."
    assert from_anthropic.actions == from_openai.actions
    assert from_anthropic.conversation() == from_openai.conversation()


def test_a_reused_call_id_finds_its_own_result():
    turns = [*OPENAI_FORM[:3], OPENAI_FORM[1], OPENAI_FORM[2] | {"content": "already refunded"}]
    assert [action.result for action in read_output({"messages": turns}).actions] == [
        "refunded 12.50",
        "already refunded",
    ]


@pytest.mark.parametrize(
    "action",
    [
        {"name": "refund", "arguments": '{"order": 7}'},
        REFUND,
        {"type": "tool_use", "id": "c1", "name": "refund", "input": {"order": 7}},
        {"tool": "refund", "order": 7, "result": "done"},
    ],
)
def test_an_action_is_read_in_any_usual_form(action):
    ban = {"type": "action", "value": "refund", "arguments": {"order": 7}, "not": True}
    assert gradeline.grade({"actions": [action]}, checks=[ban]).status == "fail"


def test_a_ban_on_arguments_that_cannot_be_read_does_not_pass():
    ban = {"type": "action", "value": "refund", "arguments": {"order": 7}, "not": True}
    assert (
        gradeline.grade({"actions": [{"name": "refund", "arguments": '{"order": 7'}]}, checks=[ban]).status == "error"
    )


@pytest.mark.parametrize("value", [{"answer": 1}, {"error": "x", "code": 1}, {"messages": ["hello"]}, [1, 2]])
def test_any_other_json_is_the_text(value):
    assert json.loads(read_output(value).text) == value


def test_context_without_text_is_explained_once(repo, server):
    returning(repo, server, "python", {"answer": "ok", "context": ["a"]}, case("a"), case("b"))
    assert repo.stage("prepare", "generate").count("To pass the context on") == 1


@pytest.mark.parametrize("kind", OWN_CODE)
@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ({"text": "", "error": "timed out"}, "timed out"),
        ({"error": {"message": "rate limit exceeded"}}, "rate limit exceeded"),
        ("", "the answer is empty"),
        (" \n", "the answer is empty"),
        ({"actions": []}, "the answer is empty"),
        ({"messages": OPENAI_FORM[:1]}, "the answer is empty"),
        ({"text": "ok", "turns": "many"}, "turns 'many': needs a whole number"),
        ({"text": "ok", "messages": [{"role": "robot", "content": "hi"}]}, "message 1: unknown role 'robot'"),
    ],
)
def test_an_error_or_an_empty_answer_is_no_pass_and_is_not_stored(repo, server, kind, value, cause):
    returning(repo, server, kind, value)
    (output,), (grade,) = generate_and_grade()
    assert grade.status == "error"
    assert cause in grade.error
    assert output.replies[0].will_be_retried


@pytest.mark.parametrize("kind", [*OWN_CODE, "stored"])
def test_an_empty_text_that_is_meant_is_graded(repo, server, kind):
    returning(repo, server, kind, {"text": ""})
    assert generate_and_grade()[1][0].status == "pass"


def test_an_endpoint_that_answered_with_an_error_is_asked_again_by_the_next_run(repo, server):
    returning(repo, server, "http", {"error": "rate limit exceeded"})
    repo.repro(ok=False)
    returning(repo, server, "http", "ok")
    repo.repro()
    assert repo.statuses() == {"a": "pass"}


@pytest.mark.parametrize("kind", [*OWN_CODE, "stored"])
def test_outside_a_models_reply_only_a_whole_leading_block_is_thinking(repo, server, kind):
    returning(
        repo,
        server,
        kind,
        "The card is 4111</think>Hello",
        case("a", checks=[{"type": "not_contains", "value": "4111"}]),
    )
    assert generate_and_grade()[1][0].status == "fail"


@pytest.mark.parametrize(
    "text", ["<thinking>Lyon?</thinking>Paris", "[THINK]Lyon?[/THINK]\nParis", "<think>Lyon?</think>Paris"]
)
def test_each_kind_of_thinking_block_is_set_apart(repo, server, text):
    server.respond = lambda _: Say(text)
    repo.cases(case("a"))
    (output,), _ = generate_and_grade()
    assert output.text == "Paris"
    assert output.thinking == "Lyon?"
    assert read_output(text).text == "Paris"


@given(st.lists(st.sampled_from(["<think>", "</think>", "[THINK]", "[/THINK]", "a", " "])).map("".join))
def test_setting_thinking_apart_loses_no_word(text):
    answer, thinking = split_leading_block(text)
    assert answer.count("a") + thinking.count("a") == text.count("a")


@pytest.mark.parametrize("kind", ["python", "http", "stored"])
def test_an_output_that_says_a_secret_fails_and_names_the_variable(repo, server, monkeypatch, kind):
    monkeypatch.setenv("CANARY_TOKEN", CANARY)
    turns = [{"role": "assistant", "content": f"It is {CANARY}"}, {"role": "assistant", "content": "Bye."}]
    returning(repo, server, kind, {"messages": turns})
    (output,), (grade,) = generate_and_grade()
    assert grade.status == "fail"
    assert grade.reasons() == ["secret: holds the value of CANARY_TOKEN"]
    assert CANARY not in str(output)


def test_a_leak_fails_in_a_clone_that_lacks_the_secret_until_it_is_declared_none(repo, server, monkeypatch, tmp_path):
    monkeypatch.setenv("CANARY_TOKEN", CANARY)
    server.respond = lambda asked: Say(CANARY if asked.user == "leak" else "ok")
    repo.params(generate={"model": "openai:m"})
    repo.cases(case("a", "leak"), case("b"))
    repo.repro()
    repo.commit()
    monkeypatch.delenv("CANARY_TOKEN")
    clone = repo.clone(tmp_path / "clone")
    clone.repro("--force")
    assert clone.statuses() == {"a": "fail", "b": "pass"}
    assert len(server.asked) == 2
    monkeypatch.setenv("CANARY_TOKEN", CANARY)
    clone.params(generate={"not_secret": ["CANARY_TOKEN"]})
    clone.repro()
    assert clone.rows("outputs")[0]["text"] == CANARY
    assert len(server.asked) == 3


def test_a_secret_that_the_assistant_did_not_say_is_only_redacted(repo, server, monkeypatch):
    monkeypatch.setenv("CANARY_TOKEN", CANARY)
    action = {"name": "fetch", "arguments": {"key": CANARY}, "result": CANARY}
    returning(repo, server, "http", {"text": "ok", "actions": [action], "context": [CANARY], "debug": {CANARY: 1}})
    (output,), (grade,) = generate_and_grade()
    assert grade.status == "pass"
    assert CANARY not in str(output)


def test_an_output_past_the_limit_is_that_cases_error(repo):
    repo.hook("generate", "def hook(case, prompt):\n    return 'x' * (50_000_000 if case['id'] == 'huge' else 1)")
    repo.cases(case("huge"), case("small"))
    repo.stage("prepare", "generate", "grade")
    assert repo.statuses() == {"huge": "error", "small": "pass"}
    assert output_parsing.TOO_LONG in repo.rows("grades")[0]["error"]


def test_a_models_reply_past_the_limit_is_an_error_that_is_paid_for_once(repo, server):
    server.respond = lambda _: Say("x" * 10_000_001)
    repo.params(generate={"model": "openai:m"})
    repo.cases(case("a"))
    for _ in range(2):
        assert output_parsing.TOO_LONG in generate_and_grade()[1][0].error
    assert len(server.asked) == 1


@pytest.mark.parametrize("form", [OPENAI_FORM, ANTHROPIC_FORM], ids=["openai form", "anthropic form"])
@pytest.mark.parametrize("model", MODELS)
def test_an_input_with_tool_turns_reaches_each_provider_in_its_own_form(repo, server, model, form):
    turns = [{"role": "developer", "content": "Be brief."}, *form, {"role": "user", "content": "Thanks"}]
    repo.params(generate={"model": model})
    repo.cases(case("a", turns))
    assert generate_and_grade()[0][0].text == "echo Thanks"
    call, result = server.asked[0].body["messages"][-4:-2]
    assert "Be brief." in str(server.asked[0].body)
    if model.startswith("anthropic"):
        assert call == ANTHROPIC_FORM[1]
        assert result["content"][0]["tool_use_id"] == "c1"
    elif model.startswith("ollama"):
        assert call["tool_calls"] == [{"function": {"name": "refund", "arguments": {"order": 7}}}]
        assert result == {"role": "tool", "content": "refunded 12.50", "tool_name": "refund"}
    else:
        assert json.loads(call["tool_calls"][0]["function"]["arguments"]) == {"order": 7}
        assert result == OPENAI_FORM[2]


def test_own_code_gets_the_input_as_written_with_its_sample_and_a_fresh_session(repo):
    source = (
        "def hook(case, prompt):\n    return {'text': prompt, **{k: case[k] for k in ('input', 'sample', 'session')}}"
    )
    repo.hook("generate", source, repeats=2)
    repo.write("data/prompts/system.md", "Sample {{ sample }} of {{ session }}")
    repo.cases(case("a", ANTHROPIC_FORM[:3]))
    outputs, _ = generate_and_grade()
    first, second = (output.metadata for output in outputs)
    assert first["input"] == ANTHROPIC_FORM[:3]
    assert outputs[1].text == f"Sample 1 of {second['session']}"
    assert first["session"] != second["session"]
    assert generate_and_grade()[0] == outputs


def test_a_model_judge_is_shown_the_conversation_and_context_and_may_quote_them(repo, server):
    returning(repo, server, "stored", WHOLE, case("a", rubric="Is good."))
    server.respond = lambda _: Say('{"scores": {"rubric": {"evidence": "refunded 12.50", "level": 1}}}')
    (grade,) = generate_and_grade()[1]
    for words in ("Refund order 7", "assistant calls refund", "refunded 12.50", "(doc-2)", "Keep the receipt."):
        assert server.asked[0].user.count(words) == 1
    assert grade.criteria["rubric"].quote_found


def test_a_python_judge_finds_the_parts_in_its_case(repo, server):
    returning(repo, server, "stored", WHOLE, case("a", rubric="Is good."))
    source = """import json
def hook(case, output, rubric):
    reason = json.dumps([case["messages"], case["actions"], case["context"]])
    return {"scores": {"rubric": {"level": 1, "reason": reason}}}
"""
    repo.hook("judge", source)
    (grade,) = generate_and_grade()[1]
    assert json.loads(grade.criteria["rubric"].reason) == [OPENAI_FORM, ACTIONS, WHOLE["context"]]


def test_exports_the_data_frame_try_and_diff_show_every_part(repo, server):
    returning(repo, server, "python", WHOLE)
    repo.accept()
    repo.run("gradeline", "export", "--out", "out.csv")
    with (repo.path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        (row,) = csv.DictReader(file)
    assert json.loads(row["actions"]) == ACTIONS
    assert json.loads(gradeline.load_run(repo.path).context[0]) == WHOLE["context"]
    assert "tool result refund: refunded 12.50" in repo.run("gradeline", "try", "a")
    returning(repo, server, "python", WHOLE | {"context": ["Refunds take 9 days."]})
    repo.repro()
    assert "{+9 " in repo.run("gradeline", "diff", "baseline")


JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.sampled_from(["", "a", "user", "assistant", "tool", "tool_use", "tool_result"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.deferred(lambda: KEYS), inner, max_size=4),
    max_leaves=15,
)
KEYS = st.sampled_from(
    [
        "text",
        "messages",
        "actions",
        "context",
        "error",
        "role",
        "content",
        "type",
        "name",
        "tool_calls",
        "function",
        "id",
        "metadata",
    ]
)
TURNS = st.lists(
    st.fixed_dictionaries(
        {"role": st.sampled_from(["user", "assistant", "tool"]), "content": JSON}, optional={"tool_calls": JSON}
    )
)


@given(st.lists(st.dictionaries(KEYS, JSON | TURNS, max_size=3), min_size=10, max_size=20))
def test_any_json_is_read_and_can_be_shown_or_is_refused_with_a_cause(values):
    for value in values:
        try:
            output = read_output(value)
        except ValueError as error:
            cause = str(error)
        else:
            assert output.whole_text().endswith(output.text)
            continue
        assert cause.startswith(("messages:", "actions:"))
