import pytest

import gradeline
from gradeline.common.errors import GradelineError
from repo import case, generate_and_grade, inputs

LIKE_AB = {"type": "similar", "value": "a, b", "min": 0.7}


@pytest.fixture(params=["openai:e", "ollama:e"])
def stored(request, repo, server):
    repo.params(generate={"model": "stored"}, judge={"embeddings": request.param})
    repo.cases(*(case(text, output=text, checks=[LIKE_AB]) for text in ("ab", "a", "c")))
    return repo


def test_the_score_is_the_cosine_and_each_text_is_embedded_once(stored, server):
    for _ in range(2):
        grades = generate_and_grade()[1]
    assert [grade.checks[0].score for grade in grades] == [1, pytest.approx(0.5**0.5, abs=1e-6), 0]
    assert [grade.status for grade in grades] == ["pass", "pass", "fail"]
    assert sorted(server.embedded) == ["a", "a, b", "ab", "c"]


def test_the_nearest_of_several_values_counts(stored):
    check = {"type": "any", "value": [{"type": "similar", "value": ["a", "c"], "min": 1}]}
    assert gradeline.grade("cc", checks=[check]).status == "pass"


def test_a_clone_pays_nothing_and_rows_hold_no_vector(stored, server, tmp_path):
    assert "4 calls needed" in stored.run("gradeline", "plan")
    stored.accept()
    stored.commit()
    clone = stored.clone(tmp_path / "clone")
    clone.replace("data/cases/cases.jsonl", '"min": 0.7', '"min": 0.6')
    clone.rerun()
    assert len(server.embedded) == 4
    assert [reply["text"] for row in clone.rows("grades") for reply in row["replies"]] == ["1.0", "0.707107", "0.0"]
    assert clone.detail("grade")["checks"]["similar"]["mean"] == pytest.approx(0.569, abs=0.001)
    assert clone.detail("grade")["judge"] is None


def test_another_model_is_a_change_of_the_grading(stored, server):
    stored.accept()
    stored.params(judge={"embeddings": "openai:other"})
    assert stored.rerun()["judge"]["regraded"] == 3


def test_a_text_that_is_too_long_is_an_error_even_when_negated(stored, server):
    server.context = 10
    assert gradeline.grade("a" * 20, checks=[LIKE_AB | {"not": True}]).status == "error"


def test_embeddings_count_against_the_cap(repo, server, monkeypatch):
    monkeypatch.setenv("GRADELINE_MAX_USD", "0.0001")
    repo.params(generate={"model": "stored"}, judge={"embeddings": "openai:text-embedding-3-small"})
    repo.cases(*(case(str(n), output=f"a{n}", checks=[LIKE_AB]) for n in range(20)))
    with pytest.raises(GradelineError, match="Stopped at the spend cap"):
        generate_and_grade()
    assert len(server.embedded) <= 5


@pytest.mark.parametrize(("model", "words"), [("", "set judge.embeddings"), ("anthropic:e", "has no embeddings")])
def test_a_missing_model_is_said_once(stored, model, words):
    stored.params(judge={"embeddings": model})
    with pytest.raises(GradelineError, match=f"^[^\n]*{words}[^\n]*$"):
        inputs()
