"""What differs between one person's machine and a teammate's, a reviewer's screen or a runner."""

import shlex
import shutil
import sqlite3
import sys
import zipfile
from contextlib import closing
from html.parser import HTMLParser
from pathlib import Path, PurePosixPath, PureWindowsPath
from types import SimpleNamespace

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gradeline.common.commands import split_command
from gradeline.common.hashes import in_order
from repo import HOME, POLICY_LINE, Repo, case, generate_and_grade

PROMPT = "data/prompts/support.md"
ECHO = "def hook(case, prompt, **options):\n    return 'ok'"


def test_a_reviewer_sees_the_change_the_summary_and_the_metrics(support):
    support.replace(PROMPT, POLICY_LINE, "")
    support.repro(ok=False)
    changed = support.run("git", "diff", "--name-only").split()
    attributes = support.run("git", "check-attr", "linguist-generated", *changed).splitlines()
    unfolded = [line.partition(":")[0] for line in attributes if line.endswith("unspecified")]
    assert unfolded == [PROMPT, "metrics/gate.json", "metrics/grade.json", "metrics/summary.md"]
    assert [name for name in changed if "stamp" in name] == ["data/run/stamps.json"]


def test_a_healthy_first_run_has_no_warning(repo):
    repo.hook("generate", ECHO)
    repo.cases(case("a"))
    assert "WARNING" not in repo.repro()


def test_the_summary_names_the_file_and_the_param_with_both_values(repo):
    options = {"tone": "warm", "depth": {"most": 3}, "api_token": "first"}
    repo.hook("generate", "import words\n" + ECHO, options=options)
    repo.write("src/words.py", "")
    repo.cases(case("a"))
    repo.accept()
    repo.params(generate={"options": {"depth": {"most": 4}, "api_token": "second", "fast": True}})
    repo.write("src/words.py", "# edited")
    repo.write("data/prompts/system.md", "Edited")
    repo.rerun()
    summary = repo.read("metrics/summary.md")
    assert "prompt `data/prompts/system.md`" in summary
    assert "`generate.options.depth.most` (`3` to `4`)" in summary
    assert '`generate.options.tone` (`"warm"` to unset)' in summary
    assert "`generate.options.fast` (unset to `true`)" in summary
    assert "`generate.options.api_token`," in summary
    assert "`src/words.py`" in summary


def test_what_the_application_ignores_is_said_before_the_commit(tmp_path):
    app = Repo(tmp_path / "app")
    app.write(".gitignore", "*.csv\nvendor/\n")
    app.run("git", "init", "-q")
    app.run("gradeline", "init", "evals", "--example", "blank")
    suite = Repo(app.path / "evals")
    suite.hook("generate", ECHO)
    suite.write("data/cases/our cases.csv", "id,input,equals\na,q,ok")
    advice = next(line for line in suite.accept().splitlines() if line.startswith("Git ignores 5 files"))
    suite.run("bash", "-c", advice.partition("or run: ")[2])
    assert "Git ignores" not in suite.repro()
    app.commit()
    assert "PASS" in Repo(app.clone(tmp_path / "clone").path / "evals").run("gradeline", "verify")


def test_a_remote_that_ci_could_not_pull_from_is_said_before_the_commit(tmp_path):
    repo = Repo(tmp_path)
    repo.run("gradeline", "init", ".", "--example", "blank", "--store", "dvc")
    assert "has no remote" in repo.repro()
    repo.run("dvc", "remote", "add", "-d", "storage", "s3://bucket/evals")
    assert "the line `dvc[s3]`" in repo.stage("tripwire")
    repo.write("requirements.txt", repo.read("requirements.txt") + "dvc[s3]\n")
    assert repo.stage("tripwire").strip() == repo.read("metrics/summary.md").strip()


def test_a_suite_made_from_a_local_clone_carries_its_gradeline(repo):
    wheel = repo.read("requirements.txt").splitlines()[-1]
    assert wheel.startswith("./vendor/")
    with zipfile.ZipFile(repo.path / wheel) as archive:
        assert archive.read("gradeline/suite.py") == (HOME / "src/gradeline/suite.py").read_bytes()
        assert archive.read("gradeline/starter/dvc.yaml") == (HOME / "dvc.yaml").read_bytes()


def test_an_applications_own_rules_for_git_are_added_to(tmp_path):
    repo = Repo(tmp_path)
    repo.write(".gitignore", "build/")
    repo.write(".gitattributes", "*.bat eol=crlf\n")
    for _ in range(2):
        repo.run("gradeline", "init", ".", "--example", "blank")
    assert repo.run("git", "check-ignore", ".env", "build/a", "dist/a").split() == [".env", "build/a"]
    assert repo.read(".gitattributes").count("dvc.lock") == 1
    assert "* -text" not in repo.read(".gitattributes").splitlines()


def test_an_experiment_that_a_shallow_clone_cannot_record_is_refused(support, tmp_path):
    support.write("README.md", "A second commit")
    support.commit()
    support.run("git", "clone", "-q", "--depth=1", support.path.as_uri(), tmp_path / "shallow")
    printed = Repo(tmp_path / "shallow").run("dvc", "exp", "run", "--temp", ok=False)
    assert "git fetch --unshallow" in printed


@pytest.mark.parametrize("has_another_python", [False, True])
def test_dvc_outside_its_environment_says_to_activate_it(repo, tmp_path, has_another_python):
    dvc, programs = shutil.which("dvc"), tmp_path / "bin"
    programs.mkdir()
    (programs / "git").symlink_to(shutil.which("git"))
    if has_another_python:
        (programs / "python").write_text(f'#!/bin/sh\nexec {sys.executable} -S -I "$@"\n')
        (programs / "python").chmod(0o755)
    printed = repo.run("env", f"PATH={programs}", dvc, "repro", ok=False)
    assert ("has no gradeline. Activate" in printed) == has_another_python
    assert "activate your virtual environment" in printed.splitlines()[-1]


def test_a_tag_stays_text_in_dvcs_own_plots(repo):
    repo.hook("generate", ECHO)
    repo.cases(case("a", tags=["</script><img src=x>"]))
    repo.repro()
    repo.run("dvc", "plots", "show")
    parser, tags = HTMLParser(), []
    parser.handle_starttag = lambda tag, _: tags.append(tag)
    parser.feed(page := repo.read("dvc_plots/index.html"))
    assert "img src=x" in page
    assert "img" not in tags


def test_a_command_keeps_its_backslashes_on_windows():
    line = r'"C:\Program Files\node.exe" src\app.js --mark #1'
    assert split_command(line, on_windows=True) == [r"C:\Program Files\node.exe", r"src\app.js", "--mark", "#1"]


@given(st.lists(st.text(st.sampled_from("ab \\'\"#$"))))
def test_a_command_is_split_as_a_shell_would_elsewhere(words):
    assert split_command(shlex.join(words), on_windows=False) == words


@given(st.lists(st.text("aAbB_-", min_size=1), min_size=1))
def test_files_are_hashed_in_the_same_order_on_windows(names):
    on_windows, elsewhere = in_order(map(PureWindowsPath, names)), sorted(map(PurePosixPath, names))
    assert [path.name for path in on_windows] == [path.name for path in elsewhere]


@pytest.mark.parametrize(("kind", "journal"), [("ext4", "wal"), ("nfs4", "delete"), ("fuse.sshfs", "delete")])
def test_the_store_can_be_put_anywhere_and_keeps_no_shared_memory_on_a_network_drive(
    repo, server, monkeypatch, kind, journal
):
    mounts = [SimpleNamespace(mountpoint="/", fstype="ext4"), SimpleNamespace(mountpoint=str(repo.path), fstype=kind)]
    monkeypatch.setattr(psutil, "disk_partitions", lambda **_: mounts)
    monkeypatch.setenv("GRADELINE_STORE", "our store")
    repo.cases(case("a"))
    for _ in range(2):
        generate_and_grade()
    assert len(server.asked) == 1
    assert "our store" not in repo.run("git", "status", "--porcelain", "--untracked-files=all")
    for name in ("calls.sqlite", "runs.sqlite"):
        with closing(sqlite3.connect(Path("our store", name))) as database:
            assert database.execute("PRAGMA journal_mode").fetchone() == (journal,)
