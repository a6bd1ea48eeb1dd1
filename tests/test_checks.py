import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import gradeline
from gradeline.scoring.checks import OWN_CHECKS

ORDER = {"name": "order", "arguments": {"sku": "A-1", "quantity": 5}}
AGENT = {"text": "done", "actions": ["look_up", ORDER, ORDER], "turns": 3, "tokens_in": 70, "tokens_out": 30}
SCHEMA = {"type": "object", "required": ["n"], "properties": {"n": {"type": "integer"}, "s": {"pattern": "^a"}}}
YES, NO = {"type": "contains", "value": "a"}, {"type": "contains", "value": "z"}
RAISES = {"type": "max_turns", "value": 1}

# Type, options, an output that passes, and one that fails.
EXAMPLES = [
    ("contains", {"value": "14 Days"}, "within 14 days", "within 4 days"),
    ("contains", {"value": "Oslo", "ignore_case": False}, "Oslo", "oslo"),
    ("contains", {"value": "café"}, "CAFE\u0301", "cafe"),
    ("not_contains", {"value": "refund"}, "no", "a REFUND"),
    ("equals", {"value": 0}, 0, "00"),
    ("equals", {"value": "Yes"}, " Yes\n", "yes"),
    ("one_of", {"value": ["a", "b"]}, "b", "ab"),
    ("starts_with", {"value": "Dear"}, "Dear all", "Oh Dear"),
    ("regex", {"value": r"\d{3}"}, "a 123", "12"),
    ("contains_all", {"value": "a, 1,000"}, "1,000 a", "a 1 000"),
    ("contains_any", {"value": ["a", "b", "c"], "min": 2}, "a c", "a"),
    ("max_words", {"value": 2}, "a  b\n", "a b c"),
    ("min_words", {"value": 2}, "a b", "a"),
    ("number", {"value": 1234.5}, "From 7 to $1,234.50.", "1234.5 or 7"),
    ("number", {"value": -5}, "it is -5", "pages 3-5"),
    ("number", {"value": 0.3, "tolerance": 0.1}, "0.4", "0.41"),
    ("number", {"value": 200, "tolerance": "5%"}, "190", "no number"),
    ("set", {"value": ["A-1", "B-2"]}, "Low:\n- b-2 (4 left)\n- A-1", "A-10, B-2"),
    ("set", {"value": ["a", "b"], "precision": 0.6}, '["a", "b", "c"]', "a, b, c, d"),
    ("set", {"value": ["K1", "K2"], "pattern": r"K\d", "recall": 0.5}, "just K1 here", "K1 and K3"),
    ("ranked", {"value": "b", "top": 2}, "1. a\n2. b\n3. c", "1. a\n2. c\n3. b"),
    ("json", {}, '{"a": 1}', "NaN"),
    ("retrieved", {"value": "a"}, {"text": "", "context": [{"id": "a", "text": "x"}]}, {"text": "", "context": []}),
    ("actions", {"value": "find"}, {"text": "", "actions": [{"name": "find"}]}, {"text": "found", "actions": []}),
    ("state", {"value": {"n": 1}}, {"text": "", "state": {"n": 1, "m": 2}}, {"text": "", "state": {"n": 2}}),
    ("json_schema", {"value": SCHEMA}, '{"n": 1, "s": "ab"}', '{"n": 1, "s": "b"}'),
    ("json_path", {"path": "$.a[0].b", "value": 1}, '{"a": [{"b": 1}]}', '{"a": [{"b": true}]}'),
    ("json_path", {"path": "a.0"}, '{"a": [null]}', '{"a": []}'),
    ("json_path", {"path": "a", "value": None}, '{"a": null}', '{"a": 0}'),
    ("overlap", {"value": "the red fox", "min": 0.8}, "Red fox", "fox"),
    ("overlap", {"value": "kitten", "method": "edit", "min": 0.8}, "mitten", "sitting"),
    ("action", {"value": "order", "arguments": {"sku": "A-1"}, "count": 2}, AGENT, AGENT | {"actions": [ORDER]}),
    ("action", {"value": ["look_up", "order"]}, AGENT, AGENT | {"actions": [ORDER, "look_up"]}),
    ("max_turns", {"value": 3}, AGENT, AGENT | {"turns": 4}),
    ("max_tokens", {"value": 30}, AGENT, AGENT | {"tokens_out": 31}),
    ("max_tokens", {"value": 100, "count": "total"}, AGENT, AGENT | {"tokens_in": 71}),
    ("all", {"value": [YES, {"type": "max_words", "value": 1}]}, "a", "a a"),
    ("any", {"checks": [NO, YES]}, "a", "b"),
]


def result(check, output):
    return gradeline.grade(output, checks=[check]).checks[0]


@pytest.mark.parametrize(("kind", "options", "good", "bad"), EXAMPLES)
def test_a_check_passes_fails_with_a_reason_and_can_be_negated(kind, options, good, bad):
    check = {"type": kind, **options}
    found = [result(check | {"not": negated}, output) for negated in (False, True) for output in (good, bad)]
    assert [each.status for each in found] == ["pass", "fail", "fail", "pass"]
    assert found[1].reason
    assert found[2].reason


def test_every_check_has_an_example_here_or_needs_a_real_call():
    assert OWN_CHECKS.keys() - {kind for kind, *_ in EXAMPLES} == {"python", "max_ms", "max_usd", "similar"}


@pytest.mark.parametrize("negated", [False, True])
@pytest.mark.parametrize(
    ("check", "output"),
    [
        ({"type": "regex", "value": r"(a|aa)+$"}, "a" * 60 + "b"),
        ({"type": "json_schema", "value": {"$ref": "http://127.0.0.1:9/schema"}}, "1"),
        ({"type": "json"}, "[" * 100_000),
        ({"type": "max_usd", "value": 1}, "no price"),
        ({"type": "all", "value": [YES, RAISES]}, "a"),
        ({"type": "any", "value": [NO, RAISES]}, "a"),
    ],
    ids=lambda value: value["type"] if isinstance(value, dict) else "",
)
def test_what_cannot_be_decided_is_an_error_even_when_negated(check, output, negated):
    assert gradeline.grade(output, checks=[check | {"not": negated}]).status == "error"


@pytest.mark.parametrize(
    ("body", "status", "reason"),
    [
        ("return output['text'] == word + case['id']", "fail", "returned True"),
        ("return False, 'too long'", "pass", ""),
        ("raise KeyError('gone')", "error", "KeyError: 'gone' (mine.py:2)"),
        ("return 'yes'", "error", "must return a bool"),
        ("import os; os._exit(3)", "error", "crashed"),
    ],
)
def test_a_negated_python_check(tmp_path, monkeypatch, body, status, reason):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(f"def check(case, output, word):\n    {body}\n")
    found = result({"type": "python", "value": "mine.py:check", "options": {"word": "the "}, "not": True}, "the output")
    assert found.status == status
    assert reason in found.reason


@pytest.mark.parametrize(
    ("check", "words"),
    [
        ({"type": "contians", "value": "a"}, "did you mean 'contains'"),
        ({"type": "contains", "valeu": "a"}, "unknown option 'valeu'"),
        ({"type": "contains", "value": "a", "in": "sources"}, "in 'sources': needs 'context' or"),
        ({"type": "max_turns", "value": 1, "in": "context"}, "unknown option 'in'"),
        ({"type": "contains"}, "needs `value`"),
        ({"type": "contains", "value": ""}, "tests nothing"),
        ({"type": "regex", "value": "(a"}, r"bad regex '\(a'"),
        ({"type": "max_words", "value": "many"}, "'many'"),
        ({"type": "number", "value": "1.5.2"}, "'1.5.2' is not a number"),
        ({"type": "json_schema", "value": {"type": "thing"}}, "bad schema"),
        ({"type": "json_path", "path": "$["}, "bad path"),
        ({"type": "any", "value": [{"type": "nope"}]}, "unknown check 'nope'"),
        ({"type": "python", "value": "gone.py:f"}, "gone.py"),
    ],
)
def test_a_bad_check_is_refused_with_the_offending_word(check, words):
    with pytest.raises(gradeline.GradelineError, match=words):
        result(check, "")


@given(st.text(), st.sampled_from(EXAMPLES))
def test_any_text_gets_a_result_and_negation_inverts_it(text, example):
    check = {"type": example[0], **example[1]}
    found = [result(check | {"not": negated}, text) for negated in (False, True)]
    statuses = {each.status for each in found}
    if example[0] in ("json_path", "json_schema") and found[0].reason.startswith("is not JSON"):
        assert statuses == {"fail"}
    elif example[0] in ("action", "actions"):  # a bare text shows no call, and cannot show that none was made
        assert [each.status for each in found] == ["fail", "error"]
    else:
        assert statuses in ({"pass", "fail"}, {"error"})


@given(st.decimals(-(10**9), 10**9, places=2))
def test_a_number_is_found_however_it_is_grouped(value):
    assert result({"type": "number", "value": str(value)}, f"Step 1 gives {value:,}.").status == "pass"


def test_a_schema_may_be_a_file(tmp_path):
    (tmp_path / "s.json").write_text(json.dumps(SCHEMA))
    assert "'n' is a required" in result({"type": "json_schema", "value": str(tmp_path / "s.json")}, "{}").reason
