import itertools
import re
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import yaml

import gateways
import gradeline
from gradeline.common.errors import GradelineError
from repo import HOME, Repo, case, generate_and_grade, inputs
from server import KEY, Say, Server, normal

OTHER_KEY = "another-dummy-0123456789"
BLOCKS = re.findall(r"```yaml params\n(.*?)```", (HOME / "docs/providers.md").read_text(), re.DOTALL)
RECIPES = {name: recipe for recipe in map(yaml.safe_load, BLOCKS) for name in recipe["providers"]}


@pytest.fixture
def second():
    with closing(Server()) as server:
        server.key = OTHER_KEY
        yield server


def entry(server, api="openai", **more):
    return {"api": api, "base_url": server.url + ("/v1" if api == "openai" else ""), **more}


@pytest.mark.parametrize(
    ("name", "gateway", "cost"),
    [
        ("azure", gateways.azure, None),
        ("azure-dated", gateways.azure, None),
        ("gemini", gateways.gemini, None),
        ("openrouter", gateways.openrouter, 0.004),
        ("vllm", gateways.vllm, None),
        ("litellm", gateways.litellm, 4e-05),
    ],
)
def test_each_recipe_of_the_docs_works(repo, server, monkeypatch, quick_retries, name, gateway, cost):
    provider, model = dict(RECIPES[name]["providers"][name]), RECIPES[name]["generate"]["model"]
    provider["base_url"] = re.sub("^https?://[^/]+", server.url, provider["base_url"])
    provider.pop("requests_per_minute", None)
    monkeypatch.setenv(provider["key_env"], KEY)
    server.gateway = gateway
    server.respond = lambda asked: Say(normal(asked).text, thinking="Hmm.")
    repo.params(providers={name: provider}, generate={"model": model}, judge={"model": model})
    repo.cases(*(case(text, text, rubric="Is good.") for text in ("fine", "BAD", "FORBIDDEN")))
    outputs, grades = generate_and_grade()
    assert [grade.status for grade in grades] == ["pass", "fail", "error"]
    assert outputs[0].thinking == "Hmm."
    assert outputs[0].cost_usd == cost
    assert outputs[0].tokens_out == (100 + gateways.THINKING_TOKENS if name == "gemini" else 100)
    assert all(4096 in asked.body.values() for asked in server.asked)
    monkeypatch.setenv(provider["key_env"], OTHER_KEY)
    repo.cases(case("new"))
    with pytest.raises(GradelineError, match=f"Check {provider['key_env']}"):
        generate_and_grade()


@pytest.mark.parametrize("api", ["openai", "anthropic", "ollama"])
def test_each_model_has_its_own_server_and_key(repo, server, second, monkeypatch, api):
    monkeypatch.setenv("SECOND", OTHER_KEY)
    providers = {"gpu": entry(second, api, key_env="SECOND")}
    repo.params(providers=providers, generate={"model": "openai:m"}, judge={"model": "gpu:j"})
    repo.cases(case("a", rubric="Is good."))
    repo.repro()
    assert repo.statuses() == {"a": "pass"}
    assert [asked.headers["authorization"] for asked in server.asked] == [f"Bearer {KEY}"]
    assert [asked.headers["authorization"] for asked in second.asked] == [f"Bearer {OTHER_KEY}"]


@pytest.mark.parametrize("api", ["openai", "anthropic", "ollama"])
def test_a_named_server_never_gets_the_apis_usual_key(repo, server, second, monkeypatch, api):
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", KEY)
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", f"x-gateway: {KEY}")
    second.key = None
    repo.params(providers={"gpu": entry(second, api)}, generate={"model": "gpu:m"})
    repo.cases(case("a"))
    generate_and_grade()
    assert KEY not in str(second.asked[0].headers)


def test_a_key_is_a_secret_whatever_its_variable_is_called(repo, second, monkeypatch):
    monkeypatch.setenv("SECOND", OTHER_KEY)
    second.respond = lambda _: Say(f"It is {OTHER_KEY}")
    repo.params(providers={"gpu": entry(second, key_env="SECOND")}, generate={"model": "gpu:m"})
    repo.cases(case("a"))
    assert generate_and_grade()[0][0].text == "It is [secret]"


@pytest.mark.parametrize("option", ["base_url", "api_key", "api_base", "apiKey", "extra_headers"])
@pytest.mark.parametrize("model", ["openai:j", "ollama:j", "anthropic:j"])
def test_a_key_or_address_among_the_options_is_refused(repo, server, model, option):
    repo.params(judge={"model": model, "options": {option: OTHER_KEY}})
    with pytest.raises(GradelineError, match=f"judge: '{option}' .* under `providers`") as raised:
        inputs()
    assert OTHER_KEY not in str(raised.value)


@pytest.mark.parametrize(
    ("providers", "words"),
    [
        ({"gpu": {"base_url": "http://localhost:9"}}, r"params.yaml:\d+: providers.gpu: needs `api`"),
        ({"gpu": {"api": "vllm"}}, "needs 'anthropic' or"),
        ({"gpu": {"api": "openai", "url": "x"}}, "unknown key 'url'"),
        ({"gpu": {"api": "openai", "api_key": OTHER_KEY}}, "name that in key_env"),
        ({"gpu": {"api": "openai", "key_env": OTHER_KEY}}, "needs the name of the variable"),
        ({"gpu": {"api": "openai", "base_url": "localhost:9/v1"}}, "providers.gpu.base_url is not a URL"),
        ({"gpu": {"api": "openai", "base_url": "http://localhost:9/v1/chat/completions"}}, "must end before"),
        ({"gpu": {"api": "openai", "requests_per_minute": 0}}, "requests_per_minute '0'"),
        ({"python": {"api": "openai"}}, "cannot be a provider's name"),
        ({"gpus": {"api": "openai"}}, "did you mean 'gpus'"),
    ],
)
def test_a_faulty_provider_is_named(repo, providers, words):
    repo.params(providers=providers, generate={"model": "gpu:m"})
    with pytest.raises(GradelineError, match=words) as raised:
        inputs()
    assert OTHER_KEY not in str(raised.value)


def test_naming_a_provider_pays_nothing_again_and_moving_it_does(repo, server, second):
    repo.params(generate={"model": "anthropic:claude-sonnet-5-6"})
    repo.cases(case("a", rubric="Is good."))
    repo.accept()
    paid = len(server.asked)
    repo.params(providers={"work": entry(server, "anthropic", key_env="OPENAI_API_KEY")})
    repo.params(generate={"model": "work:claude-sonnet-5-6"}, judge={"model": "work:claude-opus-5-6"})
    repo.repro()
    assert len(server.asked) == paid
    assert repo.detail("grade")["judge_cost_usd"] == 0.006
    second.key = KEY
    repo.params(providers={"work": entry(second, "anthropic", key_env="OPENAI_API_KEY")})
    assert "providers changed" in repo.run("gradeline", "verify", ok=False)
    repo.repro()
    assert second.asked


def test_the_old_side_runs_on_the_server_that_was_accepted(repo, server, second):
    server.key = second.key = None
    second.respond = lambda asked: Say("BAD") if asked.user == "question 3" else normal(asked)
    repo.params(providers={"gpu": entry(server)}, generate={"model": "gpu:m"})
    repo.cases(*(case(str(n)) for n in range(10)))
    repo.accept()
    before = len(server.asked)
    repo.params(providers={"gpu": entry(second)})
    assert repo.rerun()["broke"] == ["3"]
    assert len(server.asked) > before


def test_env_files_are_read_and_the_shell_wins(tmp_path, second, monkeypatch):
    outer = Repo(tmp_path)
    outer.run("git", "init", "-q")
    outer.run("gradeline", "init", "evals", "--example", "blank")
    suite = Repo(tmp_path / "evals")
    outer.write(".env", f"OPENAI_BASE_URL={second.url}/v1\nOPENAI_API_KEY=wrong\n")
    suite.write(".env", f'\ufeffexport OPENAI_API_KEY="{OTHER_KEY}"\r\n')
    suite.params(generate={"model": "openai:m"})
    suite.cases(case("a"))
    assert "Cannot reach openai:m at http://127.0.0.1:9" in suite.repro(ok=False)
    monkeypatch.delenv("OPENAI_BASE_URL")
    suite.repro()
    assert len(second.billed) == 1


def test_an_experiment_reads_the_real_checkouts_env_file(repo, second):
    repo.write(".env", f"GPU_KEY={OTHER_KEY}\n")
    repo.params(providers={"gpu": entry(second, key_env="GPU_KEY")}, generate={"model": "gpu:m"})
    repo.cases(case("a"))
    repo.commit()
    repo.run("dvc", "exp", "run", "--temp")
    assert len(second.billed) == 1


def test_the_python_interface_reads_the_env_file_and_leaves_no_variable(repo, second):
    repo.write(".env", f"GPU_KEY={OTHER_KEY}\n")
    repo.params(providers={"gpu": entry(second, key_env="GPU_KEY")})
    assert gradeline.grade("Fine.", rubric="Is good.", judge="gpu:j").status == "pass"
    assert "GPU_KEY" not in repo.run("env")


def test_a_missing_key_names_its_variable(repo, second):
    repo.params(providers={"gpu": entry(second, key_env="GPU_KEY")}, generate={"model": "gpu:m"})
    repo.cases(case("a"))
    with pytest.raises(GradelineError, match="Set GPU_KEY"):
        generate_and_grade()


def test_runs_share_a_providers_rate_limit(repo, server, tmp_path, monkeypatch):
    monkeypatch.setenv("DVC_ROOT", str(repo.path))  # as in a queued experiment
    times = []
    server.respond = lambda asked: times.append(time.monotonic()) or normal(asked)
    repo.params(providers={"openai": {"requests_per_minute": 600}}, generate={"model": "openai:m"})
    repo.cases(*(case(str(n)) for n in range(15)))
    copies = [Repo(shutil.copytree(repo.path, tmp_path / str(seed))) for seed in (1, 2)]
    for seed, copy in enumerate(copies, 1):
        copy.params(generate={"seed": seed})
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda copy: copy.stage("prepare", "generate"), copies))
    assert len(times) == 30
    assert sum(later - earlier for earlier, later in itertools.pairwise(times)) >= 2.5
