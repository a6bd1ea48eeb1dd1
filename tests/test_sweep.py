"""Sweeps, through real DVC and git."""

import json

import pytest

from benchmarks import suites
from repo import Repo, case
from server import Say, normal, refusal
from test_providers import MODELS

PROMPTS = "generate.prompt=data/prompts/system.md,data/prompts/rude.md"


def printed_json(repo, *arguments):
    return json.loads(suites.command(repo.path, "gradeline", *arguments, "--format", "json").stdout)


@pytest.fixture
def shop(repo, server):
    """An accepted suite, with an untracked prompt that breaks every case."""
    server.respond = lambda asked: Say("BAD") if "Be rude" in json.dumps(asked.body) else normal(asked)
    repo.cases(*(case(str(n)) for n in range(12)))
    repo.params(generate={"model": MODELS[0]})
    repo.write("params.yaml", "# Ours\n" + repo.read("params.yaml"))
    (repo.path / "prompts").symlink_to("data/prompts")
    repo.accept()
    repo.commit()
    repo.write("data/prompts/rude.md", "Be rude.")
    server.asked.clear()
    return repo


def test_a_sweep_makes_experiments_that_dvc_shows_and_applies(shop, server):
    shop.write("notes.txt", "Mine")
    shop.write("README.md", "Not committed")
    before = shop.changes()
    good, bad = printed_json(shop, "sweep", PROMPTS)["variants"]
    assert (good["name"], good["gap"], good["worse"]) == ("prompt=system.md", 0, False)
    assert (bad["params"], bad["gap"], bad["worse"]) == ({"generate.prompt": "data/prompts/rude.md"}, -1, True)
    assert len(server.asked) == 12  # nothing for the workspace's own variant, and nothing to confirm the loser
    assert shop.changes() == before
    recorded = shop.run("git", "log", "--all", "--name-only").split()
    assert ("data/prompts/rude.md" in recorded, "notes.txt" in recorded) == (True, False)

    row = next(line for line in shop.run("dvc", "exp", "show", "--csv").splitlines() if bad["rev"] in line)
    assert "NOT_COMPARED" in row
    assert "data/prompts/rude.md" in row
    assert "0 calls needed" in shop.run("gradeline", "sweep", PROMPTS)
    assert shop.run("dvc", "exp", "list").count("rude-") == 1

    shop.run("dvc", "exp", "apply", bad["rev"])
    assert shop.read("params.yaml").startswith("# Ours\n")
    assert (shop.read("README.md"), shop.read("notes.txt")) == ("Not committed", "Mine")
    assert (shop.path / "prompts").is_symlink()
    assert "stale" in shop.run("gradeline", "verify", ok=False)
    assert len(server.asked) == 12
    assert "TRIPPED" in shop.repro(ok=False)


def test_confirm_runs_the_gate(shop):
    shop.run("gradeline", "sweep", PROMPTS, "--confirm")
    assert "TRIPPED" in shop.run("dvc", "exp", "show", "--csv")


def test_all_variants_share_one_cap(shop, server, monkeypatch):
    one_run = shop.detail("generate")["cost_usd"]
    monkeypatch.setenv("GRADELINE_MAX_USD", str(2 * one_run))
    shop.params(generate={"options": {"max_tokens": 100}})
    printed = shop.run("gradeline", "sweep", "generate.seed=1,2,3,4", ok=False)
    assert "Stopped at the spend cap" in printed
    assert "nothing is ranked" in printed
    assert 0 < len(server.asked) <= 24


def test_a_variant_that_fails_is_not_recorded(shop, server):
    server.respond = lambda asked: refusal(401, "no")
    assert "1 of 2 variants failed" in shop.run("gradeline", "sweep", PROMPTS, ok=False)
    assert "rude" not in shop.run("dvc", "exp", "list")


@pytest.mark.parametrize(
    ("grid", "cause"),
    [
        ("generate.prompt=data/prompts/rude.md,gone.md", "With generate.prompt=gone.md"),
        ("generate.modle=a,b", "did you mean 'model'"),
        ("genrate.seed=1,2", "did you mean 'generate'"),
        ("generate.seed=1,1", "twice"),
        ("generate.seed=1", "2 to 100 variants"),
        ("generate.seed", "Write PARAM=A,B"),
        ("generate.seed=[1,2", "Cannot read"),
    ],
)
def test_a_bad_grid_is_refused_before_any_call(repo, server, grid, cause):
    repo.cases(case("a"))
    repo.params(generate={"model": MODELS[0]})
    repo.write("data/prompts/rude.md", "Be rude.")
    repo.commit()
    assert cause in repo.run("gradeline", "sweep", grid, ok=False)
    assert not server.asked


@pytest.mark.parametrize("store", ["git", "dvc"])
def test_own_code_in_an_applications_repository(tmp_path, store):
    app = Repo(tmp_path)
    app.run("git", "init", "-q")
    app.write(".gitignore", "index.txt\n")
    app.write("index.txt", "from the index")
    app.write("shop.py", "from pathlib import Path\nWORDS = Path(__file__).with_name('index.txt').read_text()")
    app.run("gradeline", "init", "evals", "--example", "blank", "--store", store)
    evals = Repo(tmp_path / "evals")
    evals.hook("generate", "from shop import WORDS\ndef hook(case, prompt, say=''):\n    return WORDS + say")
    evals.cases(case("a"))
    evals.repro()
    app.commit()
    good, bad = printed_json(evals, "sweep", "generate.options.say=BAD,fine")["variants"]
    assert [(each["name"], each["pass_rate"]) for each in (good, bad)] == [("say=fine", 1), ("say=BAD", 0)]
    assert app.changes() == ""
    evals.run("dvc", "exp", "apply", good["rev"])
    assert evals.rows("outputs")[0]["text"] == "from the indexfine"
    assert "0 calls needed" in evals.run("gradeline", "plan")
