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
    ("task", "words"),
    [
        ("{id: t, prompt: q, grader: set_match}", "case 't': the grader 'set_match' .* data.graders"),
        ("{prompt: q, grader: llm_judge}", "needs expected.rubric"),
        ("{prompt: q, grader: wall_budget}", "needs expected.budget_ms"),
    ],
)
def test_a_faulty_task_is_named(task, words):
    with pytest.raises(GradelineError, match=words):
        load("a.yaml", f"- {task}")


def test_a_lists_own_graders_get_its_expected_keys_also_in_a_composite(repo):
    repo.hook("generate", "def hook(case, prompt):\n    return 'Ordered 007'")
    repo.write(
        "src/graders.py", "def mentions(case, output, sku, top=1):\n    return sku in output['text'] and top == 3"
    )
    repo.params(data={"graders": {"ranked_mention": "src/graders.py:mentions"}})
    repo.write(
        "data/cases/tasks.yaml",
        """
tasks:
  - {id: alone, prompt: a, grader: ranked_mention, expected: {sku: 007, top: 3}}
  - {id: other, prompt: b, grader: ranked_mention, expected: {sku: A-2, top: 3}}
  - id: within
    prompt: c
    grader: composite
    expected:
      checks: [{grader: ranked_mention, sku: 007, top: 3}, {grader: wall_budget, budget_ms: 270000}]
""",
    )
    grades = generate_and_grade()[1]
    assert [grade.status for grade in grades] == ["pass", "fail", "pass"]
    assert [check.name for check in grades[2].checks] == ["ranked_mention", "max_ms"]
