import csv
import datetime
import io
import json
import tempfile
from pathlib import Path

import openpyxl
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from gradeline.common import files
from gradeline.common.errors import Faults, GradelineError
from gradeline.loaders.cases import load_cases
from gradeline.project.params import Data

CLEAN = 'id,input,tags,contains\na,café,x,007\nb,"two,\nlines","x, y",NA\n'


def load(name, content):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, name).write_bytes(content if isinstance(content, bytes) else content.encode())
        faults = Faults()
        cases = [case for _, case in load_cases(Path(folder), Data(cases="."), faults).cases]
        faults.raise_any()
        return cases


def workbook(rows, formats=()):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    for cell, form in formats:
        book.active[cell].number_format = form
    book.save(content)
    return content.getvalue()


def table(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


ROWS = list(csv.reader(io.StringIO(CLEAN)))
SAVED = {
    "mark and CRLF.csv": b"\xef\xbb\xbf" + CLEAN.replace("\n", "\r\n").encode(),
    "semicolons.csv": table(ROWS, delimiter=";"),
    "sep line.csv": "sep=;\n" + table(ROWS, delimiter=";"),
    "tabs.tsv": table(ROWS, delimiter="\t"),
    "title.csv": "Support cases, May\nInput\n,,,\n" + CLEAN,
    "blank rows.csv": CLEAN.replace("\nb,", "\n\n,,,\nb,") + "\n",
    "header case.csv": CLEAN.replace("id,input,tags,contains", "ID , Input,Tags ,CONTAINS"),
    "empty columns.csv": table([["", *row, ""] for row in ROWS]),
    "pandas index.csv": table([[n - 1 if n else "", *row] for n, row in enumerate(ROWS)]),
    "sheet.xlsx": workbook([["My cases"], [], *ROWS]),
    "list.yaml": "- {id: a, input: café, tags: x, checks: [{type: contains, value: 007}]}\n"
    '- {id: b, input: "two,\\nlines", tags: [x, y], checks: [{type: contains, value: NA}]}',
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_people_save_it_gives_the_clean_result(name):
    clean = load("clean.csv", CLEAN)
    assert [(case.id, case.input, case.checks[0]["value"]) for case in clean] == [
        ("a", "café", "007"),
        ("b", "two,\nlines", "NA"),
    ]
    assert load(name, SAVED[name]) == clean


def test_values_stay_as_typed():
    text = "{id: 007, input: 1:30, expected: no, vars: {price: 1.50, n: 3, day: 2026-01-01}, checks: "
    (case,) = load("a.yaml", text + "[{type: equals, value: True}, {type: overlap, value: 1.10, min: 1e-3}]}")
    assert case.id == "007"
    assert case.input == "1:30"
    assert case.expected == "no"
    assert case.vars == {"day": "2026-01-01", "n": 3, "price": "1.50"}
    assert case.checks == [{"type": "equals", "value": "True"}, {"type": "overlap", "value": "1.10", "min": 0.001}]


def test_a_json_number_stays_a_number_in_vars_and_keeps_its_digits_as_text():
    (case,) = load("a.jsonl", '{"input": 1.50, "vars": {"price": 1.50}}')
    assert case.input == "1.50"
    assert case.vars == {"price": 1.5}


def test_a_sheet_gives_what_its_cells_show():
    row = [7, "q", datetime.time(1, 30), 0.25, datetime.date(2026, 1, 2), 2.0]
    formats = [("A2", "000"), ("C2", "h:mm"), ("D2", "0%")]
    (case,) = load("a.xlsx", workbook([["id", "input", "at", "share", "day", "n"], row], formats))
    assert case.id == "007"
    assert case.vars == {"at": "1:30", "share": "25%", "day": "2026-01-02", "n": "2"}


def test_other_columns_are_vars_and_a_check_column_may_repeat():
    (case,) = load("a.csv", "input,City,vars.tag,contains,contains,Max Words,json\nq,Oslo,t,a,b,5,yes")
    assert case.vars == {"city": "Oslo", "tag": "t"}
    assert [check["type"] for check in case.checks] == ["contains", "contains", "max_words", "json"]


def test_text_files_are_stored_outputs(tmp_path):
    (tmp_path / "term").mkdir()
    for name, text in {"a.txt": "", "term/b.md": "# Essay\r\n", "README.md": "notes", ".hidden": ""}.items():
        (tmp_path / name).write_bytes(text.encode())
    assert {
        case.id: case.trials[0].output.text for _, case in load_cases(tmp_path, Data(cases="."), Faults()).cases
    } == {"a": "", "term/b": "# Essay\n"}


BOMB = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12)
)
REFUSED = [
    ("a.csv", "id,input,contians\n", "a.csv:1: unknown column 'contians': did you mean 'contains'"),
    ("a.csv", "id,input\na,one, two\n", "a.csv:2: the cell ' two' is under no header"),
    ("a.csv", 'id,input\na,ok\nb,"open\nc,q\n', "a.csv:3: a quote is not closed"),
    ("a.csv", "id,input,max_words\na,q,5\nTotal,,5", "a.csv:3: the row 'Total' has no input"),
    ("a.csv", "asked,kind\nq,number\nr,7", "a.csv:1: found no header"),
    ("a.csv", "input,max_words\nq,1.200", "'1.200': needs a whole number"),
    ("a.csv", "id,input,Input\n", "'Input' is given twice"),
    ("a.csv", "question,answer\nq,a\n", "a.csv:1: these rows name things as another tool does"),
    ("a.csv", "id,input\na,café".encode("cp1252"), "a.csv:2: not UTF-8"),
    ("a.xlsx", b"not a workbook", "not a readable xlsx"),
    ("a.xlsx", workbook([["input"], ["=A1"]]), "a.xlsx:2: a formula has no saved value"),
    ("a.jsonl", '{"id": "a", "id": "b"}', "a.jsonl:1: the key 'id' is given twice"),
    ("a.jsonl", '\n{"id": "a"', "a.jsonl:2: not valid JSON"),
    ("a.jsonl", '{"input": "\\ud83d"}', "half of a character"),
    ("a.jsonl", "[" * 100_000, "nested deeper than the limit"),
    ("a.jsonl", '{"vars": ' + '{"a": ' * 60 + "1" + "}" * 61, "nested deeper than the limit"),
    ("a.json", '{"cases": [\n{"id": "a"},\n\n{"id": "b", "inptu": 1}]}', "a.json:4: case 'b': unknown key 'inptu'"),
    ("a.yaml", "- id: a\n- id: a\n", "a.yaml:2: case 'a': duplicate id, first at .*a.yaml:1"),
    ("a.yaml", "- input: Where is order #12?\n", "a.yaml:1: YAML would drop the text"),
    ("a.yaml", "[" * 60 + "]" * 60, "nested deeper than the limit"),
    ("a.yaml", "[" * 100_000, "nest"),
    ("a.yaml", BOMB, "aliases expand this file past the limit"),
    ("a.docx", "", "not a format for cases"),
]


@pytest.mark.parametrize(("name", "content", "words"), REFUSED, ids=[words for *_, words in REFUSED])
def test_bad_input_is_refused_with_its_place_and_cause(name, content, words):
    with pytest.raises(GradelineError, match=words):
        load(name, content)


def test_a_file_past_the_size_limit_is_refused(monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 10)
    with pytest.raises(GradelineError, match="more than the limit"):
        load("a.csv", CLEAN)


TEXT = st.text(st.characters(exclude_categories=("Cs", "Cc"), include_characters='\n\t,;"'), min_size=1, max_size=30)
INPUTS = st.lists(TEXT.filter(str.strip), min_size=1, max_size=5, unique=True)


@given(INPUTS)
def test_every_format_gives_the_same_cases(inputs):
    cases = [{"id": f"c{n}", "input": text} for n, text in enumerate(inputs)]
    rows = [["id", "input"], *(case.values() for case in cases)]
    written = {
        "a.jsonl": "\n".join(json.dumps(case, ensure_ascii=False) for case in cases),
        "a.json": json.dumps(cases, indent=1),
        "a.yaml": yaml.safe_dump(cases, default_style='"'),
        "a.csv": table(rows),
        "b.csv": table(rows, delimiter=";"),
        "a.tsv": table(rows, delimiter="\t"),
    }
    for name, content in written.items():
        assert [case.input for case in load(name, content)] == inputs, name


@given(INPUTS, st.randoms(use_true_random=False))
def test_a_derived_id_follows_the_input_not_the_position_or_the_checks(inputs, chance):
    def ids(texts, word):
        lines = (json.dumps({"input": text, "checks": [{"type": "contains", "value": word}]}) for text in texts)
        return {case.input: case.id for case in load("a.jsonl", "\n".join(lines))}

    assert ids(inputs, "a") == ids(chance.sample(inputs, len(inputs)), "b")


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.sampled_from(["", "a", "contains", "all", "composite", "regex"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.deferred(lambda: KEYS), inner, max_size=4),
    max_leaves=12,
)
KEYS = st.sampled_from(
    ["id", "input", "checks", "type", "value", "vars", "assert", "grader", "expected", "rubric", "tags", "tests"]
)


@given(st.lists(st.dictionaries(KEYS, VALUES, max_size=4), min_size=10, max_size=20))
def test_any_structure_is_read_or_refused_with_its_line(cases):
    try:
        assert len(load("a.jsonl", "\n".join(map(json.dumps, cases)))) >= len(cases)
    except GradelineError as error:
        assert all("a.jsonl:" in line for line in str(error).splitlines())
