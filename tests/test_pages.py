"""Both pages in real Chromium, and the labelling server over real HTTP."""

import csv
import os
import re
import shutil
from contextlib import contextmanager

import pytest
import requests
from hypothesis import given
from hypothesis import strategies as st

from gradeline.common.errors import Faults
from gradeline.common.files import looks_like_formula
from gradeline.labelling.sheets import LabelSheet
from gradeline.loaders.labels import label_rows
from repo import POLICY_LINE, case

SCRIPT = "</script><script>window.hacked = 1</script><img src=x onerror='window.hacked = 1'>"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture
def page():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        (pytest.fail if os.environ.get("REQUIRE_BROWSER") else pytest.skip)("no chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=QUIET).new_page()
        faults = []
        page.on("pageerror", faults.append)
        page.on("request", lambda sent: re.match(r"file:|data:|http://127\.0\.0\.1", sent.url) or faults.append(sent))
        yield page
        assert faults == []
        assert page.evaluate("window.hacked") is None


def shows(page, selector, words):
    from playwright.sync_api import expect

    expect(page.locator(selector).first).to_contain_text(words, timeout=20_000)


def report(repo, *options):
    return repo.run("gradeline", "report", *options).split()[-1]


@contextmanager
def labelling(repo, *options):
    with repo.start("gradeline", "label", "--rater", "First Rater", *options) as server:
        try:
            yield re.search(r"http://\S+", server.stdout.readline())[0]
        finally:
            server.kill()


def test_the_report_shows_what_broke_and_works_from_the_keyboard(support, page):
    support.replace("data/prompts/support.md", POLICY_LINE, "")
    support.repro(ok=False)
    page.goto(url := report(support))
    shows(page, ".verdict", "TRIPPED")
    shows(page, ".tiles", "Baseline: 87.5% (63/72")
    page.click("text=9 broke")
    shows(page, "#count", "9 of 72")
    page.keyboard.press("j")
    shows(page, "#detail h2", "return-policy")
    shows(page, "#detail del", "Returns are accepted")
    shows(page, "#detail mark", "Sorry")
    page.keyboard.type("/lamp")
    shows(page, "#count", "1 of 72")
    page.keyboard.type("\n3")
    shows(page, "[data-page=judge]:visible", "a keyword stand-in")
    page.keyboard.press("4")
    shows(page, "[data-page=history]:visible", "87.5%")
    page.goto(f"{url}#cases?case=gift-card-old")
    shows(page, "#detail h2", "gift-card-old")
    page.goto(report(support, "--against", "main", "--out", "main.html") + "#cases?flag=broke&tag=long")
    shows(page, "#count", "1 of 72")


@pytest.fixture
def hostile(repo, server):
    repo.params(generate={"model": "stored"}, judge={"model": "openai:j"}, probe={"texts": 1})
    repo.cases(case(f"a&b#{SCRIPT}", SCRIPT, tags=[SCRIPT], output=f"=1\r\n{SCRIPT} ", rubric=SCRIPT))
    repo.repro()
    return repo


def test_users_text_stays_text_on_both_pages_and_in_the_label(hostile, page):
    with labelling(hostile) as url:
        page.goto(url)
        shows(page, ".output", SCRIPT)
        page.keyboard.press("0")
        shows(page, "#finished:visible", "All labelled")
    hostile.repro()
    assert hostile.rows("labels")[0]["output"] == hostile.rows("outputs")[0]["text"]
    page.goto(report(hostile) + "#judge")
    page.click("td > a:visible")
    shows(page, "#detail", SCRIPT)


def test_five_labels_change_the_agreement_and_labelling_resumes(support, page):
    before = support.detail("agree")
    with labelling(support) as url:
        page.goto(url)
        assert "keywords" not in page.content()  # the judge's reasons
        page.keyboard.type("4u")
        page.keyboard.type("nunsure\n")
        page.keyboard.type("110" * 5)
        shows(page, "#count", "5 of 50")
    with (support.path / "data/labels/first-rater.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [row["level"] for row in rows] == ["1", "1", "0"] * 5
    assert all(row["draw"] for row in rows)
    assert [row["note"] for row in rows if row["note"]] == ["unsure"]
    with labelling(support) as url:
        page.goto(url)
        shows(page, "#count", "5 of 50")
        page.keyboard.type("441" * 5)
        shows(page, "#count", "10 of 50")
    support.repro()
    after = support.detail("agree")
    assert after["agreement"] < before["agreement"]
    assert after["corrected"]["labels"] == 10


def test_other_sites_can_neither_read_nor_post(hostile):
    label = {"done": 0, "criterion": "rubric", "level": 1}
    with labelling(hostile) as url:
        refused = [
            requests.get(url, headers={"Host": "rebound.invalid"}),
            requests.get(url.rsplit("/", 2)[0]),
            requests.post(f"{url}label", json=label, headers={"Origin": "http://other.invalid"}),
            requests.post(f"{url}label", data=label),
            requests.post(f"{url}label", json=label | {"level": 7}),
        ]
        assert [reply.status_code for reply in refused] == [400, 404, 403, 403, 409]
        assert not list(hostile.path.glob("data/labels/*.csv"))
        assert "Access-Control-Allow-Origin" not in requests.get(url).headers
        assert requests.post(f"{url}label", json=label).ok


@pytest.mark.parametrize("pick", ["fails", "others"])
def test_a_pick_that_is_not_random_sets_no_draw(support, pick):
    with labelling(support, "--pick", pick) as url:
        requests.post(f"{url}label", json={"done": 0, "criterion": "correct", "level": 1}).raise_for_status()
    ((_, cells),) = label_rows(support.path / "data/labels/first-rater.csv", Faults())
    assert cells["draw"] == ""
    assert pick == "others" or support.statuses()[cells["id"]] == "fail"


@given(st.text() | st.text(st.sampled_from("=+-@'\",;\r\n\t 0\x00\u2028")))
def test_a_labels_text_survives_exactly_and_is_no_formula(tmp_path_factory, text):
    sheet = LabelSheet(tmp_path_factory.mktemp("labels"), "../a rater")
    given = {"id": "a", "criterion": "c", "level": "1", "draw": "", "scale": "0 1", "output_parts": "{}"}
    sheet.add(given | dict.fromkeys(("output", "input", "note"), text))
    ((_, cells),) = label_rows(sheet.path, Faults())
    assert [cells[name] for name in ("output", "input", "note")] == [text] * 3
    with sheet.path.open(newline="") as file:
        assert not any(looks_like_formula(cell) for row in csv.reader(file) for cell in row)
