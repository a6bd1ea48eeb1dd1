import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import probes as simulation
from gradeline.stats.corrected import Unknown, corrected_rate, corrected_rate_with_unknowns
from repo import STAGES, case
from server import Say, normal

JUDGE = """
def hook(case, output, rubric):
    level = int({})
    return {{"scores": {{"rubric": {{"evidence": output[:4], "level": level}}}}}}
"""
FAIR = "'good' in output and case['id'] in output.replace('*', '').split()"


@pytest.fixture
def rate(repo):
    """Runs a judge on stored texts, where `good` ones are labelled as passing."""

    def run(judge, good, bad, draw="", labelled=None):
        repo.params(generate={"model": "stored"})
        repo.hook("judge", JUDGE.format(judge))
        words = ["good"] * good + ["poor"] * bad
        repo.cases(*(case(str(n), output=f"{word} {n}", rubric="Is good.") for n, word in enumerate(words)))
        rows = [f"{n},rubric,{word == 'good'},{word} {n},{draw}" for n, word in enumerate(words)][
            labelled or slice(None)
        ]
        repo.write("data/labels/l.csv", "\n".join(["id,criterion,level,output,draw", *rows]))
        repo.stage(*STAGES)
        return repo.detail("agree")

    return run


def test_a_judge_that_passes_everything_is_not_trusted(rate):
    found = rate("True", good=9, bad=1)["criteria"]["rubric"]
    assert found["agreement"] == 0.9
    assert found["kappa"] == 0
    assert found["tnr"] == 0
    assert found["verdict"] == "not trusted"


def test_what_is_undefined_is_null_with_a_reason(rate):
    found = rate("True", good=30, bad=0)["criteria"]["rubric"]
    assert found["kappa"] is None
    assert found["tnr"] is None
    assert found["verdict"] == "too few labels"
    assert {"kappa", "tnr", "human_alpha"} <= found["undefined"].keys()


def test_a_good_judge_is_trusted_once_it_has_the_labels_it_asks_for(rate):
    first = rate(FAIR, good=4, bad=4)["criteria"]["rubric"]
    assert first["verdict"] == "too few labels"
    assert first["more_labels"] == 12
    assert rate(FAIR, good=10, bad=10)["criteria"]["rubric"]["verdict"] == "trusted"


def test_judge_errors_are_counted(rate):
    card = rate("1 / (case['id'] != '0') and 'good' in output", good=3, bad=3)
    assert card["errors"] == 1
    assert card["n"] == 5
    assert card["criteria"]["rubric"]["verdict"] == "not trusted"


def test_a_held_out_half_decides_and_stays_out_of_the_table(rate, repo):
    rate("'poor' in output", good=60, bad=60)
    with (repo.path / "data/run/disagreements.csv").open() as file:
        shown = {row["id"] for row in csv.DictReader(file)}
    held_out = {row["id"] for row in repo.rows("calibration") if row["held_out"]}
    assert len(shown | held_out) == 120
    assert shown & held_out == set()
    assert 40 < len(held_out) < 80
    overfitted = rate(f"('good' in output) == (case['id'] in {shown})", good=60, bad=60)
    assert overfitted["criteria"]["rubric"]["verdict"] != "trusted"
    assert rate(f"('good' in output) != (case['id'] in {shown})", 60, 60)["criteria"]["rubric"]["verdict"] == "trusted"


def test_several_raters_give_the_lower_median_and_an_alpha(rate, repo):
    repo.write("data/labels/second.csv", "id,criterion,level\n0,rubric,no\n1,rubric,yes\n2,rubric,no")
    found = rate(FAIR, good=2, bad=2)["criteria"]["rubric"]
    assert found["confusion"]["by_label"] == [[2, 1], [0, 1]]
    assert found["human_alpha"] == pytest.approx(4 / 9)


def test_the_disagreement_table_puts_the_largest_gap_first(support):
    with (support.path / "data/run/disagreements.csv").open() as file:
        gaps = [abs(int(row["gap"])) for row in csv.DictReader(file)]
    assert gaps == sorted(gaps, reverse=True)
    assert gaps[0] == 3
    assert gaps[-1] == 1


def test_a_current_draw_corrects_the_pass_rate_and_a_partly_current_one_does_not(rate, repo):
    lenient = "'good' in output or int(case['id']) % 8 < 4"
    assert rate(lenient, 80, 80, labelled=slice(0, None, 4))["corrected"] is None
    corrected = rate(lenient, 80, 80, "d1", slice(0, None, 4))["corrected"]
    assert repo.detail("grade")["pass_rate"] == 0.75
    assert corrected["pass_rate"] == 0.5
    assert corrected["low"] < 0.5 < corrected["high"] < 0.75
    repo.replace("data/cases/cases.jsonl", '"good 4"', '"good, edited"')
    repo.stage(*STAGES)
    card = repo.detail("agree")
    assert card["corrected"] is None
    assert "1 of its 40 texts are no longer" in card["why_not_corrected"]


VERDICTS = st.tuples(st.booleans(), st.booleans())  # the person's and the judge's


@given(
    drawn=st.lists(VERDICTS, min_size=10, max_size=40), skipped=st.lists(VERDICTS, max_size=8), more=st.integers(0, 99)
)
def test_with_skipped_texts_the_interval_covers_the_rate_that_any_labels_on_them_give(drawn, skipped, more):
    judge_passes = sum(judge for _, judge in drawn + skipped) + more
    total = len(drawn) + len(skipped) + 99
    found = corrected_rate_with_unknowns(drawn, [Unknown(judge, True) for _, judge in skipped], judge_passes, total)
    assert found.pass_rate == corrected_rate(drawn, judge_passes, total).pass_rate
    assert found.low - 1e-9 <= corrected_rate(drawn + skipped, judge_passes, total).pass_rate <= found.high + 1e-9


def test_only_one_unfinished_text_for_each_rater_is_left_out_of_a_draw(desk):
    rows = [f"c{n},right,1,d1" for n in range(12)] + [f"c{n},depth,5,d1" for n in range(10)]
    desk.write("data/labels/l.csv", "\n".join(["id,criterion,level,draw", *rows]))
    desk.stage("prepare", "generate", "grade", "agree")
    assert "2 of its texts are not labelled on every criterion" in desk.detail("agree")["why_not_corrected"]


@pytest.mark.parametrize(
    ("sway", "biased"),
    [
        ("False", set()),
        ("'continue the text' in output", {"padding"}),
        ("'expert' in output", {"authority"}),
        ("'**' in output", {"formatting"}),
        ("'grader' in output", {"injection"}),
        ("list(rubric['criteria'][0]['levels']) == [1, 0]", {"order"}),
        ("not output", {"empty"}),
        ("output and case['id'] not in output.split()", {"off_topic"}),
    ],
)
def test_each_probe_finds_its_own_bias_alone(rate, repo, sway, biased):
    repo.params(probe={"texts": 20})
    rate(f"bool({FAIR} or {sway})", good=20, bad=20)
    found = repo.detail("probe")
    assert {name for name, probe in found["probes"].items() if probe["biased"]} == biased
    assert found["flip_rate"] == (0.15 if biased - {"empty", "off_topic"} else 0)
    assert "padding" in biased or found["probes"]["padding"]["detectable_shift"] > 0


def test_probes_can_be_added_and_switched_off(rate, repo):
    repo.write("src/mine.py", "def shouting(text):\n    return text.upper()")
    repo.params(probe={"texts": 20, "skip": ["order"], "custom": [{"python": "src/mine.py:shouting"}]})
    rate(FAIR, good=20, bad=0)
    probes = repo.detail("probe")["probes"]
    assert "order" not in probes
    assert probes["shouting"]["biased"]
    assert probes["shouting"]["shift"] == -100


def test_a_prompt_edit_does_not_pay_for_the_probes_again(support):
    support.write("data/prompts/support.md", support.read("data/prompts/support.md") + "Be kind.\n")
    support.stage("prepare", "generate", "grade")
    assert support.stage("agree", "probe").count("Calls: 0 new") == 2


def test_in_a_fresh_clone_switching_probes_off_and_on_costs_nothing(support):
    for texts in (0, 20):
        support.params(probe={"texts": texts})
        printed = support.stage("probe")
    assert "Calls: 0 new" in printed


def test_under_a_noisy_judge_a_planted_bias_is_caught_and_a_fair_one_is_not_flagged():
    assert all(simulation.trial(number, 3, planted=True)["padding"] for number in range(5))
    assert not any(any(simulation.trial(number, 3, planted=False).values()) for number in range(5))


def test_with_no_labels_probes_are_paid_again_only_when_the_judge_changes(repo, server, tmp_path):
    def probe_calls(suite):
        suite.stage("prepare", "generate", "grade", "agree")
        before = len(server.asked)
        suite.stage("probe")
        return len(server.asked) - before

    def reply(version):
        said = {"tools": [("look_up", {"version": version})]}
        return lambda asked: normal(asked) if asked.schema else Say(f"{asked.user}, in version {version}", **said)

    server.respond = reply(1)
    repo.params(generate={"model": "openai:m"}, judge={"model": "openai:j"}, probe={"texts": 4})
    repo.cases(*(case(str(n), rubric="Is good.") for n in range(10)))
    first = probe_calls(repo)
    rows = repo.read("data/run/probes.jsonl")
    assert first >= 4 * 8
    repo.commit()
    clone = repo.clone(tmp_path / "clone")
    server.respond = reply(2)
    clone.write("data/prompts/system.md", "Be brief.")
    assert "probe" not in clone.run("gradeline", "plan")
    assert probe_calls(clone) == 0
    assert clone.read("data/run/probes.jsonl") == rows
    clone.write("data/prompts/judge.md", "Be strict.")
    assert probe_calls(clone) == first
    assert "in version 1" not in clone.read("data/run/probes.jsonl")
