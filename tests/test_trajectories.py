"""Checks on an agent's calls and on its final state."""

import json
from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

import gradeline
from repo import generate_and_grade

FIND = {"name": "find", "arguments": {"order": 7}}
REFUND = {"name": "refund", "arguments": {"order": 7, "usd": 12.5}}
SOME_REFUND = {"name": "refund", "arguments": {"order": 7}}


def result(made, **options):
    return gradeline.grade({"text": "Done.", "actions": made}, checks=[{"type": "actions", **options}]).checks[0]


@pytest.mark.parametrize(
    ("options", "made", "fault"),
    [
        ({"value": [SOME_REFUND, "find"]}, [FIND, REFUND, FIND], ""),
        ({"value": [FIND, FIND]}, [FIND, REFUND], "did not call find"),
        ({"value": ["refund", REFUND]}, [REFUND, SOME_REFUND], ""),
        ({"value": [{"name": "find", "arguments": {"order": "7"}}]}, [FIND], "did not call"),
        ({"value": [FIND, REFUND], "match": "in_order"}, [REFUND, FIND, REFUND], ""),
        ({"value": [FIND, REFUND], "match": "in_order"}, [REFUND, FIND], "another order"),
        ({"value": [FIND, REFUND], "match": "exact"}, [FIND, REFUND, REFUND], "also called refund"),
        ({"value": [SOME_REFUND], "match": "exact"}, [REFUND], "did not call"),
        ({"value": [FIND, REFUND], "match": "any_order"}, [REFUND, FIND], ""),
        ({"value": [REFUND], "match": "exact", "only": ["refund"]}, [FIND, REFUND], ""),
        ({"value": [], "match": "exact"}, [FIND], "also called find"),
        ({"value": [REFUND], "skip_results": "^Error"}, [REFUND | {"result": "Error: late"}], "did not call"),
        ({"never": ["refund"]}, [FIND], ""),
        ({"value": [FIND], "never": ["refund"], "only": ["find"]}, [FIND, REFUND], "called refund"),
    ],
)
def test_a_trajectory(options, made, fault):
    found = result(made, **options)
    assert found.status == ("fail" if fault else "pass")
    assert fault in found.reason


calls = st.lists(st.sampled_from([FIND, REFUND, SOME_REFUND]), max_size=4)


@given(calls, calls)
def test_a_subset_is_found_whenever_any_pairing_has_one(expected, made):
    def meets(call, action):
        return call["name"] == action["name"] and call["arguments"].items() <= action["arguments"].items()

    exists = any(all(map(meets, expected, chosen)) for chosen in permutations(made, len(expected)))
    assert (result(made, value=expected).status == "pass") == exists


def test_the_argument_that_differs_is_named_however_long_the_others_are():
    wanted, given = ({"note": "x" * 300, "seat": seat} for seat in ("1A", "2B"))
    check = {"type": "actions", "value": [{"name": "book", "arguments": wanted}]}
    grade = gradeline.grade({"actions": [{"name": "book", "arguments": given}]}, checks=[check])
    assert 'book.seat is "2B", not "1A"' in grade.reasons()[0]


def test_arguments_under_a_misspelt_key_are_refused():
    with pytest.raises(gradeline.GradelineError, match="argumnts"):
        result([FIND], value=[{"name": "find", "argumnts": {"order": 8}}])


def test_expected_calls_come_from_a_var_in_tau_benchs_form(repo):
    repo.params(data={"checks": [{"type": "actions", "value": "{{ calls }}"}]}, generate={"model": "stored"})
    output = {"text": "Done.", "actions": [FIND]}
    expected = {str(n): [{"name": "find", "kwargs": {"order": n}}] for n in (7, 8)}
    repo.cases(*({"id": n, "output": output, "vars": {"calls": calls}} for n, calls in expected.items()))
    assert [grade.status for grade in generate_and_grade()[1]] == ["pass", "fail"]


@pytest.mark.parametrize(
    ("state", "status", "reason"),
    [
        ({"orders": {"7": "refunded", "8": "sent"}, "notes": []}, "pass", ""),
        ({"orders": {"7": "sent"}, "notes": []}, "fail", 'state.orders.7 is "sent", not "refunded"'),
        ({"orders": {"7": "refunded"}, "notes": ["x"]}, "fail", "state.notes is"),
        ({"orders": {}}, "fail", "state.orders.7 is missing"),
        (None, "error", "has no state"),
    ],
)
def test_the_final_state(state, status, reason):
    check = {"type": "state", "value": json.dumps({"orders": {"7": "refunded"}, "notes": []})}
    found = gradeline.grade({"text": "Done."} | ({"state": state} if state else {}), checks=[check]).checks[0]
    assert found.status == status
    assert reason in found.reason
