import pytest

from gradeline.calls.chat import Chat
from gradeline.calls.providers import chat_model
from gradeline.common.errors import GradelineError
from repo import case, generate_and_grade
from server import KEY, Say, normal, refusal

MODELS = ["anthropic:claude-sonnet-5-6", "ollama:small", "openai:small"]


@pytest.fixture(params=MODELS)
def model(request, repo, server):
    repo.params(generate={"model": request.param}, judge={"model": request.param})
    repo.cases(case("a"))
    return request.param


def test_a_model_answers_and_judges(model, repo, server):
    turns = [{"role": role, "content": role} for role in ("user", "assistant", "user")]
    repo.cases(case("a", turns, rubric="Is good."), case("b", "BAD", rubric="Is good."))
    outputs, grades = generate_and_grade()
    assert [(output.text, output.tokens_in) for output in outputs] == [("echo user", 1000), ("echo BAD", 1000)]
    assert [(grade.status, grade.criteria["rubric"].quote_found) for grade in grades] == [
        ("pass", True),
        ("fail", True),
    ]
    body = next(asked.body for asked in server.asked if asked.user == "user")
    assert body["messages"][-3:] == turns
    assert (body.get("system") or body["messages"][0]["content"]) == repo.read("data/prompts/system.md")


@pytest.mark.parametrize(
    "say",
    [Say("Paris", thinking="Maybe Lyon."), Say("<think>Maybe Lyon.</think>Paris"), Say("Maybe Lyon.</think>Paris")],
)
def test_thinking_is_kept_apart(model, repo, server, say):
    server.respond = lambda _: say
    repo.cases(case("a", checks=[{"type": "not_contains", "value": "Lyon"}, {"type": "max_words", "value": 1}]))
    (output,), (grade,) = generate_and_grade()
    assert output.text == "Paris"
    assert output.thinking == "Maybe Lyon."
    assert grade.status == "pass"


@pytest.mark.parametrize(
    ("say", "words"), [(Say(stop="length"), "token limit of 50"), (Say(stop="refusal"), "refus"), (Say(), "no answer")]
)
def test_a_reply_that_is_no_answer_is_an_error_and_is_paid_for_once(model, repo, server, say, words):
    server.respond = lambda _: say
    repo.params(generate={"options": {"max_tokens": 50}})
    for _ in range(2):
        (grade,) = generate_and_grade()[1]
        assert grade.status == "error"
        assert words in grade.error
    assert len(server.asked) == 1


def test_tool_calls_become_actions(model, repo, server):
    server.respond = lambda _: Say(tools=[("weather", {"city": "Oslo"})])
    repo.write("tools.yaml", "- {name: weather, description: The forecast, parameters: {type: object}}")
    repo.params(generate={"tools": "tools.yaml"})
    repo.cases(case("a", checks=[{"type": "action", "value": "weather", "arguments": {"city": "Oslo"}}]))
    assert generate_and_grade()[1][0].status == "pass"
    assert "The forecast" in str(server.asked[0].body["tools"])


def test_case_text_is_never_a_template(model, repo, server):
    text = "Explain {# x, {{rubric}}, {0} and $y"
    repo.write("data/prompts/system.md", "About {{ topic }}")
    repo.cases(case("a", text, vars={"topic": "{{ input }}"}, rubric="Is good."))
    generate_and_grade()
    target, judge = server.asked
    assert target.user == text
    assert judge.output == f"echo {text}"
    assert "About {{ input }}" in str(target.body)


def test_a_bad_request_is_one_cases_error(model, repo, server):
    server.respond = lambda asked: refusal(400, "prompt is too long") if "long" in asked.user else normal(asked)
    repo.cases(case("a"), case("long"))
    assert [grade.error for grade in generate_and_grade()[1]] == [None, "target: HTTP 400: prompt is too long"]


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (refusal(401, "no"), "refused the credentials"),
        (refusal(404, "no such model"), "was not found"),
        (refusal(429, "cap", "enforced_spend_limit_reached"), "out of credit"),
        (refusal(429, "later", retry_after=86_400), "asks for a wait"),
    ],
)
def test_what_no_retry_can_mend_stops_at_once(model, repo, server, answer, words):
    server.respond = lambda _: answer
    repo.cases(*(case(str(n)) for n in range(100)))
    with pytest.raises(GradelineError, match=words):
        generate_and_grade()
    assert len(server.asked) < 20


def test_an_unreachable_server_gives_one_line(model, server):
    server.close()
    with pytest.raises(GradelineError, match=f"^Cannot reach {model} at {server.url}[^\n]*$"):
        generate_and_grade()


def test_a_missing_key_gives_one_line(repo, server, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    repo.cases(case("a"))
    repo.stage("prepare")
    printed = repo.stage("generate", ok=False)
    assert printed.count("\n") == 1
    assert "Set ANTHROPIC_API_KEY" in printed
    assert server.asked == []


def test_a_key_reaches_no_file_or_log(repo, server, monkeypatch):
    server.respond = lambda asked: refusal(400, f"bad {KEY}") if "b" in asked.user else Say(f"got {KEY}")
    repo.params(generate={"model": "openai:m"})
    repo.cases(case("a"), case("b"))
    printed = repo.repro(ok=False) + repo.run("gradeline", "report")
    monkeypatch.setenv("OPENAI_API_KEY", f"{KEY}-wrong")
    printed += repo.repro(ok=False)
    assert "invalid key: Bearer [secret]" in printed
    assert KEY not in printed
    assert not [path for path in repo.path.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()]


def test_ollama_never_cuts_a_prompt_and_judges_without_sampling(repo, server):
    server.context = 1000
    repo.params(generate={"model": "ollama:m", "options": {"max_tokens": 9}}, judge={"model": "ollama:j"})
    repo.cases(case("a", rubric="Is good."), case("b", "long " * 300))
    assert "raise num_ctx" in generate_and_grade()[1][1].error
    assert server.asked[0].body["options"] == {"num_predict": 9}
    assert server.asked[-1].body["options"] == {"temperature": 0, "repeat_penalty": 1.0}


def test_the_rubric_is_marked_for_anthropics_cache_and_cached_tokens_are_priced(repo, server):
    server.respond = lambda asked: Say(normal(asked).text, usage=(100, 10), cached=(1000, 200))
    repo.params(generate={"model": "stored"})
    repo.cases(case("a", output="ok", rubric="Is good."))
    repo.stage("prepare", "generate", "grade")
    (block,) = server.asked[0].body["system"]
    assert block["cache_control"] == {"type": "ephemeral"}
    assert "Is good." in block["text"]
    assert repo.detail("grade")["judge_cost_usd"] == pytest.approx((100 * 4 + 1000 * 0.2 + 200 * 5 + 10 * 20) / 1e6)


def test_only_openais_own_api_gets_the_new_name_for_the_token_limit(monkeypatch):
    assert "max_tokens" in chat_model("openai:m", {"max_tokens": 5}).body(Chat("", []))
    monkeypatch.delenv("OPENAI_BASE_URL")
    assert "max_completion_tokens" in chat_model("openai:m", {"max_tokens": 5}).body(Chat("", []))
