import pytest

from gradeline.calls.chat import Chat
from gradeline.calls.providers import chat_model
from gradeline.common.errors import GradelineError
from page_suites import unpacked
from repo import case, generate_and_grade
from server import KEY, Http, Say, normal, refusal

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
        (refusal(400, "Your credit balance is too low to access the Anthropic API."), "out of credit"),
        (refusal(400, "You have reached your specified API usage limits."), "out of credit"),
        (Http(429, {"error": {"message": "Quota.", "type": "insufficient_quota", "code": None}}), "out of credit"),
        (Http(422, {"error": {"message": "Over.", "type": "budget_exceeded", "code": "422"}}), "out of credit"),
        (Http(402, {"error": {"message": "Insufficient credits.", "code": 402}}), "out of credit"),
        (Http(400, [{"error": {"message": "Please pass a valid API key", "code": 400}}]), "refused the credentials"),
        (refusal(403, "This key may not use that model."), "refused the credentials"),
        (refusal(429, "later", retry_after=86_400), "asks for a wait"),
    ],
)
def test_what_no_retry_can_mend_stops_at_once(model, repo, server, quick_retries, answer, words):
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
    assert not [path for path in repo.path.rglob("*") if path.is_file() and KEY.encode() in unpacked(path.read_bytes())]


def test_ollama_never_cuts_a_prompt_and_judges_without_sampling(repo, server):
    server.context = 1000
    repo.params(generate={"model": "ollama:m", "options": {"max_tokens": 9}}, judge={"model": "ollama:j"})
    repo.cases(case("a", rubric="Is good."), case("b", "long " * 300))
    assert "raise num_ctx" in generate_and_grade()[1][1].error
    assert server.asked[0].body["options"] == {"num_predict": 9}
    assert server.asked[-1].body["options"] == {"temperature": 0, "repeat_penalty": 1.0, "num_predict": 4096}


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
    assert "max_tokens" in chat_model("openai:m", {"max_tokens": 5}, {}).body(Chat("", []))
    monkeypatch.delenv("OPENAI_BASE_URL")
    assert "max_completion_tokens" in chat_model("openai:m", {"max_tokens": 5}, {}).body(Chat("", []))


def test_content_may_be_a_list_of_parts(repo, server):
    parts = [{"type": "thinking", "thinking": [{"type": "text", "text": "Lyon?"}]}, {"type": "text", "text": "Paris"}]
    server.respond = lambda _: Http(200, {"choices": [{"message": {"content": parts}, "finish_reason": "stop"}]})
    repo.params(generate={"model": "openai:m"})
    repo.cases(case("a"))
    (output,), _ = generate_and_grade()
    assert output.text == "Paris"
    assert output.thinking == "Lyon?"


VERDICT = Say('{"scores": {"rubric": {"evidence": "ok", "reason": "Compared.", "level": 1}}}')


@pytest.mark.parametrize(
    ("judge", "refused", "last_format"),
    [
        ("openai:j", ["json_schema"], {"type": "json_object"}),
        ("openai:j", ["json_schema", "json_object"], None),
        ("anthropic:j", ["json_schema"], None),
    ],
)
def test_a_judge_that_refuses_the_schema_is_asked_without_it(repo, server, judge, refused, last_format):
    def respond(asked):
        form = asked.body.get("response_format") or asked.body.get("output_config", {}).get("format") or {}
        words = "This response_format type is unavailable now" if asked.api == "openai" else "Schema is too complex."
        return refusal(400, words) if form.get("type") in refused else VERDICT

    server.respond = respond
    repo.params(generate={"model": "stored"}, judge={"model": judge, "concurrency": 1})
    repo.cases(*(case(str(n), output="ok", rubric="Is good.") for n in range(5)))
    for _ in range(2):
        assert {grade.status for grade in generate_and_grade()[1]} == {"pass"}
    assert len(server.asked) == 5 + len(refused)
    assert server.asked[-1].body.get("response_format") == last_format


def test_a_targets_own_response_format_is_never_dropped(repo, server):
    server.respond = lambda asked: refusal(400, "bad response_format") if "response_format" in asked.body else Say("ok")
    repo.params(generate={"model": "openai:m", "options": {"response_format": {"type": "json_object"}}})
    repo.cases(case("a"))
    assert "bad response_format" in generate_and_grade()[1][0].error


def test_tokens_written_to_openais_cache_are_priced(repo, server):
    usage = {"prompt_tokens": 1000, "completion_tokens": 0, "prompt_tokens_details": {"cache_write_tokens": 800}}
    server.respond = lambda _: Say("ok", served={"usage": usage})
    repo.write("prices.yaml", "openai:m: {input: 1, output: 10}")
    repo.params(generate={"model": "openai:m"})
    repo.cases(case("a"))
    assert generate_and_grade()[0][0].cost_usd == pytest.approx((200 + 800 * 1.25) / 1e6)


@pytest.mark.parametrize(
    ("name", "usd"),
    [("opus-4-6", 0.0075), ("opus-4-7", 0.0075), ("opus-4-8", 0.0075), ("sonnet-4-6", 0.0045), ("fable-5", 0.015)],
)
def test_earlier_claude_models_have_a_price(repo, server, name, usd):
    repo.params(generate={"model": f"anthropic:claude-{name}"})
    repo.cases(case("a"))
    assert generate_and_grade()[0][0].cost_usd == pytest.approx(usd)


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("", "http://127.0.0.1:11434"),
        (":9", "http://127.0.0.1:9"),
        ("localhost", "http://localhost:11434"),
        ("[::1]:9/", "http://[::1]:9"),
        ("localhost/ollama", "http://localhost:11434/ollama"),
    ],
)
def test_ollama_host_is_read_as_ollama_reads_it(monkeypatch, host, url):
    monkeypatch.setenv("OLLAMA_HOST", host)
    assert chat_model("ollama:m", {}, {}).endpoint == url
