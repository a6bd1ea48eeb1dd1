import pytest

from gradeline.common.errors import GradelineError
from gradeline.project.params import read_params
from repo import case, inputs

RUBRIC = """criteria:
  - name: grounded
    weight: 60
    levels: {1: invents, 2: guesses, 3: one slip, 4: sound}
  - name: next_step
    weight: 40
    description: Says what to do next.
"""


@pytest.fixture
def essays(repo):
    repo.params(generate={"model": "stored"}, judge={"rubric": "rubrics/r.yaml"})
    repo.write("rubrics/r.yaml", RUBRIC)
    repo.cases({"id": "a", "input": "q", "output": "stored"})
    return repo


def test_every_fault_is_reported_at_once_before_any_call(repo, server):
    repo.cases(
        case("a"),
        case("a"),
        case("b", tgas=[]),
        case("c", checks=[{"type": "regex", "value": "("}, {"type": "contians", "value": "x"}]),
        {"id": "d", "input": "q"},
        case("e", output="stored"),
        case("f", rubric="Is kind."),
        case("g", rubric=["Is kind."] * 500),
        case("h", checks=[{"type": "python", "value": "gone.py:f"}]),
        case("i", [{"role": "user", "contnet": "q"}]),
    )
    repo.write("data/labels/l.csv", "id,criterion,level,output\nf,rubric,7,text\n")
    printed = repo.repro(ok=False)
    for words in (
        "cases.jsonl:2: case 'a': duplicate id",
        "cases.jsonl:3: case 'b': unknown key 'tgas' (did you mean 'tags'?)",
        "cases.jsonl:4: case 'c': check 'regex': bad regex '('",
        "cases.jsonl:4: case 'c': unknown check 'contians'",
        "cases.jsonl:5: case 'd': tests nothing",
        "cases.jsonl:6: case 'e': has an output, which would bypass the target",
        "cases.jsonl:8: case 'g': rubric: has 500 sentences, more than the limit of 100",
        "cases.jsonl:9: case 'h': check 'python': the file 'gone.py' does not exist",
        "cases.jsonl:10: case 'i': input: message 1: it has no content",
        "l.csv:2: case 'f': the level '7' is off the scale",
    ):
        assert words in printed
    assert not server.asked


@pytest.mark.parametrize(
    ("sections", "words"),
    [
        ({"generate": {"repeets": 2}}, "generate: unknown key 'repeets'"),
        ({"generate": {"model": "claude-sonnet-5-6"}}, "unknown provider"),
        ({"generate": {"options": {"temperature": 0}}}, "takes no 'temperature'"),
        ({"generate": {"model": "python:src/gone.py:f"}}, "src/gone.py' does not exist"),
        ({"generate": {"model": "stored"}}, "has no output"),
        ({"gate": {"must_pass": ["safty"]}}, "unknown tag 'safty' .did you mean 'safety'"),
        ({"probe": {"skip": ["paddin"]}}, "unknown probe 'paddin'"),
        ({"judge": {"rubric": "rubrics/gone.yaml"}}, "gone.yaml: No such file"),
    ],
)
def test_a_bad_param_is_named(repo, sections, words):
    repo.cases(case("a", tags=["safety"]))
    repo.params(**sections)
    with pytest.raises(GradelineError, match=words):
        inputs()


def test_params_are_read_as_dvc_reads_them(repo):
    repo.write("params.yaml", "generate: {options: {tolerance: 1e-3, expected: no, at: 1:30}}\nmine: {x: 1}")
    assert read_params(repo.path).generate.options == {"tolerance": 0.001, "expected": "no", "at": "1:30"}


def test_a_missing_var_is_an_error(repo):
    repo.write("data/prompts/system.md", "You serve {{ city }}.")
    repo.cases(case("a", vars={"city": "Oslo"}), case("b"))
    with pytest.raises(GradelineError, match=r"cases.jsonl:2: case 'b': unknown var 'city'"):
        inputs()


def test_a_table_needs_no_input_column_if_the_prompt_uses_its_own(repo):
    repo.params(judge={"rubric": "rubrics/r.yaml"})
    repo.write("rubrics/r.yaml", RUBRIC)
    repo.write("data/cases/a.csv", "Trivia\nQuestion,Topic\nWhy?,all")
    with pytest.raises(GradelineError, match=r"a.csv:2: .*\ndata:\n  fields:\n    input: Question"):
        inputs()
    repo.write("data/prompts/system.md", "On {{ topic }}: {{ question }}")
    suite = inputs().suite
    assert [suite.target.call(case, 0).body["messages"][0]["content"] for case in suite.cases.values()] == [
        "On all: Why?"
    ]


def test_the_score_is_weighted_and_the_upper_half_passes(essays):
    rubric = inputs().suite.rubrics.load("rubrics/r.yaml")
    assert [criterion.pass_level for criterion in rubric.criteria] == [3, 1]
    assert rubric.score({"grounded": 3, "next_step": 0}) == 45


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (", 4: sound", "", "r.yaml:2: criterion 'grounded': has 3 levels"),
        ("weight: 60", "pass: 9", "pass is 9, which is off the scale"),
        ("weight: 40", "wieght: 40", "r.yaml:5: criterion 'next_step': unknown key 'wieght'"),
        ("2: guesses", "2: guesses, mostly", "the level 'mostly' is not a whole number"),
        ("    weight: 40\n", "", "has no weight, though others have one"),
        ("next_step", "Grounded", "duplicate name"),
        ("weight: 40", "weight: -1", "must be above 0"),
    ],
)
def test_a_bad_rubric_is_named(essays, old, new, words):
    essays.replace("rubrics/r.yaml", old, new)
    with pytest.raises(GradelineError, match=words):
        inputs()


def test_a_fault_in_a_json_rubric_has_its_line(essays):
    essays.write("rubrics/r.json", '{"criteria": [\n{"name": "a", "description": "A"},\n{"name": "b"}]}')
    essays.params(judge={"rubric": "rubrics/r.json"})
    with pytest.raises(GradelineError, match=r"r.json:3: criterion 'b': needs a description"):
        inputs()


def test_labels_take_words_and_the_stored_output(essays):
    essays.write("data/labels/first.csv", "My labels\nID;Criterion;Level\na;Next_Step;Yes\na;grounded;3.0\n")
    found = [(x.criterion, x.level, x.output, x.rater) for x in inputs().labels]
    assert found == [("next_step", 1, "stored", "first"), ("grounded", 3, "stored", "first")]


def test_labels_that_no_longer_apply_are_skipped_in_plain_sight(essays):
    rows = ["gone,grounded,1,t,,", "a,old,1,t,,", "a,grounded,1,t,another input,", "a,grounded,5,t,q,1 2 3 4 5"]
    essays.write("data/labels/l.csv", "\n".join(["id,criterion,level,output,input,scale", *rows]))
    printed = essays.stage("prepare")
    for cause in ("no such case", "no criterion 'old'", "the case's input changed", "the scale of 'grounded' changed"):
        assert f"Skipped 1 label: {cause}" in printed


def test_one_rater_cannot_give_one_text_two_levels(essays):
    essays.write("data/labels/l.csv", "id,criterion,level\na,grounded,1\na,grounded,2\n")
    with pytest.raises(GradelineError, match=r"l.csv:3: .* is 2 here and 1 at data/labels/l.csv:2"):
        inputs()
