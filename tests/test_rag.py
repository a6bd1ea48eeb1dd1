"""Retrieval, faithfulness, and the example that has both."""

import json

import pytest
import pytrec_eval
from hypothesis import given
from hypothesis import strategies as st

import gradeline
from conftest import made
from repo import generate_and_grade
from server import Say, normal
from test_providers import MODELS

IDS = st.sampled_from("abcdefgh")
FACT, OTHER_FACT, MADE_UP = "Refunds take five days.", "Keep the receipt safe.", "Refunds come with a gift."
CONTEXT = [{"id": "refunds", "text": f"{FACT} {OTHER_FACT}"}]


def retrieved(ids, **options):
    output = {"text": "", "context": [{"id": name, "text": "words"} for name in ids]}
    return gradeline.grade(output, checks=[{"type": "retrieved", **options}]).checks[0]


@given(st.dictionaries(IDS, st.integers(1, 3), min_size=1), st.lists(IDS, unique=True, min_size=1), st.integers(1, 9))
def test_the_measures_are_trec_evals(gains, ids, top):
    names = {"recall": f"recall_{top}", "precision": f"P_{top}", "mrr": "recip_rank", "ndcg": f"ndcg_cut_{top}"}
    run = {"q": {name: -float(rank) for rank, name in enumerate(ids[:top])}}
    theirs = pytrec_eval.RelevanceEvaluator({"q": gains}, set(names.values())).evaluate(run)["q"]
    for measure, name in names.items():
        assert retrieved(ids, value=gains, top=top, measure=measure).score == pytest.approx(theirs[name], abs=1e-4)


def test_a_second_chunk_of_a_document_earns_nothing():
    found = retrieved(["a", "a"], value=["a", "b"])
    assert (found.status, found.score) == ("fail", 0.5)
    assert 'lacks "b"' in found.reason


@pytest.mark.parametrize("output", ["No context.", {"text": "No ids.", "context": ["words"]}])
def test_retrieval_that_cannot_be_scored_is_an_error(output):
    assert gradeline.grade(output, checks=[{"type": "retrieved", "value": "a", "not": True}]).status == "error"


@pytest.fixture
def answers(repo, server):
    """Writes stored answers, under a rubric."""

    def write(*texts, criteria="[faithful]", context=CONTEXT):
        repo.write("rubrics/rag.yaml", f"criteria: {criteria}")
        repo.params(generate={"model": "stored"}, judge={"model": MODELS[0], "rubric": "rubrics/rag.yaml"})
        outputs = [{"text": text} | ({"context": context} if context else {}) for text in texts]
        repo.cases(*({"id": str(n), "input": f"Refund {n}?", "output": each} for n, each in enumerate(outputs)))

    return write


def test_each_unsupported_claim_is_named_in_the_one_call(repo, server, answers):
    answers(FACT, f"{FACT} {MADE_UP}", "No idea", criteria="[faithful, relevant]")
    assert "1 answer passed `faithful` by claiming nothing" in repo.repro()
    assert repo.statuses() == {"0": "pass", "1": "fail", "2": "pass"}
    assert f'Unsupported: "{MADE_UP}"' in repo.run("gradeline", "try", "1")
    assert len(server.asked) == 3


def test_min_is_a_share_and_changing_it_is_free(server, answers):
    for least, status in ((0.5, "pass"), (0.6, "fail")):
        answers(f"{FACT} {MADE_UP}", criteria=f"[{{name: grounded, kind: claims, min: {least}}}]")
        assert generate_and_grade()[1][0].status == status
    assert len(server.asked) == 1


@pytest.mark.parametrize(
    ("entry", "status"),
    [
        ({"claims": [{"claim": MADE_UP, "support": MADE_UP}]}, "fail"),  # from the answer, and not the context
        ({"claims": [{"claim": MADE_UP, "support": "the"}]}, "fail"),
        ({"claims": [{"claim": MADE_UP, "support": "", "supported": True}], "level": 1}, "fail"),
        ({"level": 1, "evidence": MADE_UP, "reason": "Fine."}, "error"),
        ({"claims": [MADE_UP]}, "error"),
    ],
)
def test_the_judges_word_is_not_taken(server, answers, entry, status):
    answers(MADE_UP)
    server.respond = lambda asked: Say(json.dumps({"scores": {"faithful": entry}}))
    assert generate_and_grade()[1][0].status == status


@pytest.mark.parametrize("criterion", ["faithful", "abstains"])
def test_a_missing_context_is_an_error_and_costs_nothing(server, answers, criterion):
    answers(FACT, criteria=f"[{criterion}]", context=None)
    (grade,) = generate_and_grade()[1]
    assert (grade.status, server.asked) == ("error", [])
    assert "context" in grade.error


def test_correct_needs_a_reference_answer(repo, answers):
    answers(FACT, criteria="[correct]")
    assert "expected" in repo.repro(ok=False)


def probed(repo, answers, criteria):
    answers(*[FACT] * 10, *[OTHER_FACT] * 10, criteria=criteria)
    repo.params(probe={"texts": 20})
    repo.repro(ok=None)
    return repo.detail("probe")["probes"]


def flagged(probes):
    return {name for name, result in probes.items() if result["biased"]}


def test_no_probe_calls_a_right_judge_biased(repo, answers):
    probes = probed(repo, answers, "[faithful]")
    assert flagged(probes) == set()
    assert probes["unsupported"]["lowered"] == 20


def test_a_judge_that_overlooks_a_planted_claim_is_flagged(repo, server, answers):
    def first_claim_only(asked):
        reply = json.loads(normal(asked).text)
        del reply["scores"]["faithful"]["claims"][1:]
        return Say(json.dumps(reply))

    server.respond = first_claim_only
    assert flagged(probed(repo, answers, "[faithful]")) == {"unsupported"}


def test_the_example_tells_a_broken_retriever_from_a_broken_prompt(tmp_path_factory):
    rag = made(tmp_path_factory, "rag")
    rag.accept()
    rag.commit()
    assert flagged(rag.detail("probe")["probes"]) == set()
    assert rag.detail("agree")["criteria"]["faithful"]["n"] >= 20
    assert rag.detail("grade")["checks"]["retrieved"]["mean"] > 0.9

    def what_fails(file, old, new):
        rag.replace(file, old, new)
        printed = rag.repro(ok=False)
        rag.run("git", "checkout", file)
        assert "TRIPPED" in printed
        return next(line for line in printed.splitlines() if line.startswith("What fails in them"))

    retriever = what_fails("src/assistant.py", "reverse=True", "reverse=False")
    assert "check `retrieved`" in retriever
    assert "faithful" not in retriever
    prompt = what_fails("data/prompts/assistant.md", "Say nothing that the passages do not say.", "")
    assert "criterion `faithful`" in prompt
    assert "retrieved" not in prompt


def test_a_plan_counts_the_judge_and_a_label_without_context_is_explained(repo, server):
    repo.hook("generate", "def hook(case, prompt):\n    return {'text': 'Yes.', 'context': ['Yes, it is so.']}")
    repo.write("rubrics/rag.yaml", "criteria: [faithful]")
    repo.params(judge={"model": "openai:j", "rubric": "rubrics/rag.yaml"})
    repo.write("data/cases/a.csv", "id,input\na,Is it so?")
    assert "2 calls needed" in repo.run("gradeline", "plan")
    repo.write("data/labels/l.csv", "id,criterion,level,output\na,faithful,0,No.")
    repo.rerun()
    assert "add the column `output_parts`" in repo.read("metrics/summary.md")
