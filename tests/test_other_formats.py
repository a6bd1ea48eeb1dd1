import pytest

from gradeline.common.errors import GradelineError
from repo import generate_and_grade
from test_case_files import load

TASKS = """
tasks:
  - id: one
    name: A composite
    prompt: Reorder A-1
    tags: [ordering]
    grader: composite
    budget_turns: 4
    expected:
      budget_ms: 900
      checks:
        - {grader: regex_present, pattern: 'PO-\\d+', why: no order number}
        - {grader: llm_judge, rubric: Names the item.}
        - {grader: contains, value: A-1}
"""


def test_a_task_list_loads_as_it_is():
    (case,) = load("tasks.yaml", TASKS)
    assert case.input == "Reorder A-1"
    assert case.name == "A composite"
    assert case.tags == ["ordering"]
    assert case.rubric == ["Names the item."]
    assert {check["type"]: check["value"] for check in case.checks} == {
        "max_ms": 900,
        "regex": r"PO-\d+",
        "contains": "A-1",
        "max_turns": 4,
    }


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.yaml", "- {id: t, prompt: q, grader: set_match}", "case 't': the grader 'set_match' .* `python` check"),
        ("a.yaml", "- {prompt: q, grader: llm_judge}", "needs expected.rubric"),
        ("a.yaml", "- assert: [{type: similar, value: x}]", "'similar' cannot be honoured: it needs embeddings"),
        ("a.yaml", "- assert: [{type: python, value: 'len(output) > 1'}]", "'python' cannot be honoured"),
        ("a.yaml", "- assert: [{type: contains, value: x, transform: y}]", "'transform'"),
        ("a.yaml", "- {threshold: 0.5, assert: [{type: contains, value: x}]}", "'threshold'"),
        ("a.yaml", "- {vars: {a: 'file://a.txt'}, assert: []}", "file://a.txt"),
        ("a.csv", "q,__expected\nhi,similar(0.8):hello", "a.csv:2: .*'similar'"),
        ("a.csv", "q,__expected\nhi,fn:output.length", "'fn'"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(name, content, words):
    with pytest.raises(GradelineError, match=words):
        load(name, content)


@pytest.mark.parametrize(
    ("assertion", "good", "bad"),
    [
        ("{type: contains, value: '{{ city }}'}", "In Oslo", "in oslo"),
        ("{type: not-icontains, value: OSLO}", "Lima", "oslo"),
        ("{type: contains-all, value: 'a, \"b, c\"'}", "a b, c", "a b c"),
        ("{type: equals, value: a}", "a", "a "),
        ("{type: equals, value: {a: 1}}", '{ "a": 1 }', '{"a": 2}'),
        ("{type: regex, value: '^\\d$'}", "1", "1\n"),
        ("{type: starts-with, value: a}", "ab", " ab"),
        ("{type: word-count, value: {min: 2, max: 3}}", "a b", "a"),
        ("{type: levenshtein, value: abc, threshold: 1}", "abd", "add"),
        ("{type: is-json, value: {type: array}}", "[]", "{}"),
    ],
)
def test_an_assertion_keeps_promptfoos_meaning(repo, assertion, good, bad):
    repo.hook("generate", f"def hook(case, prompt):\n    return [{good!r}, {bad!r}][int(case['vars']['n'])]")
    repo.write("data/cases/tests.yaml", f"- vars: {{city: Oslo, n: ['0', '1']}}\n  assert: [{assertion}]")
    assert [grade.status for grade in generate_and_grade()[1]] == ["pass", "fail"]


def test_a_promptfoo_table_fills_the_prompt_and_judges_several_rubrics_in_one_call(repo, server):
    repo.params(generate={"model": "openai:m"}, judge={"model": "openai:j"})
    repo.write("data/prompts/system.md", "Say {{text}} in {{ Language }}")
    header = "Language,text,__expected1,__expected2,__expected3"
    repo.write("data/cases/tests.csv", f"{header}\nFrench,hi,echo Say hi in French,llm-rubric: Is kind,grade:Is short")
    (grade,) = generate_and_grade()[1]
    assert server.asked[0].body["messages"] == [{"role": "user", "content": "Say hi in French"}]
    assert grade.status == "pass"
    assert list(grade.criteria) == ["rubric_1", "rubric_2"]
    assert len(server.asked) == 2
