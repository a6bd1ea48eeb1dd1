"""The labelling server over real HTTP, and the files that it writes."""

import csv
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests
from hypothesis import given
from hypothesis import strategies as st

from gradeline.common.errors import Faults
from gradeline.common.files import looks_like_formula
from gradeline.labelling.sheets import LabelSheet
from gradeline.loaders.labels import label_rows
from page_suites import DESK_TEXTS, labelling, saved


def due(server):
    return requests.get(f"{server.url}text").json()["text"]


def send(server, text, criterion, level):
    return requests.post(f"{server.url}label", json={"text": text["id"], "criterion": criterion, "level": level})


def label_texts(server, count, depth=lambda number: 7):
    for _ in range(count):
        text = due(server)
        send(server, text, "right", 1).raise_for_status()
        send(server, text, "depth", depth(int(text["case_id"][1:]))).raise_for_status()


def agreement(desk):
    desk.stage("prepare", "generate", "grade", "agree")
    return desk.detail("agree")


def test_other_sites_can_neither_read_nor_post(desk):
    with labelling(desk) as server:
        url, label = server.url, {"text": due(server)["id"], "criterion": "right", "level": 1}
        refused = [
            requests.get(url, headers={"Host": "rebound.invalid"}),
            requests.get(url.rsplit("/", 2)[0]),
            requests.post(f"{url}label", json=label, headers={"Origin": "http://other.invalid"}),
            requests.post(f"{url}label", data=label),
            requests.post(f"{url}label", json=label | {"level": 7}),
            requests.post(f"{url}label", json=label | {"text": "another"}),
        ]
        assert [reply.status_code for reply in refused] == [400, 404, 403, 403, 409, 409]
        assert not list(desk.path.glob("data/labels/*.csv"))
        assert "Access-Control-Allow-Origin" not in requests.get(url).headers
        assert requests.post(f"{url}label", json=label).ok


def test_two_servers_and_two_spellings_make_one_raters_one_set_of_labels(desk):
    with labelling(desk) as first, labelling(desk, rater="first  rater") as second, ThreadPoolExecutor() as pool:
        for _ in range(5):
            text = due(first)
            assert due(second) == text
            sent = [pool.submit(send, server, text, "depth", level) for server, level in ((first, 3), (second, 8))]
            assert sorted(reply.result().status_code for reply in sent) == [200, 409]
            assert send(first, text, "right", 1).ok
            assert send(second, text, "right", 1).ok
    assert saved(desk, "criterion") == ["depth", "right"] * 5
    assert len(agreement(desk)["raters"]) == 1


def test_of_rows_that_a_merge_doubled_the_later_stands(desk):
    with labelling(desk) as server:
        label_texts(server, 1)
    sheet = desk.read("data/labels/first-rater.csv")
    desk.write("data/labels/first-rater.csv", sheet + sheet.partition("\n")[2].replace(",depth,7,", ",depth,2,"))
    agreement(desk)
    assert desk.rows("calibration")[0]["labels"]["depth"] == {"First Rater": 2}


def test_the_finished_part_of_a_draw_counts_and_a_skip_widens_the_interval(desk):
    with labelling(desk) as server:
        label_texts(server, 10, depth=lambda number: 10 * (number % 2))
        unfinished = due(server)
        send(server, unfinished, "right", 1).raise_for_status()
        stopped = agreement(desk)["corrected"]
        send(server, unfinished, "depth", "skip").raise_for_status()
        skipped = agreement(desk)["corrected"]
    assert stopped["labels"] == 10
    assert skipped["skipped"] == 1
    assert skipped["pass_rate"] == stopped["pass_rate"]
    assert skipped["low"] < stopped["low"]
    assert skipped["high"] > stopped["high"]


def test_peoples_labels_replace_a_models_and_each_pair_is_counted(desk):
    with labelling(desk, rater="model-labelled") as server:
        label_texts(server, DESK_TEXTS, depth=lambda number: 10 - number % 10)
    for rater, pick in (("First Rater", "random"), ("Second Rater", "others")):
        with labelling(desk, "--pick", pick, "--count", "9" if pick == "random" else "50", rater=rater) as server:
            label_texts(server, 9, depth=lambda number: number % 10)
            assert due(server) is None
    card = agreement(desk)["criteria"]["depth"]
    (pair,) = card["pairs"]
    assert card["human_alpha"] == 1
    assert card["model_labelled"] == 3
    assert pair["raters"] == ["First Rater", "Second Rater"]
    assert pair["n"] == 9
    assert pair["agreed"] == 9
    raters = sorted(sorted(row["labels"]["depth"]) for row in desk.rows("calibration"))
    assert raters == [["First Rater", "Second Rater"]] * 9 + [["model-labelled"]] * 3


@pytest.mark.parametrize("pick", ["fails", "others"])
def test_a_pick_that_is_not_random_sets_no_draw(support, pick):
    with labelling(support, "--pick", pick) as server:
        send(server, due(server), "correct", 1).raise_for_status()
    assert saved(support, "draw") == [""]
    assert pick == "others" or support.statuses()[saved(support, "id")[0]] == "fail"


ROW = {"id": "a", "criterion": "c", "level": "1", "draw": "", "scale": "0 1", "output_parts": "{}"}
AWKWARD = st.text() | st.text(st.sampled_from("=+-@'\",;\r\n\t 0\x00\u2028"))


def test_a_quoted_note_can_be_cleared_in_a_spreadsheet(tmp_path):
    (path := tmp_path / "labels.csv").write_text("id,criterion,level,note,quoted\na,c,1,,note\n")
    assert [cells["level"] for _, cells in label_rows(path, Faults())] == ["1"]


@given(AWKWARD)
def test_a_labels_text_survives_exactly_and_is_no_formula(tmp_path_factory, text):
    sheet = LabelSheet(tmp_path_factory.mktemp("labels"), "../a rater")
    sheet.save(ROW | dict.fromkeys(("output", "input", "note"), text))
    ((_, cells),) = label_rows(sheet.path, Faults())
    assert [cells[name] for name in ("output", "input", "note")] == [text] * 3
    with sheet.path.open(newline="") as file:
        assert not any(looks_like_formula(cell) for row in csv.reader(file) for cell in row)


@given(
    outputs=st.lists(AWKWARD, min_size=3, max_size=3),
    case_id=st.sampled_from(["a", 'a,"b"', "-1"]),
    steps=st.lists(st.tuples(st.integers(0, 2), st.sampled_from(["0", "1", "skip", ""]), AWKWARD), min_size=1),
)
def test_after_any_saves_and_undos_a_sheet_holds_each_last_label_once(tmp_path_factory, outputs, case_id, steps):
    folder, expected = tmp_path_factory.mktemp("labels"), {}
    for number, (place, level, note) in enumerate(steps):
        sheet = LabelSheet(folder, "First Rater" if number % 2 else "first rater")
        sheet.save(ROW | {"id": case_id, "output": outputs[place], "level": level, "note": note, "input": "Why?"})
        expected.pop(outputs[place], None)
        if level:
            expected[outputs[place]] = (outputs[place], level, note)
    found = [(cells["output"], cells["level"], cells["note"]) for _, cells in label_rows(sheet.path, Faults())]
    assert found == list(expected.values())
