import json
from statistics import fmean

import pytest

from benchmarks import gate as simulation
from repo import case
from server import Say, normal, refusal


def stored(repo, failing, count=40):
    repo.params(generate={"model": "stored"})
    repo.cases(*(case(str(n), output="BAD" if n in failing else "ok") for n in range(count)))


@pytest.fixture
def sampled(repo, server):
    """Thirty cases that pass, with a baseline. `misbehave` then changes the target."""
    repo.params(generate={"model": "openai:m"}, judge={"model": "openai:j"})
    repo.cases(*(case(str(n), str(n), rubric="Is good.", tags=["odd" if n % 2 else "even"]) for n in range(30)))
    repo.write("data/labels/l.csv", "id,criterion,level,output\n0,rubric,1,a labelled text")
    repo.accept()
    server.asked.clear()
    return repo


def misbehave(repo, server, answer):
    server.respond = lambda asked: (not asked.schema and answer(asked)) or normal(asked)
    repo.write("data/prompts/system.md", "An edit")
    return repo.rerun()


def times_asked(server, text):
    return sum(asked.user == text for asked in server.asked)


def test_accept_says_the_cost_takes_fresh_samples_and_leaves_verify_passing(repo, server):
    repo.cases(case("a"))
    repo.repro()
    assert "There is no baseline" in repo.run("gradeline", "verify", ok=False)
    assert "3 calls needed, about $0.0090" in repo.run("gradeline", "accept")
    assert len(server.asked) == 4
    assert "PASS" in repo.run("gradeline", "verify")


def test_one_broken_case_is_confirmed_and_a_fluke_is_flaky(sampled, server):
    gate = misbehave(
        sampled, server, lambda a: Say("BAD") if a.user == "3" or (a.user, a.attempt) == ("4", 1) else None
    )
    assert gate["verdict"] == "TRIPPED"
    assert gate["broke"] == ["3"]
    assert gate["flaky"] == ["4"]
    assert sampled.kinds() == {"target"}
    assert times_asked(server, "4") == 3
    assert times_asked(server, "3") > 8
    assert times_asked(server, "5") == 1
    judged = sum(bool(asked.schema) and asked.output == "BAD" for asked in server.asked)
    old_samples = sum(row["kind"] == "old" for row in sampled.rows("rechecks"))  # which share the new ones' judgements
    assert judged == times_asked(server, "3") - old_samples + 1
    assert sampled.detail("grade")["passed"] == 28
    assert "1 case broke" in sampled.run("gradeline", "accept")


def test_a_fluke_alone_passes(sampled, server):
    gate = misbehave(sampled, server, lambda a: Say("BAD") if a.user == "4" and a.attempt < 4 else None)
    assert gate["verdict"] == "PASS"
    assert gate["flaky"] == ["4"]


def test_one_fluke_that_many_cases_share_counts_once(repo, server):
    repo.params(generate={"model": "openai:m"})
    repo.cases(*(case(str(n), "the same question") for n in range(12)))
    repo.accept()
    gate = misbehave(repo, server, lambda asked: Say("BAD") if asked.attempt == 1 else None)
    assert gate["verdict"] == "PASS"
    assert gate["p"] == 0.25
    assert len(gate["flaky"]) == 12


def test_the_spend_is_bounded_when_everything_breaks(sampled, server):
    gate = misbehave(sampled, server, lambda _: Say("BAD"))
    assert len(gate["broke"]) == 10
    assert len(gate["unconfirmed"]) == 20
    assert times_asked(server, "29") == 1


def test_a_broad_drop_trips_though_no_case_is_confirmed(sampled, server):
    gate = misbehave(
        sampled,
        server,
        lambda a: Say("BAD") if a.attempt == 1 and a.user in ["1", "3", "5", "7", "9", "11", "13"] else None,
    )
    texts = " ".join(reason["text"] for reason in gate["reasons"])
    assert gate["broke"] == []
    assert gate["change"] == pytest.approx(-7 / 30)
    assert "pass rate fell" in texts
    assert "tag `odd`" in texts
    assert "score" in texts
    assert "`even`" not in texts


def test_an_error_on_a_case_that_the_baseline_graded_trips_once_confirmed(sampled, server):
    gate = misbehave(sampled, server, lambda a: refusal(400, "too long") if a.user == "3" else None)
    assert gate["broke"] == ["3"]
    assert sampled.kinds() == {"errors"}
    assert times_asked(server, "3") > 8


def test_the_baselines_own_inputs_pass_though_the_run_was_unlucky(repo, server):
    server.respond = lambda asked: Say("BAD" if asked.attempt == 1 else "ok")
    repo.cases(*(case(str(n)) for n in range(10)))
    repo.accept()
    gate = repo.detail("gate")
    assert repo.detail("grade")["pass_rate"] == 0
    assert gate["verdict"] == "PASS"
    assert gate["change"] == 0
    assert len(server.asked) == 40


def judge_says(level, **more):
    return Say(json.dumps({"scores": {"rubric": {"level": level, **more}}}))


def rejudge(repo, server, answer):
    server.respond = lambda asked: (asked.schema and answer(asked)) or normal(asked)
    repo.params(judge={"seed": 1})
    return repo.rerun()


def test_a_harsher_judge_is_told_apart_from_the_target(sampled, server):
    gate = rejudge(sampled, server, lambda asked: judge_says(0) if asked.output == "echo 3" else None)
    assert sampled.kinds() == {"judge"}
    assert gate["broke"] == []
    assert gate["change"] == 0
    assert gate["judge"]["harsher"] == ["3"]
    assert all(asked.schema for asked in server.asked)


def test_when_both_moved_each_gets_its_own_share(sampled, server):
    sampled.params(judge={"seed": 1})
    sampled.write("data/prompts/system.md", "An edit")

    def respond(asked):
        if asked.schema:
            return judge_says(0) if asked.output == "echo 3" else normal(asked)
        return Say("BAD") if asked.user == "5" else normal(asked)

    server.respond = respond
    gate = sampled.rerun()
    assert sampled.kinds() == {"judge", "target"}
    assert gate["broke"] == ["5"]
    assert gate["judge"]["harsher"] == ["3"]


@pytest.mark.parametrize(
    ("says", "words"), [(judge_says(0, evidence="a labelled"), "changed its level"), (judge_says(1), "lost its quote")]
)
def test_drift_on_a_labelled_text_trips(sampled, server, says, words):
    (reason,) = rejudge(sampled, server, lambda asked: says if "labelled" in asked.output else None)["reasons"]
    assert reason["kind"] == "judge"
    assert words in reason["text"]


def test_a_judges_slip_does_not_trip(sampled, server):
    slips = [judge_says(0)] * 2
    gate = rejudge(sampled, server, lambda asked: slips.pop() if "labelled" in asked.output and slips else None)
    assert gate["verdict"] == "PASS"
    assert len(gate["judge"]["labelled"]) == 2
    assert slips == []


def test_a_loosened_check_trips_as_the_judges_effect(repo):
    stored(repo, {0})
    repo.accept()
    repo.replace("data/cases/cases.jsonl", '"value": "BAD"', '"value": "WORSE"')
    assert repo.rerun()["judge"]["milder"] == ["0"]
    assert repo.kinds() == {"judge"}
    assert repo.detail("gate")["fixed"] == []


@pytest.mark.parametrize(("lost", "p", "verdict"), [(2, 0.25, "PASS"), (8, 0.0039, "TRIPPED")])
def test_stored_outputs_are_weighed_by_the_paired_test_alone(repo, lost, p, verdict):
    stored(repo, ())
    repo.accept()
    stored(repo, range(lost))
    gate = repo.rerun()
    assert gate["broke"] == [str(n) for n in range(lost)]
    assert round(gate["p"], 4) == p
    assert gate["verdict"] == verdict


def test_cases_pair_by_id_and_the_others_are_listed(repo):
    stored(repo, {1}, count=10)
    repo.accept()
    kept = [case(str(n), output="ok") for n in (9, 8, 7, 6, 5, 4, 3, 0)]
    repo.cases(case("new", output="BAD"), case("2", "reworded", output="BAD"), *kept)
    gate = repo.rerun()
    assert [gate[key] for key in ("verdict", "broke", "added", "removed", "edited")] == [
        "PASS",
        [],
        ["new"],
        ["1"],
        ["2"],
    ]
    repo.cases(*kept[:7])
    assert repo.rerun()["verdict"] == "TRIPPED"
    assert repo.kinds() == {"cases"}


def test_a_limit_allows_a_drop_up_to_its_size(repo):
    stored(repo, range(10), count=100)
    repo.params(gate={"limits": {"pass_rate": {"drop": 0.02}}})
    repo.accept()
    stored(repo, range(11), count=100)
    repo.repro()
    stored(repo, range(13), count=100)
    assert "fell from 0.9 to 0.87" in repo.repro(ok=False)
    assert repo.kinds() == {"limit"}


@pytest.mark.parametrize(
    ("gate", "words"),
    [
        ({"must_pass": ["long"]}, "must_pass tag `long` failed"),
        ({"limits": {"criteria.polite.tnr": {"min": 0.9}}}, "under its floor"),
        ({"limits": {"flip_rate": {"max": 0}}}, "over its ceiling"),
        ({"limits": {"corrected.pass_rate": {"min": 0.5}}}, "undefined"),
    ],
)
def test_a_standing_rule_trips_and_cannot_be_accepted_away(support, gate, words):
    support.params(gate=gate)
    support.repro(ok=False)
    assert words in support.run("gradeline", "accept", ok=False)


def test_a_limit_on_an_unknown_metric_is_refused(support):
    support.params(gate={"limits": {"kapa": {"min": 0.5}}})
    assert "did you mean 'kappa'" in support.repro(ok=False)


def test_nine_errors_in_ten_never_pass(repo):
    repo.hook("generate", "def hook(case, prompt):\n    assert case['id'] == '0'\n    return 'ok'")
    repo.cases(*(case(str(n)) for n in range(10)))
    assert "1 of 10 graded" in repo.repro(ok=False)


def test_an_edited_baseline_is_refused(support):
    support.replace("metrics/baseline/rows/grades.jsonl", '"status":"pass"', '"status":"fail"')
    assert "not as `gradeline accept` wrote it" in support.repro(ok=False)


def test_on_a_noisy_suite_cases_that_only_get_worse_trip_and_chance_seldom_does():
    def trials(change):
        return simulation.trials(simulation.Scenario(simulation.quiet, change), runs=60)

    def share_tripped(results):
        return fmean(trial.result.verdict == "TRIPPED" for trial in results)

    unchanged = trials("none")
    assert share_tripped(trials("three fall to 20%")) >= 0.9
    assert share_tripped(unchanged) <= 0.05
    assert fmean(trial.calls for trial in unchanged) <= 1.35


def test_with_no_old_side_one_stray_pass_does_not_clear_a_broken_case(repo, server):
    repo.params(generate={"model": "openai:m"}, gate={"old_side": False})
    repo.cases(*(case(str(n), str(n)) for n in range(10)))
    repo.accept()
    stray_passes = {"3": [5], "4": [5, 9]}

    def answer(asked):
        return Say("BAD") if asked.user in stray_passes and asked.attempt not in stray_passes[asked.user] else None

    gate = misbehave(repo, server, answer)
    assert gate["broke"] == ["3"]
    assert gate["flaky"] == ["4"]
