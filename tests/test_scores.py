"""Named checks, scores, checks on other parts of an output, and the rates of each."""

from itertools import combinations
from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st

import gradeline
from gradeline.stats.repeats import Counts, chance_all_pass, chance_any_passes
from repo import case
from test_outputs import WHOLE


@pytest.mark.parametrize(
    ("check", "status"),
    [
        ({"type": "contains", "value": "receipt", "in": "context"}, "pass"),
        ({"type": "contains", "value": "receipt"}, "fail"),
        ({"type": "not_contains", "value": "12.50", "in": "messages"}, "fail"),
        ({"type": "json_path", "path": "state.refunded.0", "value": 7, "in": "metadata"}, "pass"),
        ({"type": "json_path", "path": "$[*].id", "value": "doc-3", "in": "context"}, "fail"),
        ({"type": "ranked", "value": "doc-2", "top": 2, "in": "context"}, "pass"),
        ({"type": "ranked", "value": "doc-2", "top": 1, "in": "context"}, "fail"),
        ({"type": "any", "in": "context", "value": [{"type": "regex", "value": r"\d days"}]}, "pass"),
    ],
)
def test_a_check_reads_the_part_that_it_names(check, status):
    assert gradeline.grade(WHOLE, checks=[check]).status == status


@pytest.mark.parametrize("part", ["context", "messages", "metadata"])
def test_a_ban_on_a_part_that_is_missing_is_an_error(part):
    grade = gradeline.grade("ok", checks=[{"type": "not_contains", "value": "x", "in": part}])
    assert grade.reasons() == [f"not_contains: the output has no {part}"]
    assert grade.status == "error"


@pytest.mark.parametrize(
    ("returned", "status", "score"),
    [
        ("{'pass': True, 'score': 0.5}", "pass", 0.5),
        ("{'pass': False, 'score': 3, 'reason': 'low'}", "fail", 3),
        ("{'pass': True}", "pass", None),
        ("{'score': 1}", "error", None),
        ("{'pass': 'no'}", "error", None),
        ("{'pass': True, 'score': float('nan')}", "error", None),
    ],
)
def test_a_python_check_may_give_a_score(tmp_path, returned, status, score):
    (tmp_path / "mine.py").write_text(f"def check(case, output):\n    return {returned}")
    (result,) = gradeline.grade("ok", checks=[{"type": "python", "value": "mine.py:check"}], folder=tmp_path).checks
    assert result.status == status
    assert result.score == score


@pytest.fixture
def scored(repo, server):
    repo.write("src/mine.py", "def check(case, output):\n    return {'pass': True, 'score': len(output['text'])}")
    checks = [
        {"type": "python", "value": "src/mine.py:check", "name": "length"},
        {"type": "contains", "value": "y", "name": "says yes"},
        {"type": "max_words", "value": 1},
    ]
    texts = ["yes", "no", "BAD", "no no no"]
    repo.params(generate={"model": "stored"})
    repo.cases(*(case(str(n), output=text, checks=checks, rubric="Is good.") for n, text in enumerate(texts)))
    return repo


def test_each_check_and_criterion_has_its_rate_and_the_summary_lists_the_worst_first(scored):
    printed = scored.repro()
    detail = scored.detail("grade")
    assert detail["checks"]["says yes"]["failed"] == 3
    assert detail["checks"]["says yes"]["low"] < 0.25 < detail["checks"]["says yes"]["high"]
    assert detail["checks"]["length"]["mean"] == 4
    assert detail["criteria"]["rubric"]["mean"] == 0.75
    assert printed.index("`says yes`") < printed.index("`max_words`") < printed.index("`length`")
    assert list(gradeline.load_run(scored.path).length_score) == [3, 2, 3, 8]


@pytest.mark.parametrize("metric", ["checks.length.mean", "checks.says yes.pass_rate", "criteria.rubric.low"])
def test_they_can_be_limited(scored, metric):
    scored.params(gate={"limits": {metric: {"min": 5}}})
    assert f"`{metric}` is" in scored.repro(ok=False)


def test_repeats_give_pass_hat_k_and_pass_at_k(repo):
    repo.hook(
        "generate", "def hook(case, prompt):\n    return 'ok' if case['sample'] < int(case['id']) else 'BAD'", repeats=3
    )
    repo.cases(*(case(str(n)) for n in range(4)))
    repo.params(gate={"limits": {"pass_hat_k.3": {"min": 0.5}}})
    printed = repo.repro(ok=False)
    assert repo.detail("grade")["pass_hat_k"] == pytest.approx({"1": 0.5, "2": 1 / 3, "3": 0.25})
    assert repo.detail("grade")["pass_at_k"] == pytest.approx({"1": 0.5, "2": 2 / 3, "3": 0.75})
    assert "(pass^3) | 25.0% (4.6% to 69.9%)" in printed
    assert repo.kinds() == {"limit"}


@given(st.lists(st.booleans(), min_size=1, max_size=7), st.data())
def test_the_estimates_equal_counting_every_pick_of_k_samples(samples, data):
    k, counts = data.draw(st.integers(1, len(samples))), Counts(sum(samples), len(samples))
    assert chance_all_pass(counts, k) == pytest.approx(fmean(map(all, combinations(samples, k))))
    assert chance_any_passes(counts, k) == pytest.approx(fmean(map(any, combinations(samples, k))))
