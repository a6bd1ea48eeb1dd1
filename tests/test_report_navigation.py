"""Moving through the report by keys, links and the browser's history."""

from playwright.sync_api import expect

from browsers import box, in_both_browsers, is_in_view, on_phones, shows, texts


def scroll_of_case(page):
    return page.evaluate("document.getElementById('detail').scrollTop")


@in_both_browsers
def test_back_returns_to_the_case_with_its_focus(page, shop_report):
    page.goto(shop_report)
    page.keyboard.press("2")
    shows(page, "#detail h2", "reworded")
    page.keyboard.press("j")
    shows(page, "#detail h2", "tools")
    page.keyboard.press("3")
    shows(page, "h2", "Can the judge be trusted?")
    page.evaluate("history.back()")
    shows(page, "#detail h2", "tools")
    expect(page.locator("#detail")).to_be_focused()
    page.evaluate("history.back()")
    shows(page, "h2", "TRIPPED")


@in_both_browsers
def test_page_down_scrolls_the_case_that_j_opened_and_its_place_is_kept(page, shop_report):
    page.goto(f"{shop_report}#cases?case=erring-sometimes")
    shows(page, "#detail h2", "erring-sometimes")
    page.keyboard.press("j")
    shows(page, "#detail h2", "huge")
    page.keyboard.press("PageDown")
    is_in_view(page, "#detail .fold")
    page.keyboard.press("4")
    shows(page, "h2", "Pass rate")
    page.keyboard.press("2")
    is_in_view(page, "#detail .fold")
    assert scroll_of_case(page) > 0


def test_the_case_is_two_tabs_from_the_list(page, shop_report):
    page.goto(f"{shop_report}#cases")
    page.focus("#list [aria-current]")
    page.keyboard.press("Tab")
    expect(page.locator("#list >> text=Show more")).to_be_focused()
    page.keyboard.press("Tab")
    expect(page.locator("#detail")).to_be_focused()


def test_a_link_to_an_unknown_case_says_so(page, shop_report):
    page.goto(f"{shop_report}#cases?case=nowhere")
    shows(page, "#detail", "This report has no case nowhere.")
    assert texts(page, "#list [aria-current]") == []


@in_both_browsers
def test_show_more_adds_rows_below_and_moves_nothing(page, shop_report):
    page.goto(f"{shop_report}#cases?case=filler-450")
    is_in_view(page, "#list [aria-current]")
    before = texts(page, "#list a b")
    more, last_row = page.locator("#list >> text=Show more"), f"#list b:text-is('{before[-1]}')"
    more.scroll_into_view_if_needed()
    place = box(page, last_row)
    more.click()
    after = texts(page, "#list a b")
    assert after[: len(before)] == before
    assert after[-1] == "filler-599"
    assert box(page, last_row) == place


@on_phones
def test_on_a_phone_the_list_comes_back_where_it_was_left(page, shop_report):
    page.goto(f"{shop_report}#cases")
    row = "#list b:text-is('filler-50')"
    page.click(row)
    is_in_view(page, "#detail h2")
    page.click("text=← The list")
    is_in_view(page, row)
