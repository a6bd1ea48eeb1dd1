"""Opt-in: the whole pipeline on a real, small model. docs/architecture.md says how to start the servers."""

import json
import os
import socket
import subprocess

import pytest

from repo import case
from server import KEY, wait_for

MODEL = os.environ.get("LOCAL_MODEL")
SERVERS = {"ollama": os.environ.get("LOCAL_OLLAMA"), "llama-server": os.environ.get("LOCAL_LLAMA")}
pytestmark = pytest.mark.skipif(not MODEL, reason="set LOCAL_MODEL, LOCAL_OLLAMA and LOCAL_LLAMA to run real models")

QUESTIONS = {"France": "Paris", "Italy": "Rome", "Japan": "Tokyo"}


@pytest.fixture
def capitals(repo):
    rows = [
        f"{land},What is the capital of {land}?,{city},{city},Names the right city." for land, city in QUESTIONS.items()
    ]
    repo.write("data/cases/capitals.csv", "\n".join(["id,input,expected,contains,rubric", *rows]))
    return repo


def point_at(monkeypatch, url):
    for name, value in {"OLLAMA_HOST": url, "OPENAI_BASE_URL": f"{url}/v1", "ANTHROPIC_BASE_URL": url}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")


@pytest.mark.parametrize(("provider", "server"), [("ollama", "ollama"), ("openai", "llama-server")])
def test_a_small_model_runs_the_pipeline_and_is_not_trusted(capitals, monkeypatch, provider, server):
    point_at(monkeypatch, SERVERS[server])
    using = {"model": f"{provider}:{MODEL}", "options": {"max_tokens": 300, "temperature": 0}}
    capitals.params(generate=using, judge=using, probe={"texts": 1})
    texts = [(land, "It is " + said, said == city) for land, city in QUESTIONS.items() for said in (city, "Oslo")]
    rows = [f"{land},rubric,{right},{text}" for land, text, right in texts]
    capitals.write("data/labels/known.csv", "\n".join(["id,criterion,level,output", *rows]))
    assert "## gradeline:" in capitals.repro(ok=None)
    card = capitals.detail("agree")
    print({key: card[key] for key in ("n", "errors", "agreement", "kappa", "quotes_found")}, capitals.statuses())
    assert card["texts"] == 6
    assert card["criteria"]["rubric"]["verdict"] == "not trusted"
    assert any("Paris" in row["text"] for row in capitals.rows("outputs"))


@pytest.mark.parametrize("server", SERVERS)
def test_the_anthropic_target_runs_against_their_messages_endpoint(capitals, monkeypatch, server):
    point_at(monkeypatch, SERVERS[server])
    capitals.params(generate={"model": f"anthropic:{MODEL}", "options": {"max_tokens": 300}})
    capitals.stage("prepare", "generate")
    assert all(row["text"] and row["tokens_out"] for row in capitals.rows("outputs"))


def test_ollama_refuses_a_prompt_that_it_would_have_cut(repo, monkeypatch):
    point_at(monkeypatch, SERVERS["ollama"])
    repo.params(generate={"model": f"ollama:{MODEL}", "options": {"num_ctx": 512}})
    repo.write("data/cases/long.csv", "input,contains\n" + "The shop is open late. " * 200 + ",open")
    assert "raise num_ctx" in repo.repro(ok=False)


def run_with_providers(capitals, providers, target, judge):
    options = {"max_tokens": 300, "temperature": 0}
    capitals.params(
        providers=providers, generate={"model": target, "options": options}, judge={"model": judge, "options": options}
    )
    assert "## gradeline:" in capitals.repro(ok=None)
    print(capitals.statuses(), [row.get("error") for row in capitals.rows("grades")])
    assert any("Paris" in row["text"] for row in capitals.rows("outputs"))
    assert all(row["replies"][0]["tokens_out"] for row in capitals.rows("grades"))
    assert any(row["criteria"] for row in capitals.rows("grades"))
    assert "0 calls needed" in capitals.run("gradeline", "plan")


def test_the_target_on_llama_server_and_the_judge_on_ollama(capitals):
    providers = {
        "llama": {"api": "openai", "base_url": f"{SERVERS['llama-server']}/v1"},
        "desk": {"api": "ollama", "base_url": SERVERS["ollama"], "requests_per_minute": 600},
    }
    run_with_providers(capitals, providers, f"llama:{MODEL}", f"desk:{MODEL}")


@pytest.fixture
def litellm(tmp_path):
    """A real proxy in front of both servers."""
    if not (program := os.environ.get("LOCAL_LITELLM")):
        pytest.skip("set LOCAL_LITELLM to the litellm program")
    price = {"input_cost_per_token": 1e-6, "output_cost_per_token": 2e-6}
    target = {"model": f"openai/{MODEL}", "api_base": f"{SERVERS['llama-server']}/v1", "api_key": "dummy"}
    judge = {"model": f"ollama_chat/{MODEL}", "api_base": SERVERS["ollama"]}
    models = [
        {"model_name": name, "litellm_params": p | price} for name, p in {"target": target, "judge": judge}.items()
    ]
    (tmp_path / "litellm.yaml").write_text(json.dumps({"model_list": models}))
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    offline = {"LITELLM_MASTER_KEY": f"sk-{KEY}", "LITELLM_LOCAL_MODEL_COST_MAP": "True", "LITELLM_TELEMETRY": "False"}
    offline |= {f"LITELLM_LOCAL_{what}": "True" for what in ("ANTHROPIC_BETA_HEADERS", "BLOG_POSTS")}
    argv = [program, "--config", tmp_path / "litellm.yaml", "--host", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen(argv, cwd=tmp_path, env=os.environ | offline) as proxy:
        try:
            wait_for(lambda: is_listening(port), 180)
            yield f"http://127.0.0.1:{port}"
        finally:
            proxy.terminate()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_both_through_a_real_litellm_proxy(capitals, litellm):
    capitals.write(".env", f"LITELLM_KEY=sk-{KEY}\n")
    providers = {"proxy": {"api": "openai", "base_url": litellm, "key_env": "LITELLM_KEY"}}
    run_with_providers(capitals, providers, "proxy:target", "proxy:judge")
    assert capitals.detail("generate")["cost_usd"] > 0
    assert capitals.detail("grade")["judge_cost_usd"] > 0


@pytest.mark.skipif(not os.environ.get("LOCAL_EMBEDDER"), reason="set LOCAL_EMBEDDER to Ollama's name for a model")
@pytest.mark.parametrize("provider", ["ollama", "openai"])
def test_similar_tells_a_paraphrase_from_another_subject(repo, monkeypatch, provider):
    point_at(monkeypatch, SERVERS["ollama"])
    repo.params(generate={"model": "stored"}, judge={"embeddings": f"{provider}:{os.environ['LOCAL_EMBEDDER']}"})
    check = {"type": "similar", "value": "You can return an item within 30 days."}
    outputs = ["Items can be returned for up to thirty days.", "Our shop opens at nine on Sundays."]
    repo.cases(*({"id": str(n), "output": output, "checks": [check]} for n, output in enumerate(outputs)))
    repo.repro()
    print([row["checks"][0]["score"] for row in repo.rows("grades")])
    assert repo.statuses() == {"0": "pass", "1": "fail"}


@pytest.mark.skipif(not os.environ.get("LOCAL_TOOLS_MODEL"), reason="set LOCAL_TOOLS_MODEL to one that calls tools")
@pytest.mark.parametrize("provider", ["ollama", "openai", "anthropic"])
def test_the_tool_loop(repo, monkeypatch, provider):
    point_at(monkeypatch, SERVERS["ollama"])
    schema = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
    tool = {"name": "get_weather", "description": "The weather in a city.", "input_schema": schema}
    repo.write("data/tools.json", json.dumps([tool | {"run": "src/weather.py:today"}]))
    repo.write("src/weather.py", "def today(state, city):\n    return {'celsius': 17, 'sky': 'foggy'}")
    options = {"max_tokens": 80} | ({} if provider == "anthropic" else {"temperature": 0})
    model = f"{provider}:{os.environ['LOCAL_TOOLS_MODEL']}"
    repo.params(generate={"model": model, "options": options, "tools": "data/tools.json", "max_turns": 3})

    def asking_about(city):
        calls = {"type": "actions", "value": [{"name": "get_weather", "arguments": {"city": city}}]}
        return case(city, f"What is the weather in {city}?", checks=[calls, {"type": "contains", "value": "17"}])

    repo.cases(*map(asking_about, QUESTIONS.values()))
    repo.stage("prepare", "generate", "grade")
    print(repo.statuses(), [(row["text"], row.get("error")) for row in repo.rows("outputs")])
    assert "pass" in repo.statuses().values()


def test_a_claims_judge(repo, monkeypatch):
    point_at(monkeypatch, SERVERS["ollama"])
    repo.write("rubrics/rag.yaml", "criteria: [faithful]")
    judge = {"model": f"ollama:{MODEL}", "rubric": "rubrics/rag.yaml", "options": {"max_tokens": 200}}
    repo.params(generate={"model": "stored"}, judge=judge)
    context = ["The library opens at nine on weekdays. Books are lent for three weeks."]
    texts = {
        "true-1": "The library opens at nine on weekdays.",
        "true-2": "You can keep books for three weeks.",
        "false-1": "Books are lent for ten weeks.",
        "false-2": "The library has a swimming pool.",
    }
    repo.cases(
        *({"id": n, "input": "Tell me a fact.", "output": {"text": t, "context": context}} for n, t in texts.items())
    )
    repo.stage("prepare", "generate", "grade")
    claims = [row.get("criteria", {}).get("faithful", {}).get("claims", []) for row in repo.rows("grades")]
    print(repo.statuses(), claims)
    assert any(claims)
