import json

import pytest

from repo import Repo


@pytest.mark.parametrize(
    ("example", "passed"), {"support": 63, "essays": 4, "rag": 21, "agent": 14, "blank": 0}.items()
)
def test_every_example_runs_offline_with_no_baseline(tmp_path, example, passed):
    Repo(tmp_path).run("gradeline", "init", "my evals", "--example", example)
    repo = Repo(tmp_path / "my evals")
    assert "NO_BASELINE" in repo.repro()
    assert repo.detail("grade")["passed"] == passed
    assert repo.detail("grade")["errors"] == 0


def test_nothing_is_overwritten(tmp_path):
    repo = Repo(tmp_path)
    repo.write("README.md", "Mine")
    assert "Kept README.md" in repo.run("gradeline", "init", ".")
    repo.write("params.yaml", "edited: true")
    repo.run("gradeline", "init", ".")
    assert repo.read("README.md") == "Mine"
    assert repo.read("params.yaml") == "edited: true"


def test_suites_live_side_by_side_in_an_applications_repository(tmp_path):
    app = Repo(tmp_path)
    app.run("git", "init", "-q")
    app.write("shop/words.py", "WORD = 'ok'")
    app.commit()
    for name in ("one", "two"):
        app.run("gradeline", "init", f"evals/{name}", "--example", "blank")
        suite = Repo(tmp_path / "evals" / name)
        suite.hook("generate", "from shop.words import WORD\ndef hook(case, prompt):\n    return WORD")
        suite.write("data/cases/a.csv", "id,input,equals\na,q,ok")
        suite.accept()
        assert f"SUITE: 'evals/{name}'" in app.read(f".github/workflows/gradeline-evals-{name}.yml")
    assert "no baseline" in suite.run("gradeline", "diff")
    app.commit()
    app.write("shop/words.py", "WORD = 'no'")
    suite.run("dvc", "exp", "run", "--temp", "--name", "edit")
    assert json.loads(suite.run("gradeline", "diff", "HEAD", "edit", "--format", "json"))["broke"] == ["a"]
    assert "stale" in Repo(tmp_path / "evals/one").run("gradeline", "verify", ok=False)
    assert list(tmp_path.rglob(".git")) == [tmp_path / ".git"]


def test_a_suite_joins_a_repository_that_already_has_dvc(repo):
    repo.run("gradeline", "init", "more", "--example", "agent")
    inner = Repo(repo.path / "more")
    inner.accept()
    repo.commit()
    assert "0 newly failing" in inner.run("gradeline", "diff")
    assert not (inner.path / ".dvc").exists()


def test_a_command_outside_a_suite_says_what_to_do(tmp_path):
    for command in ("verify", "plan", "accept", "diff", "report", "label"):
        assert "gradeline init" in Repo(tmp_path).run("gradeline", command, ok=False)
