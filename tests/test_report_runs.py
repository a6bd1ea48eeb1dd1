"""`gradeline report` for other runs than the workspace's, and against others than the baseline."""

import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect

from browsers import shows, texts
from gradeline.cli.reviewing import write_report
from gradeline.pages import packing
from gradeline.project.project import Project
from page_suites import NEW_WORDS, OLD_WORDS, accept, report
from repo import Repo, case
from test_sweep import printed_json
from test_upgrade import released


@pytest.fixture
def shop_at(changed_shop, tmp_path):
    return lambda *options: report(changed_shop, *options, "--out", tmp_path / "page.html")


def test_a_commit_is_shown_with_its_own_outputs_and_verdict(page, shop_at):
    page.goto(url := shop_at("before"))
    shows(page, "h1", "shop at before")
    shows(page, ".headline h2", "PASS")
    page.goto(f"{url}#cases?case=reworded")
    expect(page.locator(".output .text")).to_have_text([OLD_WORDS])


def test_the_baseline_is_shown_and_compared_with_nothing(page, shop_at):
    page.goto(url := shop_at("baseline"))
    shows(page, ".headline h2", "Not compared")
    page.goto(f"{url}#cases?case=reworded")
    expect(page.locator(".output .text")).to_have_text([OLD_WORDS])
    shows(page, "#detail", "is right")


def test_against_another_run_the_headline_is_about_that_comparison(page, shop_at):
    page.goto(shop_at("before", "--against", "HEAD"))
    assert texts(page, ".headline h2") == ["Against HEAD: 1 newly failing, 2 fixed"]
    page.click(".listed.fixed >> text=reworded")
    expect(page.locator(".side h4")).to_have_text(["HEAD", "This run"])
    assert texts(page, ".output .text") == [NEW_WORDS, OLD_WORDS]


@pytest.mark.parametrize(
    ("options", "message"),
    [(("--against", "HEAD", "--against", "before"), "Give --against once"), (("nowhere",), "Cannot read 'nowhere'")],
)
def test_what_cannot_be_reported_is_refused(changed_shop, options, message):
    assert message in changed_shop.run("gradeline", "report", *options, ok=False)


@pytest.mark.parametrize("example", ["support", "agent"])
def test_a_commit_of_the_first_release_is_shown(page, tmp_path, example):
    repo = released(example, tmp_path)
    page.goto(report(repo, "HEAD"))
    shows(page, ".headline h2", "PASS")
    page.keyboard.press("2")
    shows(page, "#count", f"of {len(repo.statuses())} cases")
    shows(page, "#detail", "This run")


def test_a_variant_of_a_sweep_is_compared_with_the_baseline(repo, page):
    repo.hook("generate", "def hook(case, prompt):\n    return 'BAD' if 'rude' in prompt else 'Fine.'")
    repo.cases(case("a"), case("b"))
    repo.write("data/prompts/rude.md", "Be rude.")
    accept(repo)
    repo.commit()
    _, rude = printed_json(repo, "sweep", "generate.prompt=data/prompts/system.md,data/prompts/rude.md")["variants"]
    page.goto(report(repo, rude["rev"]))
    shows(page, ".headline h2", "Against baseline: 2 newly failing, 0 fixed")
    assert "NOT_COMPARED" not in page.inner_text(".headline")


def test_a_page_that_runs_out_of_room_cuts_unchanged_cases_and_keeps_a_broken_one_whole(repo, page, monkeypatch):
    def write_cases(word, first=""):
        outputs = [f"{first if n == 0 else ''}{word} {n} " * 200 for n in range(200)]
        repo.cases(*(case(str(n), output=text) for n, text in enumerate(outputs)))
        return outputs

    repo.params(generate={"model": "stored"})
    old = write_cases("old")
    accept(repo)
    new = write_cases("new", first="BAD ")
    repo.rerun()
    monkeypatch.setattr(packing, "MOST_UNPACKED_BYTES", 100_000)
    write_report(Project(Path()), "workspace", out := repo.path / "page.html", "baseline")
    page.goto(f"{out.as_uri()}#cases?case=0")
    shows(page, "#detail h2", "0")
    assert texts(page, ".output .text") == [old[0], new[0]]
    page.keyboard.press("j")
    shows(page, "#detail", "Baseline had another output, left out here to save room")
    shows(page, ".output", "[cut]")
    page.keyboard.press("d")
    shows(page, "#detail del", "old")


def test_the_history_is_kept_when_the_suite_is_moved(repo, tmp_path):
    application = Repo(tmp_path / "application")
    ignored = shutil.ignore_patterns(".git")
    suite = Repo(shutil.copytree(repo.path, application.path / "evals", ignore=ignored))
    application.run("git", "init", "-q")
    suite.params(generate={"model": "stored"})
    for output in ("BAD", "Fine."):
        suite.cases(case("a", output=output), case("b", output="Fine."))
        accept(suite)
        application.commit()
    commits = application.run("git", "log", "--format=%h").split()
    application.run("git", "mv", "evals", "checks")
    moved = Repo(application.path / "checks")

    def history():
        report(moved, "--out", tmp_path / "page.html")
        return re.findall(r"<td><code>(\w+)</code>", (tmp_path / "page.html").read_text())

    assert history() == commits
    application.commit()
    assert history() == commits
