"""Own code's stored replies are used exactly as long as all that it read is unchanged."""

import json
import random
import sqlite3
import sys
import threading
from contextlib import closing

import pytest

from gradeline.common.errors import GradelineError
from repo import Repo, case, generate_and_grade
from server import KEY, Http, Server, wait_for

APPLICATION = {
    ".gitignore": ".env\n__pycache__/\n",
    ".env": f"SHOP_TONE=warm\nANTHROPIC_API_KEY={KEY}\n",
    "README.md": "The shop's assistant.",
    "tests/test_shop.py": "def test_nothing(): ...",
    "docs/returns.md": "Returns take 30 days.",
    "src/shop/__init__.py": "",
    "src/shop/templates/ask.j2": "{{ tone }} {{ style }} {{ docs | join(' ') }} {{ question }}",
    "src/shop/settings.py": """
from pydantic_settings import BaseSettings

class Settings(BaseSettings, env_prefix="shop_"):
    style: str = "plain"
""",
    "src/shop/assistant.py": """
import os
from pathlib import Path

import anthropic, dotenv, jinja2
from shop.settings import Settings

ROOT = Path(__file__).resolve().parents[2]
dotenv.load_dotenv(ROOT / ".env")
client = anthropic.Anthropic()
folders = [ROOT / "overrides", Path(__file__).parent / "templates"]
templates = jinja2.Environment(loader=jinja2.FileSystemLoader(folders))

def reply(question):
    docs = [path.read_text() for path in sorted((ROOT / "docs").glob("*.md"))]
    values = {"tone": os.environ["SHOP_TONE"], "style": Settings().style, "docs": docs, "question": question}
    messages = [{"role": "user", "content": templates.get_template("ask.j2").render(values)}]
    return client.messages.create(model="m", max_tokens=99, messages=messages).content[0].text
""",
}


@pytest.fixture
def shop(tmp_path, server, monkeypatch):
    """An application as teams lay them out, with an accepted suite in a folder of its own."""
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    app = Repo(tmp_path / "shop")
    for name, content in APPLICATION.items():
        app.write(name, content)
    app.run("git", "init", "-q")
    app.run("gradeline", "init", "evals", "--example", "blank")
    suite = Repo(app.path / "evals")
    suite.hook("generate", "from shop.assistant import reply\ndef hook(case, prompt):\n    return reply(case['input'])")
    suite.params(gate={"samples": 2})
    suite.cases(case("a"), case("b"))
    suite.accept()
    app.commit()
    return app, suite


def test_in_a_real_application_every_edit_that_matters_is_seen_and_named(shop, server, monkeypatch):
    app, suite = shop
    edits = [
        ("docs/returns.md", "Returns take 14 days.", "14 days", "docs/returns.md"),
        ("docs/shipping.md", "Shipping is free.", "is free", "the list of files in docs/"),
        ("src/shop/templates/ask.j2", "Now: " + app.read("src/shop/templates/ask.j2"), "Now:", "templates/ask.j2"),
        (".env", app.read(".env").replace("warm", "cold"), "cold", ".env"),
        ("SHOP_TONE", "icy", "icy", "the variable SHOP_TONE"),
        ("SHOP_STYLE", "ornate", "ornate", "the variable SHOP_STYLE"),
        ("overrides/ask.j2", "Overridden", "Overridden", "overrides/ask.j2"),
    ]
    for name, content, in_answer, in_summary in edits:
        (monkeypatch.setenv if name.isupper() else app.write)(name, content)
        suite.repro()
        assert in_answer in suite.rows("outputs")[0]["text"]
        assert in_summary in suite.read("metrics/summary.md")
        assert suite.detail("gate")["tested"] == 2
    assert "the package anthropic" in suite.run("gradeline", "plan", "--inputs")


def test_edits_that_do_not_matter_cost_nothing_and_a_clone_replays_and_verifies(shop, server, monkeypatch, tmp_path):
    app, suite = shop
    paid = len(server.asked)
    for name in ("README.md", "tests/test_shop.py", "tests/test_more.py", "src/shop/unused.py", "NOTES.md"):
        app.write(name, "# An edit")
    app.write(".env", app.read(".env") + "# A comment\nOTHER_API_KEY=abc\n")
    suite.repro("--force")
    app.commit()
    clone = Repo(app.clone(tmp_path / "clone").path / "evals")
    printed = clone.run("gradeline", "verify")
    assert "Taken on trust" in printed
    assert "`.env`" in printed
    clone.write("../.env", "ANTHROPIC_API_KEY=a-teammates-own-key-123\nSHOP_TONE=warm\n")
    for name, value in {"HOME": str(tmp_path), "LANG": "C", "https_proxy": "http://127.0.0.1:9"}.items():
        monkeypatch.setenv(name, value)
    clone.repro("--force")
    assert len(server.asked) == paid
    assert clone.changes() == ""
    clone.write("../docs/returns.md", "Edited.")
    assert "docs/returns.md changed" in clone.run("gradeline", "verify", ok=False)


class Counted:
    """A Python target whose calls are counted, in a file outside the repository."""

    def __init__(self, repo, log):
        self.repo, self.log = repo, log
        log.touch()

    def define(self, answer, prelude="", **params):
        count = f"open({str(self.log)!r}, 'a').write('x')"
        self.repo.hook(
            "generate", f"import os\n{prelude}\ndef hook(case, prompt):\n    {count}\n    return {answer}", **params
        )

    def run(self):
        """The first case's text, and the number of new calls."""
        before = self.log.stat().st_size
        outputs, _ = generate_and_grade()
        assert not outputs[0].error
        self.texts = [output.text for output in outputs]
        return self.texts[0], self.log.stat().st_size - before


@pytest.fixture
def target(repo, tmp_path):
    repo.cases(case("a"))
    return Counted(repo, tmp_path / "calls.log")


@pytest.mark.parametrize(
    ("prelude", "answer"),
    [
        ("", "os.getenv('SHOP_MODE', 'none')"),
        ("", "os.environ.copy().get('SHOP_MODE', 'none')"),
        ("settings = {**os.environ}", "settings.get('SHOP_MODE', 'none')"),
        ("", "''.join(v for k, v in os.environ.items() if k.startswith('SHOP_')) or 'none'"),
        ("", "os.path.expandvars('$SHOP_MODE').replace('$SHOP_MODE', 'none')"),
        ("", "os.environb.get(b'SHOP_MODE', b'none').decode()"),
    ],
)
def test_a_variable_counts_however_it_is_read_and_others_do_not(target, monkeypatch, prelude, answer):
    target.define(answer, prelude)
    assert target.run() == ("none", 1)
    monkeypatch.setenv("UNRELATED", "x")
    assert target.run() == ("none", 0)
    monkeypatch.setenv("SHOP_MODE", "one")
    assert target.run() == ("one", 1)
    monkeypatch.delenv("SHOP_MODE")
    assert target.run() == ("none", 0)


@pytest.mark.parametrize(
    ("name", "first", "second", "calls"),
    [
        ("SHOP_API_KEY", "first", "second", 0),
        ("DATABASE_URL", "postgres://shop:first-word@db/one", "postgres://shop:other-word@db/one", 0),
        ("DATABASE_URL", "postgres://shop:first-word@db/one", "postgres://shop:first-word@db/two", 1),
        ("MAX_TOKENS", "100", "200", 1),
        ("TOKEN_LIMIT", "100", "200", 1),
        ("SORT_KEY", "price", "rating", 1),
    ],
)
def test_a_secret_does_not_count_but_a_setting_with_such_a_name_does(target, monkeypatch, name, first, second, calls):
    target.define(f"os.environ['{name}'][:2]")
    monkeypatch.setenv(name, first)
    target.run()
    monkeypatch.setenv(name, second)
    assert target.run()[1] == calls


@pytest.mark.parametrize("folder", ["site-packages", "checkout"])
def test_a_package_counts_by_its_version_or_if_it_is_editable_by_its_code(target, tmp_path, monkeypatch, folder):
    site = Repo(tmp_path / folder)
    monkeypatch.setenv("PYTHONPATH", str(site.path))
    target.define("shoplib.WORD", "import shoplib")
    site.write("shoplib/__init__.py", "WORD = 'one'")
    site.write("shoplib-1.0.dist-info/METADATA", "")
    target.repo.accept()
    site.write("shoplib/__init__.py", "WORD = 'later'")
    if folder == "site-packages":
        (site.path / "shoplib-1.0.dist-info").rename(site.path / "shoplib-1.1.dist-info")
    assert "the package shoplib" in target.repo.repro()
    assert target.repo.rows("outputs")[0]["text"] == "later"
    monkeypatch.delenv("PYTHONPATH")
    assert "the package shoplib" in target.repo.run("gradeline", "verify")


def test_a_module_that_was_missing_counts_once_it_is_there(target):
    target.define("WORD", "try:\n    from extras import WORD\nexcept ImportError:\n    WORD = 'none'")
    assert target.run() == ("none", 1)
    target.repo.write("src/unrelated.py", "")
    assert target.run() == ("none", 0)
    target.repo.write("extras.py", "WORD = 'found'")
    assert target.run() == ("found", 1)


@pytest.mark.parametrize("concurrency", [1, 4])
def test_files_that_are_read_lazily_are_never_stale_and_an_added_case_pays_for_itself(target, concurrency):
    read = "import functools\n@functools.cache\ndef read(name):\n    return open(f'docs/{name}').read()"
    target.define("read(case['vars']['doc'])", read, concurrency=concurrency)
    chance, docs = random.Random(concurrency), dict.fromkeys("abcd", "0")
    cases = [case(str(n), vars={"doc": chance.choice("abcd")}) for n in range(8)]
    for step in range(1, 6):
        docs[chance.choice("abcd")] = str(step)
        for name, text in docs.items():
            target.repo.write(f"docs/{name}", text)
        target.repo.cases(*cases)
        target.run()
        assert target.texts == [docs[each["vars"]["doc"]] for each in cases]
        assert target.run()[1] == 0
        cases.append(case(f"added {step}", vars={"doc": chance.choice("abcd")}))
        target.repo.cases(*cases)
        assert target.run()[1] == 1


def test_a_file_that_it_only_writes_does_not_count(target):
    log = "import logging.handlers\nos.makedirs('logs', exist_ok=True)\nlog = logging.getLogger('shop')\n"
    target.define(
        "log.error('x') or 'ok'", log + "log.addHandler(logging.handlers.RotatingFileHandler('logs/a', 'a', 999))"
    )
    target.run()
    target.repo.write("logs/a", "edited")
    assert target.run()[1] == 0


ORDERS = """import sqlite3
def order():
    with sqlite3.connect("shop.db", timeout=30) as db:
        db.execute("INSERT INTO log VALUES (1)")
        return db.execute("SELECT state FROM orders").fetchone()[0]
"""


def test_a_database_that_it_reads_and_logs_to_counts_only_when_someone_else_changes_it(target, tmp_path):
    def execute(script):
        with closing(sqlite3.connect("shop.db")) as database:
            database.executescript(script)

    execute("CREATE TABLE log (n); CREATE TABLE orders AS SELECT 'open' AS state")
    target.define("order()", ORDERS, concurrency=3)
    target.repo.cases(*(case(name) for name in "abc"))
    assert target.run() == ("open", 3)
    assert target.run() == ("open", 0)
    target.repo.cases(*(case(name) for name in "abcd"))
    assert target.run() == ("open", 1)
    target.repo.accept()
    target.repo.commit()
    clone = target.repo.clone(tmp_path / "clone")
    clone.run("gradeline", "verify")
    assert "Calls: 0 new" in clone.repro("--force")
    execute("UPDATE orders SET state = 'sent'")
    assert target.run() == ("sent", 4)


NATIVE_READER = """import ctypes
def read_index(path):
    libc, content = ctypes.CDLL(None), ctypes.create_string_buffer(9)
    libc.read(libc.open(path.encode(), 0), content, 8)
    return content.value.decode()
"""


@pytest.mark.parametrize(("library", "calls_after_readme_edit"), [("faiss", 0), ("duckdb", 1)])
def test_a_native_reader_is_wrapped_or_else_makes_everything_count(
    target, tmp_path, monkeypatch, library, calls_after_readme_edit
):
    Repo(tmp_path / "lib").write(f"{library}.py", NATIVE_READER)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "lib"))
    target.define(f"{library}.read_index('index.bin')", f"import {library}")
    for word in ("one", "two"):
        target.repo.write("index.bin", word)
        assert target.run() == (word, 1)
    target.repo.write("README.md", "Edited")
    assert target.run()[1] == calls_after_readme_edit


def test_a_subprocess_makes_everything_count_until_its_files_are_watched(target, caplog):
    target.define("subprocess.getoutput('cat notes/*')", "import subprocess")
    for word in ("one", "two"):
        target.repo.write("notes/a", word)
        assert target.run() == (word, 1)
    assert "list the files that it reads under generate.watch" in caplog.text
    target.repo.params(generate={"watch": ["notes"]})
    target.run()
    target.repo.write("README.md", "Edited")
    assert target.run() == ("two", 0)
    target.repo.write("notes/b", "!")
    assert target.run() == ("two!", 1)


def test_what_is_ignored_does_not_count_until_it_is_taken_out_again(target, monkeypatch):
    target.define("open('build/id').read() + os.getenv('BUILD_ID', '')", ignore=["build", "BUILD_*"])
    target.repo.write("build/id", "1")
    target.run()
    target.repo.write("build/id", "2")
    monkeypatch.setenv("BUILD_ID", "3")
    assert target.run() == ("1", 0)
    target.repo.params(generate={"ignore": []})
    assert target.run() == ("23", 1)


def test_a_command_depends_on_the_repository_less_the_suites_own_files(repo, monkeypatch):
    repo.write("agent.sh", 'echo "\\"$(cat words.txt)$SHOP_MODE\\""')
    repo.write("words.txt", "one")
    repo.params(generate={"model": "command:sh agent.sh"})
    repo.cases(case("a"))
    assert "cannot be observed" in repo.accept() + repo.repro("--force")
    repo.cases(case("a"), case("b"))
    repo.params(gate={"alpha": 0.06})
    assert "Calls: 1 new, 1 from the store" in repo.repro()
    repo.write("words.txt", "two")
    monkeypatch.setenv("SHOP_MODE", "!")
    assert "`words.txt`, `the variable SHOP_MODE`" in repo.repro()
    assert repo.rows("outputs")[0]["text"] == "two!"


def test_a_commands_script_that_is_edited_during_a_run_and_reverted_leaves_nothing_stored(repo, tmp_path):
    original = f"touch {tmp_path}/started; while [ ! -e {tmp_path}/go ]; do sleep 0.01; done; echo '\"original\"'"
    repo.write("agent.sh", original)
    repo.params(generate={"model": "command:sh agent.sh", "concurrency": 1})
    repo.cases(case("a"), case("b"))

    def edit_and_revert():
        wait_for((tmp_path / "started").exists)
        repo.write("agent.sh", original + " # edited")
        repo.write("agent.sh", original)
        (tmp_path / "go").touch()

    threading.Thread(target=edit_and_revert).start()
    with pytest.raises(GradelineError, match=r"agent\.sh changed while your code was running"):
        generate_and_grade()
    assert "Calls: 2 new" in repo.repro()


def test_a_file_that_is_edited_during_a_run_and_reverted_is_not_replayed(repo, tmp_path):
    edit = f"os.path.exists('{tmp_path}/done') or ctypes.CDLL(None).system(b'echo {{}} > word')"
    source = f"""import ctypes, os
def hook(case, prompt):
    if case["id"] == "b":
        {edit.format("edited")}
    text = open("word").read().strip()
    if case["id"] == "b":
        {edit.format("usual")}
    return text
"""
    repo.write("word", "usual\n")
    repo.hook("generate", source, concurrency=1)
    repo.cases(case("a"), case("b"))
    assert "word changed since generate ran" in repo.repro(ok=False)
    (tmp_path / "done").touch()
    repo.repro()
    assert [row["text"] for row in repo.rows("outputs")] == ["usual", "usual"]


def test_an_ignored_file_in_a_watched_folder_and_converted_line_endings_still_verify(tmp_path):
    app = Repo(tmp_path / "app")
    for name, text in {
        ".gitignore": "*.log\n",
        "docs/a.md": "one\ntwo\n",
        "docs/x.log": "x",
        "words.py": "A = 1\n",
    }.items():
        app.write(name, text)
    app.run("git", "init", "-q")
    app.run("gradeline", "init", "evals", "--example", "blank")
    suite = Repo(app.path / "evals")
    suite.hook("generate", "import words\ndef hook(case, prompt):\n    return 'ok'", watch=["../docs"])
    suite.cases(case("a"))
    suite.accept()
    app.commit()
    app.run("git", "-c", "core.autocrlf=true", "clone", "-q", ".", tmp_path / "clone")
    clone = Repo(tmp_path / "clone/evals")
    assert b"\r\n" in (clone.path / "../words.py").read_bytes()
    assert "docs/x.log" in clone.run("gradeline", "verify")
    clone.write("../docs/b.md", "new")
    assert "the list of files under docs/ changed" in clone.run("gradeline", "verify", ok=False)


def test_verify_neither_runs_nor_parses_a_hook(repo, tmp_path, monkeypatch):
    """So a hook whose syntax CI's Python lacks still verifies."""
    repo.hook("generate", f"import helper\nopen('{tmp_path}/ran', 'w')\ndef hook(case, prompt):\n    return 'ok'")
    repo.write("src/helper.py", "")
    repo.cases(case("a"))
    repo.accept()
    (tmp_path / "ran").unlink()
    no_parser = "import ast; ast.parse = None; from gradeline.cli import main; main()"
    assert "PASS" in repo.run(sys.executable, "-c", no_parser, "verify")
    assert not (tmp_path / "ran").exists()


def test_a_python_judge_and_a_check_are_observed_too(repo):
    repo.params(generate={"model": "stored"})
    repo.hook("judge", "def hook(case, output, rubric):\n    return open('verdict.json').read()")
    repo.write("src/mine.py", "def check(case, output):\n    return output['text'] == open('wanted').read()")
    repo.cases(
        case("a", output="ok", rubric="Is good."),
        case("b", output="ok", checks=[{"type": "python", "value": "src/mine.py:check"}]),
    )
    repo.write("wanted", "ok")
    repo.write("verdict.json", json.dumps({"scores": {"rubric": {"level": 1}}}))
    repo.accept()
    repo.write("verdict.json", json.dumps({"scores": {"rubric": {"level": 0}}}))
    repo.write("wanted", "other")
    assert "`verdict.json`, `wanted`" in repo.repro(ok=False)
    assert repo.detail("gate")["judge"]["harsher"] == ["a", "b"]


def test_a_variable_in_an_endpoints_url_is_in_the_key_and_its_secret_is_not(repo, server, monkeypatch):
    server.respond = lambda _: Http(200, {"text": "ok"})
    headers = {"Authorization": "Bearer {{ env.SHOP }}"}
    repo.params(generate={"model": "http://127.0.0.1:{{ env.PORT }}/chat", "options": {"headers": headers}})
    repo.cases(case("a"))
    monkeypatch.setenv("PORT", str(server.server_port))
    monkeypatch.setenv("SHOP", "first")
    repo.accept()
    monkeypatch.setenv("SHOP", "second")
    assert "Calls: 0 new" in repo.repro("--force")
    with closing(Server()) as broken:
        broken.respond = lambda _: Http(200, {"text": "BAD"})
        monkeypatch.setenv("PORT", str(broken.server_port))
        repo.repro(ok=False)
    assert repo.detail("gate")["broke"] == ["a"]


def test_a_target_on_a_dask_cluster_follows_the_same_rules(target, monkeypatch):
    from distributed import LocalCluster

    target.define("open('docs/a').read() + os.getenv('SHOP_MODE', '') if 'gradeline-' in os.getcwd() else 'ran here'")
    target.repo.write("docs/a", "one")
    with LocalCluster(n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        monkeypatch.setenv("GRADELINE_DASK", cluster.scheduler_address)
        assert target.run() == ("one", 1)
        target.repo.write("README.md", "Edited")
        assert target.run() == ("one", 0)
        target.repo.write("docs/a", "two")
        assert target.run() == ("two", 1)
        monkeypatch.setenv("SHOP_MODE", "!")
        assert target.run() == ("two!", 1)
        target.repo.write(".gitignore", "docs/\n")
        target.define("str(os.path.exists('docs/a'))")
        with pytest.raises(GradelineError, match="docs/a, which git ignores"):
            target.run()
