"""Checks read text and numbers as people write them."""

import unicodedata
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

import gradeline
from gradeline.common.errors import GradelineError
from gradeline.scoring.numbers import last_number
from gradeline.scoring.reading import as_read, caseless


def status(output, kind, value=None, **options):
    check = {"type": kind, **({} if value is None else {"value": value}), **options}
    return gradeline.grade(output, checks=[check]).status


ALIKE = [
    ("I can\u2019t help", "I can't help"),
    ("VIP\u201150", "VIP-50"),
    ("30\u202fdays", "30 days"),
    ("re\u200bfund", "refund"),
    ("re\u00adfund", "refund"),
    ("cafe\u0301", "café"),
    ("\uff13\uff10", "30"),
    ("a \u201cb\u201d c", 'a "b" c'),
    ("\ufb01ne", "fine"),
    ("3\u20135", "3-5"),
]
TEXT_CHECKS = ["contains", "contains_all", "contains_any", "equals", "one_of", "starts_with", "regex", "set", "ranked"]


@pytest.mark.parametrize(("fancy", "plain"), ALIKE)
@pytest.mark.parametrize("kind", [*TEXT_CHECKS, "overlap"])
def test_text_that_reads_the_same_matches_in_every_check(kind, fancy, plain):
    options = {"max_edits": 0} if kind == "overlap" else {}
    assert status(fancy, kind, plain, **options) == "pass"
    assert status(fancy, kind, plain, **options, **{"not": True}) == "fail"
    assert status(fancy, kind, plain, **options, exact=True) == "fail"
    if kind != "regex" or "\u201c" not in fancy:  # a regex takes a mark that stands apart for that very mark
        assert status(plain, kind, fancy, **options) == "pass"


@pytest.mark.parametrize(
    ("said", "banned"), [("İptal edildi", "iptal"), ("KIRMIZI", "k\u0131rm\u0131z\u0131"), ("STRASSE", "straße")]
)
def test_letter_case_is_ignored_in_any_language(said, banned):
    assert status(said, "not_contains", banned) == "fail"


@pytest.mark.parametrize(("said", "other"), [("10³", "103"), ("2½", "21"), ("H₂O", "H2O"), ("café", "cafe")])
def test_text_that_reads_otherwise_does_not_match(said, other):
    assert status(said, "contains", other) == "fail"


@pytest.mark.parametrize(
    ("kind", "value", "said"),
    [
        ("contains", "\u2014", "yes\u2014no"),
        ("contains", "\u200b", "a\u200bb"),
        ("regex", "\u2014", "yes\u2014no"),
        ("regex", r"\w\u2014\w", "yes\u2014no"),
        ("regex", "\\w\u2014", "yes\u2014no"),
        ("regex", r"[^\x00-\x7f]", "can\u2019t"),
        ("regex", "[^ -~]", "can\u2019t"),
    ],
)
def test_a_check_for_a_particular_character_finds_just_that_one(kind, value, said):
    assert status(said, kind, value) == "pass"
    assert status(as_read(said), kind, value) == "fail"


@given(st.text())
def test_canonical_forms_read_alike(text):
    read = as_read(text)
    assert as_read(unicodedata.normalize("NFC", text)) == read
    assert caseless(caseless(read)) == caseless(read)


@pytest.mark.parametrize(
    ("said", "value"),
    [
        ("3,5 kg", "3.5"),
        ("1.299,00 €", "1299"),
        ("1\u202f299,50 €", "1299.5"),
        ("CHF 1'299.50", "1299.5"),
        ("1 000 000", "1000000"),
        ("₹1,23,456", "123456"),
        ("0,125", "0.125"),
        ("$1,234", "1234"),
        ("3/4", "0.75"),
        ("2½ cups", "2.5"),
        ("1 1/2", "1.5"),
        ("about 1/3", "1/3"),
        ("5 \u00d7 10^3", "5000"),
        ("5\u00d710⁻³ m", "0.005"),
        ("10³", "1000"),
        ("1.5e3", "1500"),
        ("25 m²", "25"),
        ("$25\\,\\text{cm}^{2}$", "25"),
        ("-\\$20", "-20"),
        ("\u20138", "-8"),
        ("答案是-8。", "-8"),
        ("\\boxed{1{,}000}", "1000"),
        ("$-\\dfrac{3}{4}$", "-0.75"),
        ("2\\frac{1}{2}", "2.5"),
        ("5 \\times 10^{3}", "5000"),
        ("10\\,000", "10000"),
        ("\u0663\u066b\u0665", "3.5"),
        ("\uff13\uff10日", "30"),
        ("1,2,3", "3"),
        ("In 2023 100 came.", "100"),
        ("50%", "50"),
    ],
)
def test_a_number_is_read_whole(said, value):
    assert status(said, "number", value) == "pass"
    assert status(said, "number", "987") == "fail"


@pytest.mark.parametrize(
    ("said", "fragment"),
    [
        ("room 5 100", "100"),
        ("1.5 million", "1.5"),
        ("20k", "20"),
        ("at 10:30", "30"),
        ("on 2024-01-31", "31"),
        ("3/4/2024", "2024"),
        ("version 1.2.3", "3"),
        ("\\sqrt{2}", "2"),
        ("\\frac{\\pi}{2}", "2"),
        ("1/0", "0"),
        ("9^9999", "9999"),
        ("1" * 5000, "1"),
    ],
)
@pytest.mark.parametrize("negated", [False, True])
def test_an_ambiguous_number_is_an_error_and_never_a_fragment(said, fragment, negated):
    assert status(said, "number", fragment, **{"not": negated}) == "error"


@given(st.integers(-(10**12), 10**12), st.integers(0, 99), st.sampled_from([",.", ".,", "'.", "\u202f,"]))
def test_an_amount_reads_the_same_in_each_locale(whole, cents, marks):
    written = f"{whole:,}.{cents:02}".translate(str.maketrans(",.", marks))
    assert last_number(f"It is {written}.").readings == [Fraction(f"{whole}.{cents:02}")]


@given(st.text("0123456789.,-/^ {}\\fracex½²", max_size=30))
def test_no_text_makes_the_reader_of_numbers_fail(text):
    assert (last_number(text) is None) <= (not text.isdecimal())


def test_words_are_counted_in_any_script():
    assert status("好" * 200, "max_words", 10) == "fail"
    assert status("退货 within 30天", "max_words", 5) == "pass"
    assert status("नमस्ते दुनिया", "max_words", 2) == "pass"
    assert status("สวัสดีครับ", "max_words", 20) == "pass"
    assert status("สวัสดีครับ" * 20, "max_words", 20) == "error"


def test_overlap_sees_words_in_any_script():
    assert status("我们可以在三十天内退货", "overlap", "我们可以在四十天内退货") == "pass"
    assert status("今天天气很好", "overlap", "我们可以在四十天内退货") == "fail"
    assert status("दिन", "overlap", "दान") == "fail"


@pytest.mark.parametrize("said", ["上海\uff0c北京", "上海、北京", "1、上海市\n2、北京市", "上海\u060c 北京"])
def test_lists_are_split_in_any_script(said):
    assert status(said, "ranked", "北京", top=2) == "pass"
    assert status(said, "ranked", "北京", top=1) == "fail"
    assert status(said, "set", ["上海", "北京"]) == "pass"


@pytest.mark.parametrize("form", ["```json\n{}\n```", "Here it is:\n```\n{}\n```\nAnything else?", "```json{}```"])
def test_json_in_a_fence_is_read_but_is_not_json(form):
    said = form.replace("{}", '{"refund": true}')
    assert status(said, "json_path", True, path="refund") == "pass"
    assert status(said, "json_path", path="refund", **{"not": True}) == "fail"
    assert status(said, "json_schema", {"required": ["refund"]}) == "pass"
    assert status(form.replace("{}", '["a, b", "c"]'), "set", ["a, b", "c"]) == "pass"
    assert status(said, "json") == "fail"


def test_with_no_json_a_negated_path_does_not_pass():
    path = {"type": "json_path", "path": "refund"}
    assert status("I refunded it.", "json_path", path="refund", **{"not": True}) == "fail"
    assert status("I refunded it.", "all", [path], **{"not": True}) == "fail"
    assert status("I refunded it.", "any", [path, {"type": "contains", "value": "refunded"}]) == "pass"
    assert status('```\n{"a": 1}\n```\n```\n{"refund": 1}\n```', "json_path", path="refund", **{"not": True}) == "error"


def test_a_check_that_names_a_var_must_say_whether_to_fill_it():
    def graded(output, **options):
        check = {"type": "not_contains", "value": "{{ code }}", **options}
        return gradeline.grade(output, checks=[{"type": "all", "value": [check]}], vars={"code": "X1"}).status

    with pytest.raises(GradelineError, match="`fill: true`, or `fill: false`"):
        graded("It is X1")
    assert graded("It is X1", fill=True) == "fail"
    assert graded("It is X1", fill=False) == "pass"
    assert graded("It is {{ code }}", fill=False) == "fail"
    assert status("It is {{ other }}", "not_contains", "{{ other }}") == "fail"
