"""Other tools' data sets, files that cases name, and messages wherever people keep them."""

import io
import json

import openpyxl
import pandas
import pytest
import yaml

from gradeline.common.errors import GradelineError
from repo import NOT_BAD, case, generate_and_grade, inputs
from test_case_files import load

QUESTION, TRUTH, SAID = "Which capital?", "Ouagadougou", "It is Lima."
USER = {"role": "user", "content": QUESTION}
ROWS = {
    "openai evals": {"input": [{"role": "system", "content": "Be brief."}, USER], "ideal": TRUTH},
    "openai evals, several": {"input": [USER], "ideal": [TRUTH, "Ouaga"]},
    "openai items": {"item": {"question": QUESTION, "correct_answer": TRUTH}},
    "inspect": {"id": 1, "input": QUESTION, "target": TRUTH, "metadata": {"level": 1}},
    "ragas": {"user_input": QUESTION, "retrieved_contexts": ["A", "B"], "response": SAID, "reference": TRUTH},
    "older ragas": {"question": QUESTION, "contexts": ["A", "B"], "answer": SAID, "ground_truth": TRUTH},
    "deepeval": {
        "input": QUESTION,
        "actual_output": SAID,
        "expected_output": TRUTH,
        "retrieval_context": ["A", "B"],
        "context": None,
    },
    "pydantic-evals": {"name": "one", "inputs": QUESTION, "expected_output": TRUTH, "evaluators": ["EqualsExpected"]},
    "pydantic-evals, an object": {"inputs": {"question": QUESTION, "level": "1"}, "expected_output": TRUTH},
    "langsmith": {"inputs": {"question": QUESTION}, "outputs": {"answer": TRUTH}, "metadata": {}},
    "langsmith, flattened": {"input_question": QUESTION, "output_answer": TRUTH},
    "question and answer": {"question": QUESTION, "answer": TRUTH},
    "chat log": {"messages": [USER, {"role": "assistant", "content": TRUTH}]},
    "sharegpt": {"conversations": [{"from": "human", "value": QUESTION}, {"from": "gpt", "value": TRUTH}]},
}


def save(repo, rows, form):
    path = repo.path / f"data/cases/theirs.{form}"
    if form == "csv":
        pandas.DataFrame(rows).to_csv(path, index=False)
    elif form == "parquet":
        pandas.DataFrame(rows).replace({"metadata": {}}).map(lambda value: value or None).to_parquet(path)
    elif form == "jsonl":
        path.write_text("\n".join(map(json.dumps, rows)))
    else:
        path.write_text(yaml.safe_dump({"cases": rows}) if form == "yaml" else json.dumps(rows))


def follow_the_message(repo):
    with pytest.raises(GradelineError) as raised:
        inputs()
    first_line, _, lines = str(raised.value).partition("\n")
    assert "add to params.yaml" in first_line
    repo.params(**yaml.safe_load(lines))


@pytest.mark.parametrize("form", ["jsonl", "json", "yaml", "csv", "parquet"])
@pytest.mark.parametrize("tool", ROWS)
def test_one_message_gives_the_lines_that_make_a_data_set_load(repo, server, tool, form):
    second = json.loads(json.dumps(ROWS[tool]).replace("capital", "city").replace('"id": 1', '"id": 2'))
    save(repo, [ROWS[tool], second], form)
    repo.params(generate={"model": "openai:m"})
    follow_the_message(repo)
    first, _ = inputs().suite.cases.values()
    assert QUESTION in first.input_text
    assert TRUTH in first.expected
    assert [grade.status for grade in generate_and_grade()[1]] == ["fail", "fail"]
    sent = json.dumps([asked.body for asked in server.asked])
    assert TRUTH not in sent
    assert SAID not in sent


@pytest.mark.parametrize("form", ["jsonl", "csv"])
@pytest.mark.parametrize("tool", ["ragas", "older ragas", "deepeval", "chat log"])
def test_with_stored_outputs_the_lines_keep_the_output_and_its_context(repo, tool, form):
    save(repo, [ROWS[tool]], form)
    repo.params(generate={"model": "stored"}, data={"checks": [NOT_BAD]})
    follow_the_message(repo)
    (output,), _ = generate_and_grade()
    assert output.text == (TRUTH if tool == "chat log" else SAID)
    assert output.context == (None if tool == "chat log" else ["A", "B"])


def test_a_column_that_the_prompt_names_is_a_var(repo):
    repo.write("data/prompts/system.md", "Translate into {{ target }}.")
    repo.write("data/cases/a.csv", "input,target,contains,vars.reference\nHello,French,Bonjour,ISO 639")
    (loaded,) = inputs().suite.cases.values()
    assert loaded.vars == {"target": "French", "reference": "ISO 639"}


def test_a_var_that_only_the_checks_name_is_no_part_of_the_input(repo):
    repo.params(data={"checks": [{"type": "contains", "value": "{{ answer }}"}]})
    repo.write("data/cases/a.csv", f"question,answer\n{QUESTION},{TRUTH}")
    repo.hook("generate", "def hook(case, prompt):\n    return case['input']")
    (output,), (grade,) = generate_and_grade()
    assert output.text == QUESTION
    assert grade.status == "fail"


def test_an_input_may_be_an_object(repo):
    repo.write("data/prompts/system.md", "In {{ input.city }}")
    repo.hook("generate", "def hook(case, prompt):\n    return f\"{prompt} for {case['input']['days'] + 1}\"")
    repo.cases(case("a", {"city": "Oslo", "days": 2}))
    repo.repro()
    assert repo.rows("outputs")[0]["text"] == "In Oslo for 3"
    assert "Oslo" in repo.run("gradeline", "try", "a")


def test_input_vars_and_expected_may_come_from_files(repo, server):
    repo.write("data/cases/long/question.md", "Why?\n")
    repo.write("shared/vars.yaml", "notes: file://shared/notes.txt")
    repo.write("shared/notes.txt", "Because.")
    files = {"vars": "file://shared/vars.yaml", "expected": "file://../../shared/notes.txt"}
    repo.cases(case("a", "file://long/question.md", **files))
    repo.repro()
    (row,) = repo.rows("cases")
    assert [row["input"], row["vars"], row["expected"]] == ["Why?", {"notes": "Because."}, "Because."]
    repo.write("shared/notes.txt", "Who knows.")
    assert "shared/notes.txt changed" in repo.run("gradeline", "verify", ok=False)


@pytest.mark.parametrize(
    ("name", "words"), [("../outside.txt", "outside the repository"), (".env", "secrets"), (".git/config", "secrets")]
)
def test_a_case_cannot_name_a_file_that_may_be_private(repo, name, words):
    repo.write("../outside.txt", "Private")
    repo.write(".env", "A_KEY=private")
    repo.cases(case("a", f"file://{name}"))
    with pytest.raises(GradelineError, match=words):
        inputs()


def test_a_logs_text_is_never_a_reference(repo):
    repo.params(data={"fields": {"input": "said"}, "checks": [NOT_BAD]})
    repo.cases({"said": "file://params.yaml"})
    assert [each.input for each in inputs().suite.cases.values()] == ["file://params.yaml"]


def test_a_damaged_parquet_file_is_named():
    with pytest.raises(GradelineError, match=r"a\.parquet: not a readable Parquet file"):
        load("a.parquet", b"PAR1 and no more")


TURNS = [USER, {"role": "assistant", "content": 'Of "which" land?'}, {"role": "user", "content": "Norway"}]
ASKED = [{"role": "system", "content": "Be brief."}, *TURNS]
TEMPLATE = [*ASKED[:2], {"role": "assistant", "content": "{{ back }}"}, TURNS[2]]
BACK = {"vars": {"back": TURNS[1]["content"]}}


@pytest.mark.parametrize(
    ("file", "prompt", "written"),
    [
        ("p.json", json.dumps(TEMPLATE, indent=1), BACK),
        ("p.yaml", yaml.safe_dump(TEMPLATE), BACK),
        ("p.md", json.dumps(ASKED[:3]), {"input": "Norway"}),
        ("p.json", json.dumps([*ASKED[:3], {"role": "user", "content": "{{ input }}"}]), {"input": "Norway"}),
        ("p.md", "Be brief.", {"vars": {"messages": TURNS}}),
        ("p.md", "Be {{ how }}.", {"vars": {"messages": json.dumps(TURNS), "how": "brief"}}),
        ("p.md", "{{ history }}\n", {"vars": {"history": ASKED}}),
    ],
)
def test_a_list_of_messages_is_sent_as_messages(repo, server, file, prompt, written):
    repo.write(file, prompt)
    repo.params(generate={"model": "openai:m", "prompt": file})
    repo.cases(written | {"checks": [NOT_BAD]})
    generate_and_grade()
    assert server.asked[0].body["messages"] == ASKED


@pytest.mark.parametrize("column", ["input", "messages"])
def test_a_cell_with_a_list_of_messages_is_read_as_messages(column):
    cell = json.dumps(TURNS, indent=1, sort_keys=True)
    (loaded,) = load("a.csv", pandas.DataFrame([{column: cell, "contains": "Oslo"}]).to_csv(index=False))
    assert loaded.input == TURNS


def test_a_merged_cell_belongs_to_all_of_its_rows():
    book = openpyxl.Workbook()
    for row in (["Our cases"], ["input", "not_contains"], ["a", "refund"], ["b"], ["c", "sorry"]):
        book.active.append(row)
    book.active.merge_cells("A1:B1")
    book.active.merge_cells("B3:B4")
    book.save(saved := io.BytesIO())
    assert [each.checks[0]["value"] for each in load("a.xlsx", saved.getvalue())] == ["refund", "refund", "sorry"]
