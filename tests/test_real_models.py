"""Opt-in: the whole pipeline on a real, small model. docs/architecture.md says how to start the servers."""

import os

import pytest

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
