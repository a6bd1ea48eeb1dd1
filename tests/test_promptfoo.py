"""The expected verdicts are promptfoo's. benchmarks/promptfoo_verdicts.py compares many more with the real one."""

import json
import shutil

import pytest

from gradeline.common.errors import GradelineError
from repo import generate_and_grade, inputs
from test_case_files import load

needs_node = pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
CONFIG = "prompts: [file://prompt.txt]\nproviders: [echo]\n"


def statuses(repo, test, *outputs):
    """`test` is the YAML of a test's keys."""
    repo.params(generate={"model": "stored"})
    rows = (f"- {{providerOutput: {json.dumps(output, ensure_ascii=False)}, {test}}}" for output in outputs)
    repo.write("data/cases/tests.yaml", "\n".join(rows))
    return [grade.status for grade in generate_and_grade()[1]]


@pytest.mark.parametrize(
    ("assertion", "good", "bad"),
    [
        ("{type: contains, value: '{{ city }}'}", "In Oslo.", "in oslo"),
        ("{type: equals, value: '{{ greeting }}'}", "Hello Oslo", "Hello {{ city }}"),
        ('{type: not-icontains, value: "CAN\'T"}', "can\u2019t", "can't"),
        ("{type: contains-all, value: 'a, \"b, c\"'}", "a b, c", "a b c"),
        ("{type: equals, value: a}", "a", "a "),
        ("{type: equals, value: 2.50}", "2.5", "2.50"),
        ("{type: equals, value: {a: 1}}", '{ "a": 1 }', '```\n{"a": 1}\n```'),
        ("{type: not-equals, value: {a: 1}}", "No JSON", '{"a": 1.0}'),
        ("{type: regex, value: '^\\d$'}", "1", "1\n"),
        ("{type: regex, value: '^\\d\\s\\w$'}", "1\u00a0a", "1 é"),
        ("{type: regex, value: '^..$'}", "\U0001f600", "a\r"),
        ("{type: starts-with, value: a}", "ab", " ab"),
        ("{type: word-count, value: {min: 2, max: 3}}", "a b", "很多字"),
        ("{type: levenshtein, value: abc, threshold: 1}", "abd", "add"),
        ("{type: is-json, value: {type: string, format: email}}", '"a@b.co"', '"a@b"'),
        ("{type: is-json, value: {dependencies: {a: [b]}}}", '{"a": 1, "b": 2}', '{"a": 1}'),
        ("{type: contains-json, value: {required: [a]}}", 'x {"b": 1} y {a: 1}', '{"b": {"a": 1}}'),
        ("{type: python, value: 'float(output) > 2'}", "3", "three"),
        ("{type: not-python, value: 'float(output) > 2'}", "1", "one"),
        ('{type: python, value: "x = len(output)\\nreturn x / 4", threshold: 0.5}', "ab", "a"),
        (
            "{type: assert-set, threshold: 0.5, assert: [{type: contains, value: a}, {type: contains, value: b}]}",
            "a",
            "c",
        ),
    ],
)
def test_an_assertion_keeps_promptfoos_meaning(repo, assertion, good, bad):
    test = f'vars: {{city: "Oslo\\n", greeting: "Hello {{{{ city }}}}"}}, assert: [{assertion}]'
    assert statuses(repo, test, good, bad) == ["pass", "fail"]


@needs_node
@pytest.mark.parametrize(
    ("test", "good", "bad"),
    [
        ("assert: [{type: javascript, value: 'output.includes(context.vars.city)'}]", "Oslo", "Lima"),
        ("assert: [{type: javascript, value: 'const n = output.length; n > 2;'}]", "abc", "a"),
        ("assert: [{type: javascript, value: \"console.log('x');\\nreturn output.length - 1\"}]", "ab", "a"),
        ("assert: [{type: not-javascript, value: 'JSON.parse(output).refund'}]", '{"refund": false}', "No JSON"),
        ("assert: [{type: javascript, value: 'output.a === 1'}]", {"a": 1}, '{"a": 1}'),
        ("assert: [{type: javascript, value: 'file://check.js:short', config: {most: 2}}]", "ab", "abc"),
        ("assert: [{type: python, value: 'file://check.py'}]", "Oslo", "Lima"),
        ("assert: [{type: equals, value: AB, transform: output.toUpperCase()}]", "ab", "abc"),
        ("options: {transform: JSON.parse(output)}, assert: [{type: python, value: 'output[0]'}]", "[1]", "[0]"),
    ],
)
def test_scripts_and_transforms_run_as_in_promptfoo(repo, test, good, bad):
    repo.write("data/cases/check.js", "exports.short = (output, {config}) => output.length <= config.most")
    repo.write("data/cases/check.py", "def get_assert(output, context):\n    return output == context['vars']['city']")
    for name in ("check.js", "check.py"):
        if name not in test:
            (repo.path / "data/cases" / name).unlink()
    assert statuses(repo, f"vars: {{city: Oslo}}, {test}", good, bad) == ["pass", "fail"]


@needs_node
def test_a_script_that_hangs_or_exits_costs_one_case(repo, monkeypatch):
    monkeypatch.setenv("GRADELINE_TIMEOUT", "2")
    code = "while (output == 'hang') {}\\nif (output == 'exit') process.exit();\\nreturn true"
    test = f'assert: [{{type: javascript, value: "{code}"}}]'
    assert statuses(repo, test, "hang", "fine", "exit", "good") == ["error", "pass", "error", "pass"]


@needs_node
def test_prepare_runs_no_script_and_grade_runs_all_in_one_process(repo):
    repo.params(generate={"model": "stored"})
    repo.write("checks/log.js", "module.exports = () => (require('./note.js')(), true)")
    repo.write("checks/note.js", "module.exports = () => require('fs').appendFileSync('../pids', process.pid + ' ')")
    check = {"type": "javascript", "value": "file://checks/log.js"}
    repo.cases(*({"providerOutput": str(n), "assert": [check]} for n in range(5)))
    repo.stage("prepare")
    assert not (repo.path.parent / "pids").exists()
    repo.repro()
    assert len(set(repo.read("../pids").split())) == 1
    repo.write("checks/note.js", "module.exports = () => { throw 1 }")
    assert "checks/note.js changed" in repo.run("gradeline", "verify", ok=False)


def test_with_no_node_the_message_is_clear_and_said_once(repo, monkeypatch, tmp_path):
    repo.cases(*({"vars": {"n": n}, "assert": [{"type": "javascript", "value": "true"}]} for n in range(5)))
    (tmp_path / "git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(GradelineError, match=r"^JavaScript needs Node\.js[^\n]*$"):
        inputs()


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("- assert: [{type: rouge-n, value: x}]", "'rouge-n' cannot be honoured"),
        ("- assert: [{type: llm-rubric, value: x, transform: y}]", "'transform' before 'llm-rubric'"),
        ("- {threshold: 0.5, assert: [{type: llm-rubric, value: x}]}", "'threshold'"),
        ("- {vars: {a: 'file://a.js'}, assert: []}", "file://a.js"),
        ("- {vars: {a: '{{ b | upper }}', b: c}, assert: []}", "template logic in the var 'a'"),
        ("- {metadata: {conversationId: a}, assert: []}", "'metadata.conversationId'"),
        ("- {options: {transformVars: a}, assert: []}", "'options.transformVars'"),
        ("- assert: [{type: regex, value: '(?i)a'}]", "JavaScript has no"),
        ("- assert: [{type: is-json, value: {format: duration}}]", "the format 'duration'"),
        ("- assert: [{type: is-json, value: {properties: {a: {nullable: true}}}}]", "the keyword 'nullable'"),
        ("extensions: [file://hook.js]\ntests: [{assert: []}]", "'extensions'"),
        ("providers: [{id: a, transform: b}]\ntests: [{assert: []}]", "'transform' on a provider"),
        ("tests: file://make.py:tests", "runs no code"),
        ("tests: [file://a.yaml]", "names itself"),
        ("tests: [file://../../etc/hostname]", "outside the repository|names no file"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(content, words):
    with pytest.raises(GradelineError, match=words):
        load("a.yaml", content)


def test_a_script_that_needs_what_gradeline_lacks_is_refused(repo):
    repo.cases({"assert": [{"type": "python", "value": "'a' in context['prompt']"}]})
    with pytest.raises(GradelineError, match=r"context\.prompt cannot be honoured"):
        inputs()


def test_a_config_loads_with_the_files_that_it_names(repo, server):
    files = {
        "promptfooconfig.yaml": CONFIG + "defaultTest: file://default.yaml\ntests: [file://more/*.yaml, tests.csv]",
        "prompt.txt": "Not a stored output.",
        "default.yaml": "vars: {notes: 'file://notes.md'}\nassert: [{type: contains, value: 'file://word.txt'}]",
        "notes.md": "Returns close.\n",
        "word.txt": "close\n",
        "more/a.yaml": "- {vars: {question: First}, provider: 'openai:other'}",
        "tests.csv": "question\nSecond\n",
    }
    for name, content in files.items():
        repo.write(f"suite/{name}", content)
    repo.write("data/prompts/system.md", "{{ question }}: {{ notes }}")
    for cases in ("suite", "suite/promptfooconfig.yaml"):
        repo.params(data={"cases": cases})
        assert "'provider' is not read: params.yaml decides" in repo.repro()
        assert [row["text"] for row in repo.rows("outputs")] == [
            f"echo {q}: Returns close." for q in ("First", "Second")
        ]
        assert set(repo.statuses().values()) == {"pass"}
    repo.write("suite/more/b.yaml", "- vars: {question: Third}")
    assert "suite/more/ changed" in repo.run("gradeline", "verify", ok=False)
    repo.repro()
    repo.write("suite/word.txt", "open")
    assert "suite/word.txt changed" in repo.run("gradeline", "verify", ok=False)


def test_a_test_with_no_vars_sends_the_prompt(repo, server):
    repo.write("data/prompts/system.md", "Tell a joke")
    repo.write("data/cases/a.yaml", "tests:\n- assert: [{type: contains, value: joke}]\n- assert: [{type: is-json}]")
    assert [grade.status for grade in generate_and_grade()[1]] == ["pass", "fail"]
    assert [asked.body["messages"] for asked in server.asked] == [[{"role": "user", "content": "Tell a joke"}]]


def test_a_test_with_no_assertion_is_ungraded_and_never_a_pass(repo, server):
    repo.write("data/cases/a.yaml", "- {id: a, vars: {q: a}, assert: [{type: is-json}]}\n- {id: b, vars: {q: b}}")
    assert "Ungraded, for lack of an assertion, and neither run nor counted: 1 test (`b`)" in repo.repro()
    assert repo.statuses() == {"a": "fail"}
    assert repo.detail("grade")["ungraded"] == ["b"]
    assert "Ungraded" in repo.read("metrics/summary.md")
    assert "=== b: ungraded" in repo.run("gradeline", "try", "b")


@pytest.mark.parametrize(
    ("assertion", "asked_about", "levels", "pass_level"),
    [
        ("{type: llm-rubric, value: Is kind, threshold: 0.85}", "Is kind", 11, 9),
        ("{type: g-eval, value: [Is kind, Is short]}", "- Is short", 11, 7),
        ("{type: factuality, value: It is Oslo}", "Reference answer: It is Oslo", 2, 1),
        ("{type: model-graded-closedqa, value: Names a city}", "Names a city", 2, 1),
        ("{type: context-faithfulness, threshold: 0.9}", "Context: Oslo is it.", 11, 9),
        ("{type: context-recall, value: It is Oslo}", "Context: Oslo is it.", 11, 5),
        ("{type: context-relevance}", "Query: Which?", 11, 5),
    ],
)
def test_an_assertion_that_a_model_grades_becomes_a_criterion(repo, server, assertion, asked_about, levels, pass_level):
    test = f"vars: {{query: 'Which?', context: Oslo is it.}}, assert: [{assertion}]"
    assert statuses(repo, test, "Oslo", "BAD") == ["pass", "fail"]
    suite = inputs().suite
    (criterion,) = suite.rubrics.of(next(iter(suite.cases.values()))).criteria
    assert asked_about in server.asked[0].body["system"][0]["text"]
    assert len(criterion.levels) == levels
    assert criterion.pass_level == pass_level
    repo.repro()
    assert repo.detail("grade")["passed"] == 1


def test_similar_has_promptfoos_threshold(repo, server):
    repo.params(judge={"embeddings": "openai:e"})
    assert statuses(repo, "assert: [{type: similar, value: ab}]", "aab", "a") == ["pass", "fail"]


def test_a_table_fills_the_prompt_and_judges_several_rubrics_in_one_call(repo, server):
    repo.params(generate={"model": "openai:m"}, judge={"model": "openai:j"})
    repo.write("data/prompts/system.md", "Say {{text}} in {{ Language }}")
    header = "Language,text,__expected1,__expected2,__expected3,__expected4"
    cells = "French,hi,echo Say hi in French,llm-rubric: Is kind,grade:Is short,python:len(output) > 3"
    repo.write("data/cases/tests.csv", f"{header}\n{cells}")
    (grade,) = generate_and_grade()[1]
    assert server.asked[0].body["messages"] == [{"role": "user", "content": "Say hi in French"}]
    assert grade.status == "pass"
    assert list(grade.criteria) == ["rubric_1", "rubric_2"]
    assert len(server.asked) == 2
