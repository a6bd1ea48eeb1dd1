"""Keys are planted everywhere that they can come from, and looked for in everything that gradeline writes."""

import subprocess
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gradeline.calls.secrets import Secrets
from page_suites import unpacked
from repo import case
from server import Http


def planted(name):
    return f"{name}+/= {'zq' * 40}-{name}"


SHELL = {"DB_PASS": planted("dbpass"), "API_KEY_PROD": planted("prod")}
IN_URL = "zqzqzqzq-url-password"
HOOK = """
import os, sys, urllib.parse, dotenv
dotenv.load_dotenv()
unexported = dotenv.dotenv_values("config/.env.local")["LOCAL_TOKEN"]
os.environ["VAULT_SECRET"] = "zq" * 4 + "-from-a-vault"
NAMES = ("DB_PASS", "API_KEY_PROD", "FILE_KEY", "VAULT_SECRET", "DATABASE_URL")
KEYS = [unexported, *(os.environ[name] for name in NAMES)]

def hook(case, prompt):
    kind, number = case["id"].split("-")
    key = KEYS[int(number)]
    match kind:
        case "raises": raise ValueError(f"GET /?key={urllib.parse.quote_plus(key)}")
        case "cut": raise ValueError("x" * 550 + key)
        case "reports": return {"error": repr(key)}
    return {"text": key, "context": [key], "actions": [{"name": "f", "result": {key: key}}], "debug": key}

def check(case, output):
    return False, "x" * 550 + KEYS[3]
"""


def everything_written(repo):
    files = [path for path in repo.path.rglob("*") if path.is_file() and not path.name.startswith(".env")]
    objects = subprocess.run(
        ["git", "cat-file", "--batch-all-objects", "--batch"], cwd=repo.path, capture_output=True, check=True
    )
    return {str(path): unpacked(path.read_bytes()) for path in files} | {"git's objects": objects.stdout}


def test_no_planted_key_reaches_a_file_the_log_or_gits_objects(repo, monkeypatch):
    for name, value in SHELL.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("DATABASE_URL", f"postgres://shop:{IN_URL}@db/shop")
    monkeypatch.setenv("GRADELINE_LOG", "debug")
    repo.write(".env", f"FILE_KEY='{planted('file')}'\n")
    repo.write("config/.env.local", f"LOCAL_TOKEN='{planted('local')}'\n")
    repo.write(".gitignore", ".env*\n__pycache__/\n")
    repo.hook("generate", HOOK)
    repo.params(gate={"max_errors": 1})
    check = {"type": "python", "value": "src/generate_hook.py:check"}
    repo.cases(
        *(case(f"{kind}-{n}", checks=[check]) for kind in ("raises", "cut", "reports", "says") for n in range(6))
    )
    printed = repo.repro() + repo.run("gradeline", "accept")
    for command in ("report", "export", "try cut-0", "verify --junit junit.xml", "diff baseline"):
        printed += repo.run("gradeline", *command.split())
    repo.commit()
    written = everything_written(repo) | {"the log": printed.encode()}
    assert b"key=[secret]" in written[str(repo.path / "metrics/summary.md")]
    assert [name for name, content in written.items() if b"zqzqz" in content] == []


@pytest.mark.parametrize("kind", ["command", "endpoint"])
def test_a_key_is_taken_out_before_an_error_is_cut(repo, server, monkeypatch, kind):
    key = "zq" * 53
    repo.write(".env", f"SHOP_KEY={key}\n")
    server.respond = lambda _: Http(400, "x" * 540 + key)
    command = f"command:sh -c '. ./.env; echo {'x' * 540}$SHOP_KEY >&2; exit 1'"
    repo.params(generate={"model": command if kind == "command" else f"{server.url}/ask"})
    repo.cases(case("a"))
    repo.repro(ok=False)
    assert repo.rows("outputs")[0]["error"].endswith("x[secret]")


@given(
    st.text(st.characters(codec="utf-8"), min_size=8), st.sampled_from([str, quote, quote_plus]), st.integers(0, 700)
)
def test_no_part_of_a_key_is_left_wherever_it_stands_in_an_error(tail, spell, offset):
    secrets = Secrets()
    secrets.add("KEY", key := f"zqzq{tail}")
    assert "zq" not in secrets.redact_error("x" * offset + spell(key))
