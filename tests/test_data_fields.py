"""Cases as they come: `data.fields`, `data.checks` and `trial`."""

import json

import pytest

from gradeline.common.errors import GradelineError
from repo import case, generate_and_grade, inputs
from server import Say
from test_case_files import table, workbook
from test_outputs import OPENAI_FORM

FIELDS = {
    "id": "task_id",
    "trial": "trial",
    "input": "info.task.instruction",
    "output.messages": "traj",
    "output.reward": "reward",
    "labels.rubric": "reward",
    "vars.order": "info.task.orders.0",
}
SOLVED = {"type": "json_path", "in": "metadata", "path": "reward", "value": 1}


def logged(task, trial, reward):
    turns = [*OPENAI_FORM, {"role": "user", "content": f"Goodbye {trial}, {'fine' if reward else 'BAD'}"}]
    task_info = {"instruction": f"Refund {task}", "orders": [7], "user": "u"}
    return {
        "task_id": task,
        "trial": trial,
        "reward": reward,
        "traj": turns,
        "info": {"task": task_info, "source": "s"},
    }


ROWS = [logged(task, trial, float(task > trial)) for trial in (1, 0) for task in range(3)]


@pytest.fixture
def logs(repo, server):
    repo.write("rubrics/r.yaml", "criteria: [{name: rubric, description: Is solved.}]")
    called = {"type": "action", "value": "refund", "arguments": {"order": "{{ order }}"}}
    repo.params(data={"fields": FIELDS, "checks": [SOLVED, called]})
    repo.params(generate={"model": "stored"}, judge={"rubric": "rubrics/r.yaml"})
    repo.write("data/cases/logs.json", json.dumps(ROWS))
    server.respond = lambda asked: Say(json.dumps({"scores": {"rubric": {"level": int("BAD" not in asked.user)}}}))
    return repo


def test_logged_conversations_load_as_trials_with_their_labels(logs, server):
    printed = logs.repro()
    assert "Dropped what data.fields does not name: `info.task.user`, `info.source`" in printed
    assert logs.detail("grade")["cases"] == 3
    assert logs.detail("grade")["pass_hat_k"] == pytest.approx({"1": 0.5, "2": 1 / 3})
    assert logs.detail("grade")["checks"]["action"]["pass_rate"] == 1
    assert logs.detail("generate")["tool_calls"] == 6
    assert logs.detail("agree")["kappa"] == 1
    assert logs.detail("agree")["raters"] == ["logs"]
    assert len(server.asked) == 6


def test_trials_are_each_a_draw_in_the_gate_and_their_order_changes_nothing(logs):
    logs.accept()
    logs.write("data/cases/logs.json", json.dumps(ROWS[::-1]))
    logs.repro()
    assert logs.detail("gate")["tested"] == 0
    logs.write("data/cases/logs.json", json.dumps([logged(row["task_id"], row["trial"], 0.0) for row in ROWS]))
    logs.repro(ok=None)
    assert logs.detail("gate")["change"] == -0.5
    assert logs.detail("gate")["broke"] == ["2"]


def test_an_edit_to_data_checks_makes_the_results_stale(logs):
    logs.accept()
    logs.params(data={"checks": [SOLVED]})
    assert "params.yaml: data changed" in logs.run("gradeline", "verify", ok=False)


SHEET = [["Question", "Gold", "Reply", "Passages", "OK", "Notes"], ["2+2?", "4", "It is 4", '["sums"]', "yes", "n"]]


@pytest.mark.parametrize(("name", "content"), [("a.csv", table(SHEET)), ("a.xlsx", workbook([["Title"], *SHEET]))])
def test_a_table_is_mapped_by_its_columns_beside_a_file_of_our_own(logs, name, content):
    (logs.path / "data/cases/logs.json").unlink()
    fields = {"input": "question", "expected": "gold", "output.text": "Reply", "output.context": "passages"}
    logs.params(
        data={"fields": fields | {"labels.rubric": "ok"}, "checks": [{"type": "number", "value": "{{ expected }}"}]}
    )
    logs.write(f"data/cases/{name}", content)
    logs.cases(case("own", expected=5, output="6"))
    outputs, grades = generate_and_grade()
    assert outputs[0].context == ["sums"]
    assert [grade.status for grade in grades] == ["pass", "fail"]
    assert [label.level for label in inputs().labels] == [1]
    assert inputs().notices == ["Dropped what data.fields does not name: `Notes`."]


def test_a_filled_value_keeps_its_type_and_a_typed_one_its_spelling(repo):
    checks = (
        "[{type: set, value: '{{ expected }}'}, {type: contains, value: 007}, {type: regex, value: '^{{ first }}'}]"
    )
    repo.replace("params.yaml", "data:\n", f"data:\n  checks: {checks}\n")
    repo.cases({"id": "a", "input": "q", "expected": ["a, b", "c"], "vars": {"first": "x"}})
    assert [check["value"] for check in inputs().suite.cases["a"].checks] == [["a, b", "c"], "007", "^x"]


@pytest.mark.parametrize(
    ("fields", "rows", "words"),
    [
        ({"inptu": "x"}, ROWS, "data.fields: unknown field 'inptu' .did you mean 'input'"),
        ({"output": "traj"}, ROWS, "give 'output' whole or by its parts"),
        ({"input": "info.task.instructions"}, ROWS, "no row has it: .*did you mean 'info.task.instruction'"),
        ({}, [ROWS[0], ROWS[0]], "logs.json:1: case '0': the trial '1' is given twice"),
        ({"vars.reward": "reward"}, ROWS, "case '1': its 'vars' differs from that of its trial"),
        ({}, [ROWS[0], ROWS[3] | {"trial": None}], "duplicate id"),
        ({}, [ROWS[0] | {"reward": 0.5}], "the level '0.5' is off the scale"),
        ({}, [ROWS[0], logged(1, 0, 1) | {"info": {}}], "data.checks: unknown var 'order'"),
        ({}, [logged(0, trial, 1) for trial in range(101)], "limit of 100 trials"),
    ],
)
def test_a_bad_mapping_or_row_is_named(logs, fields, rows, words):
    logs.params(data={"fields": FIELDS | fields})
    logs.write("data/cases/logs.json", json.dumps(rows))
    with pytest.raises(GradelineError, match=words):
        inputs()


def test_a_label_names_its_trial(repo):
    repo.params(generate={"model": "stored"})
    repo.write("data/cases/a.csv", "id,trial,input,output,rubric\na,x,q,one,Is good.\na,y,q,two,Is good.")
    repo.write("data/labels/l.csv", "id,trial,criterion,level\na,y,rubric,1")
    assert [label.output for label in inputs().labels] == ["two"]
    repo.write("data/labels/l.csv", "id,criterion,level\na,rubric,1")
    with pytest.raises(GradelineError, match="has several trials"):
        inputs()


def test_without_stored_outputs_a_column_named_trial_is_a_var(repo):
    repo.write("data/cases/a.csv", "id,trial,input,contains\na,free,q,x")
    assert inputs().suite.cases["a"].vars == {"trial": "free"}


def test_a_table_of_trials_as_people_save_it(repo):
    fields = {"id": "task", "trial": "try", "input": "q", "output.text": "a", "output.cost_usd": "cost"}
    repo.params(generate={"model": "stored"}, data={"fields": fields, "checks": [{"type": "contains", "value": "A"}]})
    header = "task,try,q,a,cost\n"
    repo.write("data/cases/log.csv", f"```csv\n{header}t,0,Q,A,1\nt,1,Q,A,2\n```\n")
    assert list(inputs().suite.cases) == ["t"]
    repo.write("data/cases/log.csv", header)
    assert list(inputs().suite.cases) == []
    repo.write("data/cases/log.csv", f"{header}t,0,Q,A,n/a\nt,1,Q,A,2\n")
    with pytest.raises(GradelineError, match=r"log.csv:2.*cost_usd 'n/a'") as raised:
        inputs()
    assert "duplicate" not in str(raised.value)
