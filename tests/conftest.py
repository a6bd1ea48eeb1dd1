import os
import shutil
import signal
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from gradeline.calls import errors, health
from repo import Repo
from server import Server

pytest_plugins = ["browsers", "page_suites"]

settings.register_profile(
    "seeded", derandomize=True, database=None, max_examples=60, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# A shell's background job ignores Ctrl-C, and so would the runs that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

OURS = ("ANTHROPIC", "OPENAI", "OLLAMA", "GRADELINE", "DVC_", "GIT_", "PYTHONDONTWRITEBYTECODE", "PYTHONPATH")


@pytest.fixture(scope="session", autouse=True)
def sealed_environment(tmp_path_factory):
    """No key, setting or endpoint of the developer's reaches a test, and every client points at loopback."""
    home = tmp_path_factory.mktemp("home")
    (home / "gitconfig").write_text("[user]\nname = Tester\nemail = tester@example.invalid\n")
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(OURS) or name.lower().endswith("_proxy")]:
            patch.delenv(name)
        nowhere = dict.fromkeys(("ANTHROPIC_BASE_URL", "OPENAI_BASE_URL", "OLLAMA_HOST"), "http://127.0.0.1:9")
        folders = ("ANTHROPIC_CONFIG_DIR", "DVC_GLOBAL_CONFIG_DIR", "DVC_SITE_CACHE_DIR", "XDG_CACHE_HOME")
        values = nowhere | {name: str(home / name) for name in folders} | {"DVC_NO_ANALYTICS": "1"}
        values |= {"GIT_CONFIG_GLOBAL": str(home / "gitconfig")}
        values["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        Path(values["DVC_GLOBAL_CONFIG_DIR"]).mkdir()
        Path(values["DVC_GLOBAL_CONFIG_DIR"], "config").write_text("[core]\nanalytics = false\ncheck_update = false\n")
        for name, value in values.items():
            patch.setenv(name, value)
        yield


@pytest.fixture(autouse=True)
def own_spend_cap(monkeypatch):
    """A command that runs in this process opens an account, which later tests must not share."""
    monkeypatch.setenv("GRADELINE_ACCOUNT", "")


@pytest.fixture
def server(monkeypatch):
    server = Server()
    for name, value in server.environment.items():
        monkeypatch.setenv(name, value)
    yield server
    server.close()


@pytest.fixture
def quick_retries(monkeypatch):
    monkeypatch.setattr(errors, "FIRST_WAIT", 0.001)
    monkeypatch.setattr(errors, "LONGEST_BACKOFF", 0.05)
    monkeypatch.setattr(health, "RATE_LIMIT_SECONDS", 2)


def made(tmp_path_factory, example):
    repo = Repo(tmp_path_factory.mktemp(example))
    repo.run("gradeline", "init", ".", "--example", example)
    return repo


@pytest.fixture(scope="session")
def blank_original(tmp_path_factory):
    repo = made(tmp_path_factory, "blank")
    repo.params(probe={"texts": 0})
    return repo


@pytest.fixture(scope="session")
def support_original(tmp_path_factory):
    repo = made(tmp_path_factory, "support")
    repo.accept()
    repo.commit()
    return repo


@pytest.fixture
def repo(blank_original, tmp_path, monkeypatch):
    """A blank suite, as the current folder."""
    path = shutil.copytree(blank_original.path, tmp_path / "suite")
    monkeypatch.chdir(path)
    return Repo(path)


@pytest.fixture
def support(support_original, tmp_path):
    """A teammate's fresh clone of the support example: it has a baseline, and no call store."""
    return support_original.clone(tmp_path / "clone")
