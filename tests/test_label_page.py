"""Labelling in real browsers. Each text of the `desk` suite is asked `right` (0 or 1) and then `depth` (0 to 10)."""

import signal

import pytest
from playwright.sync_api import expect

from browsers import (
    FIREFOX,
    PHONE,
    SCRIPT,
    box,
    in_both_browsers,
    is_in_view,
    on,
    on_every_screen,
    shows,
    texts,
    too_wide,
)
from page_suites import TALK, labelling, saved


@pytest.fixture
def served(desk, page):
    with labelling(desk) as server:
        page.goto(server.url)
        shows(page, "#count", "0 of 12 texts · 12 left")
        yield server


def case_on_screen(page):
    return page.inner_text("#text > .row > .soft")


def give(page, criterion, level):
    """Types a level, and waits until it is saved."""
    case_id = case_on_screen(page)
    shows(page, "#asked h2", criterion)
    page.keyboard.type(f"{level}\n" if (criterion, level) == ("depth", 1) else str(level))
    shows(page, "#undo", f"Undo {criterion} {level} on {case_id}")


def label_text(page, right=1, depth=7):
    case_id = case_on_screen(page)
    give(page, "right", right)
    give(page, "depth", depth)
    return case_id


def stop_the_clock(page):
    """The page tells a word from a key by the pauses, which a busy machine would stretch."""
    page.clock.install(time=0)
    page.clock.pause_at(1000)


@in_both_browsers
def test_a_level_is_typed_as_its_own_number(served, desk, page):
    assert "The judge's own view" not in page.content()
    for depth in (7, 0, 1):
        label_text(page, depth=depth)
    assert saved(desk, "level") == ["1", "7", "1", "0", "1", "1"]
    shows(page, "#count", "3 of 12 texts · 9 left")


def test_a_level_of_two_digits_waits_for_the_second_and_one_off_the_scale_is_refused(served, desk, page):
    stop_the_clock(page)
    page.keyboard.press("7")
    shows(page, "#problem", "Not saved: 7 is no level of right.")
    label_text(page, depth=10)
    give(page, "right", 0)
    page.keyboard.press("1")
    shows(page, "#status", "Type the next digit")
    page.clock.run_for(1300)
    shows(page, "#count", "2 of 12")
    assert saved(desk, "level") == ["1", "10", "0", "1"]


@in_both_browsers
def test_a_stopped_server_is_seen_from_anywhere_and_the_tab_goes_on_after_a_restart(served, desk, page):
    first = label_text(page)
    give(page, "right", 1)
    second = case_on_screen(page)
    page.evaluate("scrollTo(0, 1500)")
    served.kill()
    served.wait()
    page.keyboard.press("5")
    shows(page, "#problem", "does not answer")
    is_in_view(page, "#problem")
    page.keyboard.type("00")
    assert case_on_screen(page) == second
    with labelling(desk):
        shows(page, "#count", "2 of 12")
        expect(page.locator("#problem")).to_be_hidden()
        assert saved(desk, "level") == ["1", "7", "1", "5"]
        page.click("text=My labels")
        page.click(f"#listed b:text-is('{first}')")
        expect(page.locator("#text > .row > .soft")).to_have_text(first)
        give(page, "right", 0)
    assert saved(desk, "id", "level") == [f"{first} 7", f"{second} 1", f"{second} 5", f"{first} 0"]


def test_while_the_server_hangs_keys_do_nothing_and_a_note_is_kept(served, desk, page):
    served.send_signal(signal.SIGSTOP)
    page.keyboard.press("1")
    shows(page, "#problem", "Not saved yet")
    page.keyboard.type("55nthin\n")
    served.send_signal(signal.SIGCONT)
    shows(page, "#asked h2", "depth")
    assert saved(desk, "level") == ["1"]
    give(page, "depth", 3)
    assert saved(desk, "level", "note") == ["1", "3 thin"]


def test_keys_typed_ahead_keep_their_notes_and_never_reach_an_unseen_text(served, desk, page):
    stop_the_clock(page)
    served.send_signal(signal.SIGSTOP)
    page.keyboard.type("nfirst\n1nsecond\n70nhalf a wo")
    served.send_signal(signal.SIGCONT)
    shows(page, "#problem", "that key was pressed for another text")
    assert saved(desk, "level", "note") == ["1 first", "7 second"]
    expect(page.locator("#note")).to_have_value("half a wo")


def test_a_label_from_another_tab_is_neither_overwritten_nor_undone(served, desk, page, new_tab):
    other = new_tab()
    other.goto(served.url)
    first = label_text(page)
    other.bring_to_front()
    expect(other.locator("#undo")).to_be_disabled()
    other.evaluate("scrollTo(0, 1500)")
    other.keyboard.press("0")
    shows(other, "#problem", "another tab has changed this text, and right is 1 now")
    is_in_view(other, "#problem")
    assert case_on_screen(other) == first
    other.click("#criteria >> text=depth")
    give(other, "depth", 2)
    page.bring_to_front()
    page.click("#undo")
    shows(page, "#problem", "depth is 2 now")
    assert saved(desk, "level") == ["1", "2"]


@in_both_browsers
def test_undo_names_its_label_and_brings_the_note_back(served, desk, page):
    case_id = case_on_screen(page)
    give(page, "right", 1)
    page.keyboard.type("nunsure, 3 ways\n")
    give(page, "depth", 4)
    expect(page.locator("#note")).to_have_value("")
    page.keyboard.press("u")
    shows(page, "#status", f"Took back depth 4 on {case_id}.")
    expect(page.locator("#note")).to_have_value("unsure, 3 ways")
    assert saved(desk, "level") == ["1"]
    give(page, "depth", 6)
    assert saved(desk, "level", "note") == ["1", "6 unsure, 3 ways"]


def test_a_note_on_a_given_label_is_saved_without_a_level_and_stays_with_it(served, desk, page):
    case_id = label_text(page)
    page.keyboard.press("ArrowLeft")
    shows(page, "#criteria", "right 1")
    page.keyboard.type("nby Enter\n")
    shows(page, "#undo", f"Undo the note for right on {case_id}")
    shows(page, "#asked h2", "right")
    page.click("#criteria >> text=depth")
    shows(page, "#asked h2", "depth")
    page.fill("#note", "by leaving")
    page.click("#following")
    expect(page.locator("#criteria b")).to_have_count(0)
    expect(page.locator("#note")).to_have_value("")
    assert saved(desk, "level", "note") == ["1 by Enter", "7 by leaving"]


def test_words_typed_outside_the_note_change_nothing(desk, page):
    with labelling(desk, "--count", "2") as server:
        page.goto(server.url)
        stop_the_clock(page)
        for done in (1, 2):
            label_text(page)
            for words in ("usual", "unsure", "so", "took 1 day"):
                page.keyboard.type(words)
                shows(page, "#problem", "To write a note, press n first.")
                page.clock.run_for(1100)
            page.click("text=My labels")  # which waits for any step before it
            page.click("text=Close")
            expect(page.locator("#note")).to_have_value("")
            assert saved(desk, "level") == ["1", "7"] * done


def test_space_and_enter_do_not_press_the_last_button_again(served, desk, page):
    page.click("#skip")
    shows(page, "#count", "1 skipped")
    page.keyboard.press("Space")
    give(page, "right", 1)
    page.focus("#skip")
    give(page, "depth", 1)
    give(page, "right", 0)
    assert saved(desk, "level") == ["skip", "1", "1", "0"]


def test_a_text_can_be_skipped_and_the_end_says_what_to_run(desk, page):
    with labelling(desk, "--count", "2") as server:
        page.goto(server.url)
        skipped = case_on_screen(page)
        page.keyboard.press("s")
        shows(page, "#count", "0 of 2 texts · 1 skipped · 1 left")
        label_text(page)
        shows(page, "#finished", "Done, with 1 text skipped")
        shows(page, "#finished", "Run dvc repro")
        assert saved(desk, "level") == ["skip", "1", "7"]
        page.click("text=My labels")
        page.click(f"#listed b:text-is('{skipped}')")
        expect(page.locator("#text > .row > .soft")).to_have_text(skipped)
        label_text(page, 0, 2)
        shows(page, "#finished", "All labelled")
        server.send_signal(signal.SIGINT)
        printed = server.stdout.read()
    assert "The round is done. Run `dvc repro`" in printed
    assert "You have labelled 2 of 2 texts." in printed
    assert saved(desk, "level") == ["1", "7", "0", "2"]


def with_one_case(desk, **fields):
    desk.cases({"id": "only", "input": "Where is my parcel?", **fields})
    desk.stage("prepare", "generate")


@on_every_screen
def test_with_a_conversation_and_ten_criteria_the_controls_stay_in_view(desk, page):
    criteria = [f"The answer keeps to rule {n} of the shop. " * 3 for n in range(10)]
    desk.params(judge={"rubric": "none"})
    with_one_case(desk, output={"messages": TALK * 3}, rubric=criteria)
    with labelling(desk) as server:
        page.goto(server.url)
        shows(page, ".call", "track")
        assert box(page, ".turn.user")["x"] < box(page, ".turn.assistant")["x"]
        assert too_wide(page) == []
        page.evaluate("scrollTo(0, 10_000)")
        for number in range(1, 11):
            is_in_view(page, f"#criteria [aria-pressed=true]:text-is('rubric_{number}')")
            for control in ("#undo", "#skip", ".level", ".level:last-child"):
                is_in_view(page, control)
            page.click(".level:last-child")
        shows(page, "#finished", "All labelled")
    assert saved(desk, "level") == ["1"] * 10


@on(PHONE)
def test_on_a_phone_the_end_of_the_text_and_the_last_of_eleven_levels_can_be_reached(served, desk, page):
    page.click(".level:last-child")
    shows(page, "#criteria", "right 1")
    page.evaluate("scrollTo(0, 10_000)")
    text = box(page, ".output")
    assert text["y"] + text["height"] < box(page, "#side")["y"]
    page.click(".level:last-child")
    shows(page, "#count", "1 of 12")
    assert saved(desk, "level") == ["1", "10"]


@on(FIREFOX)
def test_users_text_stays_text_in_the_page_and_in_the_label(desk, page):
    output = f"=1\r\n{SCRIPT} "
    desk.params(judge={"rubric": "none"})
    with_one_case(desk, id=f"a&b#{SCRIPT}", input=SCRIPT, output=output, rubric=SCRIPT)
    with labelling(desk) as server:
        page.goto(server.url)
        assert texts(page, "#asked .text") == [SCRIPT]
        shows(page, ".output", SCRIPT)
        page.fill("#note", SCRIPT)
        page.click(".level")
        shows(page, "#finished", "All labelled")
        page.click("text=My labels")
        shows(page, "#listed .soft", SCRIPT)
    desk.stage("prepare")
    (label,) = desk.rows("labels")
    assert label["output"] == output
    assert label["note"] == SCRIPT
