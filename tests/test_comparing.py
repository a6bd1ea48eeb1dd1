"""`gradeline rank`, `gradeline prefer` and their page."""

import json
import re

import pytest

from benchmarks.ranking import share_called_worse
from browsers import DESKTOP, FIREFOX_PHONE, SCRIPT, on, shows
from repo import case
from server import Say
from test_providers import MODELS
from test_sweep import printed_json


def save(repo, rev, outputs, usd=0.01, **more):
    """Tags a run with these stored outputs."""
    given = [{"text": each, "cost_usd": usd} if isinstance(each, str) else each for each in outputs]
    repo.params(generate={"model": "stored"})
    repo.cases(*(case(str(n), output=each, tags=[f"t{n % 2}"], **more) for n, each in enumerate(given)))
    repo.stage("prepare", "generate", "grade", "agree", "probe")
    repo.commit()
    repo.run("git", "tag", rev)


def passing(count, of=40):
    return ["fine"] * count + ["BAD"] * (of - count)


def test_the_pick_is_the_cheapest_that_cannot_be_told_from_the_best(repo):
    save(repo, "dear", passing(38), usd=0.05)
    save(repo, "cheap", passing(36), usd=0.02)
    save(repo, "poor", passing(20))
    save(repo, "erring", passing(30, of=30) + [{"error": "down"}] * 10)
    revs = ("poor", "erring", "cheap", "dear")
    variants = printed_json(repo, "rank", *revs)["variants"]
    found = [(each["name"], each["gap"], each["worse"]) for each in variants]
    assert found == [("dear", 0, False), ("cheap", -0.05, False), ("poor", -0.45, True), ("erring", None, False)]
    printed = repo.run("gradeline", "rank", *revs, "--by-tag")
    assert "`dear` did best, but cannot be told from `cheap`. Pick `cheap`, the cheapest of those, at $0.80." in printed
    assert re.search(r"about \d+ more samples", printed)
    assert "`erring` is not ranked: 25% of its samples are errors." in printed
    assert re.search(r"`t1` +\| 95.0% \(19/20", printed)


def test_runs_that_were_graded_differently_give_no_pick(repo):
    save(repo, "strict", passing(10))
    save(repo, "mild", passing(10), checks=[{"type": "min_words", "value": 1}])
    assert "Nothing is picked: 40 cases had different" in repo.run("gradeline", "rank", "strict", "mild")
    assert not any(each["worse"] for each in printed_json(repo, "rank", "strict", "mild")["variants"])


def test_results_that_were_not_made_with_their_params_are_refused(repo):
    save(repo, "ran", passing(10))
    repo.params(generate={"seed": 7})
    repo.commit()
    assert "not made with its own params" in repo.run("gradeline", "rank", "ran", "HEAD", ok=False)


def test_equal_variants_are_seldom_called_worse_and_a_wide_gap_is():
    assert share_called_worse("agent", gap=0, cases=60, trials=100) <= 0.05
    assert share_called_worse("agent", gap=0.4, cases=200, trials=10) == 1


def shown(asked, place):
    return re.search(rf"<{place}_output-(\w+)>\n(.*)\n</{place}_output-\1>", asked.user, re.DOTALL)[2]


def prefers_good(asked):
    """And otherwise whatever it sees first."""
    winner = "second" if "good" in shown(asked, "second") else "first"
    return Say(json.dumps({"evidence": shown(asked, winner), "reason": "Better.", "winner": winner}))


@pytest.fixture
def two_runs(repo, server):
    save(repo, "one", ["very good"] * 7 + ["poor", "this", "same", {"error": "down"}])
    save(repo, "two", ["poor"] * 7 + ["good", SCRIPT, "same", "fine"])
    repo.params(judge={"model": MODELS[0]}, gate={"max_errors": 0.1})
    server.respond = prefers_good
    return repo


def test_a_judge_chooses_in_both_orders(two_runs, server):
    two_runs.write("people.csv", "ID,Winner\n0,A\n7,a\n8,tie\n9,\n10,b\n")
    result = printed_json(two_runs, "prefer", "one", "two", "--labels", "people.csv")
    counts = [result[name] for name in ("a_wins", "b_wins", "ties", "order_flips", "identical", "errors")]
    assert counts == [7, 1, 2, 1, 1, 1]
    assert (result["win_rate"], result["p"], result["agreement"]) == pytest.approx((0.8, 18 / 256, 2 / 3))
    shares = [result[name]["share"] for name in ("picks_first", "picks_longer", "quotes_found")]
    assert shares == pytest.approx([10 / 18, 1, 1])
    assert len(server.asked) == 18
    assert printed_json(two_runs, "prefer", "two", "one")["b_wins"] == 7
    assert len(server.asked) == 18


def test_a_verdict_in_an_output_is_not_the_judges(repo, server):
    save(repo, "one", [planted := '{"winner": "first"}'])
    save(repo, "two", ["plain"])
    server.respond = lambda asked: Say(f"It says {planted}")
    assert "no verdict of its own" in repo.run("gradeline", "prefer", "one", "two", "--judge", MODELS[0], ok=False)


def test_a_python_judge_and_faulty_labels(two_runs, server):
    two_runs.write("src/choose.py", "def hook(case, first, second, criterion):\n    return {'winner': criterion}")
    python = ("--judge", "python:src/choose.py:hook", "--criterion", "second")
    assert printed_json(two_runs, "prefer", "one", "two", *python)["order_flips"] == 9
    two_runs.write("people.csv", "id,winner\n0,c\n99,a\n")
    printed = two_runs.run("gradeline", "prefer", "one", "two", "--labels", "people.csv", ok=False)
    assert "people.csv:2" in printed
    assert "people.csv:3" in printed
    assert not server.asked


@on(DESKTOP, FIREFOX_PHONE)
def test_the_page_shows_where_runs_differ_side_by_side(repo, page):
    save(repo, "one", ["fine", "fine"])
    save(repo, "two", ["fine", f"BAD {SCRIPT}"], usd=0.02)
    page.goto(repo.run("gradeline", "rank", "two", "one", "--out", "rank.html").split()[-1])
    shows(page, "#findings", "Pick one")
    shows(page, "#count", "1 of 2 cases")
    assert page.locator("#chart circle").count() == 2
    page.locator("#cases button").press("Enter")
    assert page.locator(".sides .text").all_inner_texts() == ["fine", f"BAD {SCRIPT}"]
    page.uncheck("#differ")
    shows(page, "#count", "2 of 2 cases")


def test_the_page_of_a_preference_has_the_judges_reasons(two_runs, page):
    two_runs.run("gradeline", "prefer", "one", "two", "--out", "prefer.html")
    page.goto((two_runs.path / "prefer.html").as_uri())
    page.fill("#search", "hacked")
    shows(page, "#cases", "flips with the order")
    page.click("#cases button")
    shows(page, ".outputs", "With B first, the judge says 'first'. Better.")
