import random
from itertools import combinations, product
from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import cohen_kappa_score, recall_score
from statsmodels.stats.proportion import proportion_confint

from gradeline.stats.agreement import agreement
from gradeline.stats.corrected import corrected_rate
from gradeline.stats.intervals import clustered_wilson, wilson
from gradeline.stats.permutation import permutation_test
from gradeline.stats.power import detectable_drop, streak_needed
from gradeline.stats.ratings import Ratings, ordinal_alpha
from gradeline.stats.shifts import mean_shift

LEVELS = [1, 2, 3, 4]


def ratings(pairs, cases=None):
    labels, judged = zip(*pairs, strict=True)
    return Ratings(cases or range(len(pairs)), labels, judged, 3, 3)


@given(st.integers(1, 500).flatmap(lambda n: st.tuples(st.integers(0, n), st.just(n))))
def test_wilson_agrees_with_statsmodels(counts):
    hits, n = counts
    expected = pytest.approx(proportion_confint(hits, n, method="wilson"), abs=1e-12)
    assert wilson(hits / n, n) == expected
    assert clustered_wilson([(1, 1)] * hits + [(0, 1)] * (n - hits)) == expected


def test_repeats_that_always_agree_narrow_nothing():
    assert clustered_wilson([(5, 5)] * 8 + [(0, 5)] * 2) == pytest.approx(wilson(0.8, 10))


@given(st.lists(st.tuples(st.sampled_from(LEVELS), st.sampled_from(LEVELS)), max_size=40))
def test_agreement_agrees_with_sklearn_and_scipy(pairs):
    pairs += [(1, 2), (4, 4)]
    labels, judged = zip(*pairs, strict=True)
    passing = [[level >= 3 for level in side] for side in (labels, judged)]
    found = {name: estimate.value for name, estimate in agreement([ratings(pairs)], resamples=20)[0].items()}
    assert found == pytest.approx(
        {
            "agreement": fmean(a == b for a, b in pairs),
            "within_one": fmean(abs(a - b) <= 1 for a, b in pairs),
            "kappa": cohen_kappa_score(labels, judged),
            "weighted_kappa": cohen_kappa_score(labels, judged, labels=LEVELS, weights="quadratic"),
            "tau_b": stats.kendalltau(labels, judged).statistic,
            "lean": fmean(judged) - fmean(labels),
            "tpr": recall_score(*passing),
            "tnr": recall_score(*passing, pos_label=False),
        },
        abs=1e-9,
    )


def test_overall_kappa_gives_no_credit_for_knowing_which_criterion_usually_passes():
    easy, hard = ratings([(4, 4)] * 9 + [(1, 4)]), ratings([(1, 1)] * 9 + [(4, 1)])
    assert agreement([easy, hard])[-1]["kappa"].value == pytest.approx(0)


def test_intervals_resample_whole_cases():
    pairs = [(4, 4)] * 60 + [(1, 1)] * 20 + [(1, 4)] * 20
    apart, together = (
        agreement([ratings(pairs, cases)])[0]["kappa"] for cases in (None, [n // 10 for n in range(100)])
    )
    assert together.high - together.low > 2 * (apart.high - apart.low)


def test_alpha_gives_the_ordinal_value_of_krippendorffs_worked_example():
    units = ["111", "2232", "3333", "3333", "2222", "1234", "4444", "1121", "2222", "555", "11", "3"]
    assert ordinal_alpha([list(map(int, unit)) for unit in units]) == pytest.approx(0.815, abs=0.001)
    assert ordinal_alpha([[1], [2]]) is None


@pytest.mark.parametrize(("lost", "won"), [(2, 0), (8, 0), (209, 152), (5000, 4800)])
def test_one_sample_a_side_is_the_sign_test(lost, won):
    cases = [([1], [0])] * lost + [([0], [1])] * won + [([1], [1])] * 30
    assert permutation_test(cases).lower == pytest.approx(stats.binomtest(won, lost + won, alternative="less").pvalue)


SAMPLES = st.lists(st.sampled_from([0, 25, 60, 100]), min_size=1, max_size=2)


@given(st.lists(st.tuples(SAMPLES, SAMPLES), max_size=4))
def test_the_permutation_test_equals_counting_every_permutation(cases):
    ways = [[sum(picked) for picked in combinations(old + new, len(new))] for old, new in cases]
    totals, observed = [sum(way) for way in product(*ways)], sum(sum(new) for _, new in cases)
    expected = fmean(total <= observed for total in totals), fmean(total >= observed for total in totals)
    assert permutation_test(cases) == pytest.approx(expected)


def test_a_streak_is_the_shortest_that_rules_out_chance_at_any_pass_rate():
    def worst(streak):
        return max(100 * (p / 1000) ** 3 * (1 - p / 1000) ** streak for p in range(1000))

    streak = streak_needed(100, 3, 0.02)
    assert worst(streak) <= 0.02 < worst(streak - 1)


def test_the_detectable_drop_is_caught_about_as_often_as_promised():
    chance, rates = random.Random(0), [0.99] * 150 + [0.6] * 50
    drop = detectable_drop(rates, sum(p * (1 - p) for p in rates), 3, 1, 0.025)
    kept = 1 - drop / fmean(rates)

    def caught():
        cases = [([chance.random() < p for _ in range(3)], [chance.random() < p * kept]) for p in rates]
        return permutation_test(cases).lower <= 0.025

    assert 0.72 < fmean(caught() for _ in range(400)) < 0.9


@pytest.mark.parametrize("accuracy", [0.5, 0.85, 0.97])
def test_the_corrected_rate_covers_the_truth_under_a_lenient_judge(accuracy):
    chance = random.Random(0)
    people = [chance.random() < 0.6 for _ in range(2000)]
    verdicts = [(person, person if chance.random() < accuracy else chance.random() < 0.9) for person in people]
    passes = sum(judged for _, judged in verdicts)
    estimates = [corrected_rate(chance.sample(verdicts, 60), passes, 2000) for _ in range(500)]
    assert fmean(found.low <= fmean(people) <= found.high for found in estimates) >= 0.93
    assert fmean(found.effective_labels for found in estimates) > 60 * (2 if accuracy > 0.8 else 1)


def test_a_shift_has_the_t_interval():
    changes = [0, 25, 0, -25, 50, 25]
    assert mean_shift(changes, 25)[1:] == pytest.approx(tuple(stats.ttest_1samp(changes, 0).confidence_interval()))
    assert mean_shift([0] * 20, 25) == pytest.approx((0, -4.03, 4.03), abs=0.01)
