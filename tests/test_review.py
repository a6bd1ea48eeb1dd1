import csv
import json
import re
from xml.etree import ElementTree

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import gradeline
from gradeline.common.wording import code
from gradeline.reports.markdown import table
from gradeline.reports.words import word_diff
from page_suites import unpacked
from repo import POLICY_LINE, case

NASTY = "=1+1 | `x` <img src=x> [a](http://example.invalid) @team \x1b[2J\n```\n# BAD"


def tags_in(markdown):
    return set(re.findall(r"<(\w+)", MarkdownIt("commonmark").enable("table").render(markdown)))


@pytest.fixture
def nasty(repo):
    repo.params(generate={"model": "stored"})
    name, tag = "it's <b>|`id`', '[a](b)", "<i>|tag'"
    check = [{"type": "equals", "value": "ok"}]
    repo.cases(case(name, tags=[tag], output="ok", checks=check))
    repo.accept()
    repo.commit()
    repo.params(gate={"must_pass": [tag]})
    repo.cases(case(name, tags=[tag], output=NASTY, checks=check))
    assert "\x1b" not in repo.repro(ok=False)
    return repo


def test_users_text_stays_text_in_markdown_terminal_and_xml(nasty):
    markdown = nasty.read("metrics/summary.md") + nasty.run("gradeline", "diff", "--format", "md")
    assert "img src=x" in markdown
    assert tags_in(markdown) & {"img", "a", "b", "i", "h1"} == set()
    assert "\x1b" not in nasty.run("gradeline", "diff") + nasty.run("gradeline", "try", "--tag", "<i>|tag'")
    nasty.run("gradeline", "verify", "--junit", "out.xml", ok=False)
    suite = ElementTree.parse(nasty.path / "out.xml").getroot()
    assert suite.get("tests") == "2"
    assert suite.get("failures") == "2"


def test_users_text_is_no_formula_in_an_export(nasty):
    for name in ("out.csv", "out.xlsx"):
        nasty.run("gradeline", "export", "--out", name)
    with (nasty.path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        assert [row["output"] for row in csv.DictReader(file)] == [f"'{NASTY}"]
    cell = openpyxl.load_workbook(nasty.path / "out.xlsx").active["G2"]
    assert cell.data_type == "s"
    assert cell.value[:4] == "=1+1"


@given(st.text(st.sampled_from("`|\\<>b*[]()@# \n"), max_size=20))
def test_any_text_stays_in_its_cell(text):
    html = MarkdownIt("commonmark").enable("table").render(table(["a", "b"], [[code(f"x{text}"), "end"]]))
    assert re.search(r"<td><code>x[^<]*</code></td>\n<td>end</td>", html)


@given(*[st.text(st.sampled_from("ab \n"), max_size=30)] * 2, st.integers(1, 20))
def test_a_word_diff_holds_both_texts_whole(before, after, most_words):
    pieces = word_diff(before, after, most_words)
    sides = ["".join(text for kind, text in pieces if kind != other) for other in ("added", "removed")]
    assert sides == [before, after]


def test_a_diff_shows_a_regression_that_the_branch_accepted(support):
    support.run("git", "checkout", "-qb", "edit")
    support.replace("data/prompts/support.md", POLICY_LINE, "")
    assert "This accepts:\n- 9 cases broke" in support.accept()
    support.commit()
    support.run("gradeline", "verify")
    printed = support.run("gradeline", "diff", "main", "edit")
    for words in ("9 newly failing, 0 fixed", "The baseline moved too", "Changed: prompt", "[-Thanks for asking."):
        assert words in printed
    assert json.loads(support.run("gradeline", "diff", "edit", "main", "--format", "json"))["change"] == 0.125


def test_a_base_with_no_run_is_no_pass_and_an_unknown_one_is_named(repo):
    repo.commit()
    repo.repro()
    assert "no baseline" in repo.run("gradeline", "diff", "main", "--format", "md")
    assert "Cannot read 'nowhere'" in repo.run("gradeline", "diff", "nowhere", ok=False)


def test_huge_outputs_leave_the_comment_and_the_page_bounded(repo):
    repo.params(generate={"model": "stored"})
    repo.cases(*(case(str(n), output="ok", tags=[f"t{n}"]) for n in range(200)))
    repo.accept()
    repo.commit()
    repo.cases(*(case(str(n), output=f"BAD <é{n}> " * 20_000, tags=[f"t{n}"]) for n in range(200)))
    repo.repro(ok=False)
    comment = repo.read("metrics/summary.md") + repo.run("gradeline", "diff", "--format", "md", "--limit", "200")
    repo.run("gradeline", "report", "--out", "page.html")
    assert len(comment) < 65_536
    assert "[cut" in comment
    assert (repo.path / "page.html").stat().st_size < 10**7
    assert b"[cut]" in unpacked((repo.path / "page.html").read_bytes())


def test_try_shows_everything_and_leaves_the_run_alone(support):
    support.replace("data/prompts/support.md", "30 days of delivery", "31 days of delivery")
    printed = support.run("gradeline", "try", "return-window")
    for words in ("Prompt:", "within 31 days", "fail regex", "fail correct: level 1"):
        assert words in printed
    assert support.changes() == " M data/prompts/support.md\n"
    assert "did you mean 'return-window'" in support.run("gradeline", "try", "return-windo", ok=False)


def test_a_run_loads_as_a_data_frame(support):
    frame = gradeline.load_run(support.path)
    assert len(frame) == 72
    assert (frame.status == "pass").sum() == 63
    assert frame.correct_level.max() == 4
    assert {"polite_evidence", "polite_quote_found"} <= set(frame)
    assert len(gradeline.load_run(support.path, "baseline")) == 3 * 72


def test_one_output_is_graded_from_python_and_paid_for_once(repo, server):
    asked = {"checks": [{"type": "max_words", "value": 3}], "rubric": "Is good.", "judge": "openai:j"}
    assert [gradeline.grade(text, **asked).status for text in ("ok", "BAD", "ok")] == ["pass", "fail", "pass"]
    assert len(server.asked) == 2
    with pytest.raises(gradeline.GradelineError, match="Nothing to test"):
        gradeline.grade("ok")
