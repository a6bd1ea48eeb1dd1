"""What the report shows, in real browsers."""

import pytest
from playwright.sync_api import expect

from browsers import SCRIPT, box, in_both_browsers, is_in_view, on_phones, shows, texts, too_wide
from page_suites import NEW_WORDS, OLD_WORDS, accept, report
from repo import NOT_BAD, case

OLD, NEW = ".side:first-child", ".side:last-child"


@pytest.fixture
def open_case(page, shop_report):
    def open_it(case_id):
        page.goto(f"{shop_report}#cases?case={case_id}")
        shows(page, "#detail h2", case_id)

    return open_it


def listed(page):
    return texts(page, "#list a b")


def test_the_overview_leads_with_what_broke_what_was_fixed_and_what_failed(page, shop_report):
    page.goto(shop_report)
    headings = ["TRIPPED", "Broke (2)", "Fixed (1)", "Failures by check and criterion"]
    assert texts(page, "h2")[:4] == headings
    shows(page, ".listed.broke", 'not_contains: contains "BAD"')


@pytest.mark.parametrize(
    ("link", "case_ids"),
    [
        ("Broke (2)", ["reworded", "tools"]),
        ("Fixed (1)", ["repaired"]),
        ("not_contains: 6 failed", ["reworded", "huge"]),
        ("right: 3 failed", ["reworded"]),
        ("4 errors", ["erring-always", "erring-sometimes"]),
        ("returns", ["reworded"]),
    ],
)
def test_each_figure_of_the_overview_leads_to_its_cases(page, shop_report, link, case_ids):
    page.goto(shop_report)
    page.get_by_role("link", name=link, exact=True).click()
    expect(page.locator("#list a b")).to_have_text(case_ids)


@in_both_browsers
def test_a_reworded_answer_stands_whole_beside_the_old_one_with_the_differences_on_request(page, open_case):
    open_case("reworded")
    assert texts(page, ".output .text") == [OLD_WORDS, NEW_WORDS]
    old, new = box(page, f"{OLD} .output"), box(page, f"{NEW} .output")
    assert old["y"] == new["y"]
    assert old["x"] + old["width"] < new["x"]
    is_in_view(page, f"{NEW} .output")
    assert texts(page, "#detail del") == []
    page.keyboard.press("d")
    shows(page, "#detail del", "You may return")
    shows(page, "#detail ins", "BAD news")


def test_a_change_of_tool_calls_alone_is_shown_on_both_sides(page, open_case):
    open_case("tools")
    assert texts(page, ".call b") == ["refund", "cancel"]
    page.click("text=Show the differences")
    shows(page, "#detail ins", "cancel")


def test_a_confirmed_break_shows_its_further_samples_on_both_sides(page, open_case):
    open_case("reworded")
    page.click(f"{OLD} >> text=Again: pass")
    page.click(f"{NEW} >> text=Again: fail")
    assert texts(page, ".output .text") == [OLD_WORDS, NEW_WORDS]
    shows(page, f"{NEW} .finding", 'contains "BAD"')
    shows(page, NEW, "Sampled again, 0 of")


def test_the_count_of_errors_agrees_with_its_list_and_every_sample_opens(page, shop_report, changed_shop):
    errors = changed_shop.detail("grade")["errors"]
    page.goto(shop_report)
    page.click(f"text={errors} samples in 2 cases")
    shows(page, "#count", f"2 of 612 cases, with {errors} such samples")
    page.click("#list >> text=erring-sometimes")
    shows(page, f"{NEW} .finding", "the shop is down")
    outputs = [row for row in changed_shop.rows("outputs") if row["id"] == "erring-sometimes"]
    assert {bool(row.get("error")) for row in outputs} == {True, False}
    for place, output in enumerate(outputs):
        page.locator(f"{NEW} .samples button").nth(place).click()
        shows(page, NEW, "the shop is down" if output.get("error") else output["text"])


def test_reasons_come_before_a_long_output_which_is_folded(page, open_case):
    open_case("huge")
    is_in_view(page, ".finding.fail")
    assert "The very end." not in page.inner_text(".output")
    page.click("text=Show all 50,767 characters")
    shows(page, ".output", "The very end.")


def test_a_passing_check_gives_its_figure_and_its_budget(page, open_case):
    open_case("short")
    shows(page, ".finding.pass", "has 4 words (at most 30)")


@in_both_browsers
def test_a_conversation_has_its_turns_apart_and_each_call_with_its_result(page, open_case):
    open_case("talk")
    assert texts(page, ".turn h3") == ["SYSTEM", "USER", "ASSISTANT", "ASSISTANT · THE ANSWER"]
    assert box(page, ".turn.user")["x"] < box(page, ".turn.assistant")["x"]
    assert texts(page, ".call b") == ["track"]
    shows(page, ".call", '{"order": "A7"}')
    shows(page, ".turn.other", "Show all 2,000 characters")
    assert "Signed for." not in page.inner_text(".call")
    page.locator(".call .fold").press("Enter")
    shows(page, ".call", "Signed for.")


def test_passages_stand_beside_the_answer_with_each_claim_marked(page, open_case):
    open_case("sourced")
    assert texts(page, ".claim .pill") == ["supported", "unsupported"]
    assert texts(page, ".passage mark") == ["Rooms seat eight."]
    assert box(page, ".passage")["x"] > box(page, ".output")["x"] + box(page, ".output")["width"]


@pytest.mark.parametrize(
    ("search", "field", "case_ids"),
    [
        ("30 days", "", ["thirty"]),
        ("30", "Output", ["thirty"]),
        ("30", "Why it passed", ["short"]),
        ("rude", "", []),
        ("cancel", "", ["tools"]),
        ("cancel", "Output", []),
        ('"pay the postage"', "Old output", ["reworded"]),
        ("(*", "", []),
    ],
)
def test_a_search_goes_by_field_and_leaves_out_passing_checks(page, shop_report, search, field, case_ids):
    page.goto(f"{shop_report}#cases")
    page.select_option("#field", label=field or "Any field")
    page.fill("#search", search)
    shows(page, "#count", f"{len(case_ids)} of 612")
    assert listed(page) == case_ids


@in_both_browsers
def test_a_match_is_marked_even_in_a_folded_part(page, shop_report):
    page.goto(shop_report)
    page.keyboard.type("/signed\n")
    shows(page, "#list", "Tool calls:")
    shows(page, "#list mark", "Signed")
    shows(page, "#detail .call mark", "Signed")


def test_a_search_says_when_text_was_cut(page, shop_report, open_case):
    page.goto(f"{shop_report}#cases?search=zebra")
    shows(page, "#count", "0 of 612 cases. Text was cut in 1 case, and what was cut is not searched.")
    open_case("endless")
    shows(page, "#detail", "All of it is in data/run/outputs.jsonl")


PASS_MARK = "criteria: [{{name: good, levels: {{0: bad, 1: fair, 2: fine}}, pass: {}}}]"
FAIR_IF_ODD = "def hook(case, output, rubric):\n    return {'scores': {'good': {'level': 2 - int(case['id']) % 2}}}"


def test_the_cases_that_a_stricter_grading_fails_are_marked_linked_and_filterable(repo, page):
    def write_cases(*checks):
        repo.cases(*(case(str(n), output=f"text {n}", checks=list(checks)) for n in range(6)))

    repo.params(generate={"model": "stored"})
    repo.hook("judge", FAIR_IF_ODD, rubric="rubrics/r.yaml")
    repo.write("rubrics/r.yaml", PASS_MARK.format(1))
    write_cases(NOT_BAD)
    accept(repo)
    repo.write("rubrics/r.yaml", PASS_MARK.format(2))
    write_cases(NOT_BAD, {"type": "not_contains", "value": "4", "name": "no_four"})
    assert repo.rerun()["verdict"] == "TRIPPED"
    page.goto(report(repo))
    page.click(".headline >> text=See 4 cases")
    expect(page.locator("#list a b")).to_have_text(["1", "3", "4", "5"])
    page.select_option("#flag", "")
    expect(page.locator("#list a")).to_have_count(6)
    assert texts(page, "#list a:has(.pill.verdict) b") == ["1", "3", "4", "5"]
    page.select_option("#flag", label="in the verdict (4)")
    shows(page, "#count", "4 of 6")


def test_the_judges_page_has_every_criterion_and_explains_its_figures(page, shop_report):
    page.goto(f"{shop_report}#judge")
    shows(page, ".criterion:has(h2:text-is('kind'))", "no labels")
    right = ".criterion:has(h2:text-is('right'))"
    for words in ("Passes what the labels pass", "Ranks texts as the labels do", "Is more lenient by"):
        shows(page, right, words)
    shows(page, right, "First Rater and Second Rater: the same level on 1 of 2")


def test_a_disagreement_has_its_question_levels_and_notes_and_links_only_to_its_own_text(page, shop_report):
    page.goto(f"{shop_report}#judge")
    old_text, current_text = (page.locator("#disagreements details", has_text=f"the label is {n}") for n in (1, 2))
    old_text.locator("summary").click()
    for words in ("May I return the lamp?", "is wrong", "is right", "The policy has changed since.", "last year"):
        expect(old_text).to_contain_text(words)
    expect(old_text.locator("a")).to_have_count(0)
    current_text.locator("summary").click()
    current_text.locator("a").click()
    shows(page, f"{NEW} .output", NEW_WORDS)


@on_phones
def test_nothing_runs_off_a_phones_screen(page, shop_report):
    page.goto(shop_report)
    shows(page, "#scorers tbody tr", "%")
    assert too_wide(page) == []
    page.click("nav >> text=Judge")
    page.click("#disagreements summary:has-text('the label is 1')")
    shows(page, "#disagreements .output", "last year")
    assert too_wide(page) == []
    page.click("nav >> text=History")
    shows(page, "h2", "Pass rate")
    assert too_wide(page) == []
    page.click("nav >> text=Cases")
    for case_id in ("reworded", "talk", "sourced"):
        page.click(f"#list b:text-is('{case_id}')")
        is_in_view(page, f"#detail h2:text-is('{case_id}')")
        assert too_wide(page) == []
        page.click("text=← The list")


@in_both_browsers
def test_users_text_stays_text(page, shop_report):
    page.goto(f"{shop_report}#judge")
    page.click("#disagreements summary:has-text('hacked')")
    shows(page, "#disagreements .finding p", SCRIPT)
    page.goto(f"{shop_report}#cases?search=hacked")
    page.click("#detail >> text=Link")
    for part in ("h2", ".pill.tag", ".question", ".call b", ".passage", ".output", ".finding"):
        shows(page, f"#detail {part}", SCRIPT)
    assert page.locator("img").count() == 0
