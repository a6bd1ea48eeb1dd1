"""Collects the evidence: reads both runs, and takes whatever further samples the tests need."""

from collections.abc import Sequence

from gradeline.core.sample import FIRST_RECHECK_SAMPLE, FIRST_TRY_SAMPLE
from gradeline.gate import judge_effect
from gradeline.gate.alpha import Alphas, share_alpha
from gradeline.gate.confirming import Confirmation
from gradeline.gate.crashes import CrashTest
from gradeline.gate.evidence import CaseEvidence, Comparison, Evidence
from gradeline.gate.reading import must_pass_results, read_comparison
from gradeline.gate.rules import has_too_many_errors
from gradeline.gate.sampler import Draw, Regrade, RowSampler, Sampler, Skipped
from gradeline.gate.streaks import next_round_size, sample_until_one_is_confirmed
from gradeline.project.runs import Run
from gradeline.suite import Suite


def gather(suite: Suite, run: Run, sampler: RowSampler | None) -> Evidence:
    """`sampler` is None if there is no baseline."""
    params = suite.params.gate
    evidence = Evidence(params, run.metrics, must_pass_results(params.must_pass, run), comparison=None)
    if sampler:
        evidence.comparison = read_comparison(suite, run, sampler.baseline, sampler.changed_reads)
        if evidence.comparison.tested or evidence.comparison.newcomers:
            evidence.comparison.no_old_side = sampler.why_no_old_side()
        take_samples(evidence, evidence.comparison, sampler)
    return evidence


def take_samples(evidence: Evidence, comparison: Comparison, sampler: Sampler) -> None:
    _regrade_baseline(comparison, sampler)
    _grade_as_formerly(comparison, sampler)
    alphas = share_alpha(evidence.params.alpha, comparison)
    confirmation = Confirmation(evidence.params, comparison, alphas, sampler)
    confirmation.run(has_too_many_errors=has_too_many_errors(evidence.params, evidence.metrics))
    if not confirmation.has_tripped:
        _try_one_at_a_time(CrashTest(comparison, alphas), sampler)
    _ask_judge_again(comparison, alphas, sampler)
    comparison.rechecks = sampler.taken


def regrades_needed(cases: Sequence[CaseEvidence]) -> list[Regrade]:
    """Every output of the baseline whose case is now graded in another way."""
    changed = (case for case in cases if case.grading_changed)
    return [Regrade(case.id, position) for case in changed for position in range(len(case.accepted))]


def cases_to_grade_as_formerly(comparison: Comparison) -> list[CaseEvidence]:
    return [case for case in comparison.cases + comparison.edited if case.grading_changed and case.target_changed]


def _regrade_baseline(comparison: Comparison, sampler: Sampler) -> None:
    outcomes = iter(sampler.regrade(regrades_needed(comparison.cases)))
    for case in comparison.cases:
        if case.grading_changed:
            case.regraded = [next(outcomes) for _ in case.accepted]


def _grade_as_formerly(comparison: Comparison, sampler: Sampler) -> None:
    if not (cases := cases_to_grade_as_formerly(comparison)):
        return
    graded = sampler.grade_as_formerly([Draw(case.id, sample) for case in cases for sample in range(len(case.now))])
    if isinstance(graded, Skipped):
        comparison.no_former_grading = graded.cause
        return
    outcomes = iter(graded)
    for case in cases:
        case.formerly = [next(outcomes) for _ in case.now]


def _try_one_at_a_time(test: CrashTest, sampler: Sampler) -> None:
    while case := test.next_case():
        case.tries.append(sampler.try_alone(Draw(case.id, FIRST_TRY_SAMPLE + len(case.tries))))


def _ask_judge_again(comparison: Comparison, alphas: Alphas, sampler: Sampler) -> None:
    labelled = judge_effect.labelled_suspects(comparison, alphas)
    sample_until_one_is_confirmed(labelled, lambda due: _rejudge_labelled(due, sampler))
    if not judge_effect.shows_without_sampling(comparison, alphas):
        cases = judge_effect.case_suspects(comparison, alphas)
        sample_until_one_is_confirmed(cases, lambda due: _rejudge_cases(due, sampler))


def _next_numbers(asked_again: int, still_needed: int) -> range:
    return range(asked_again, asked_again + next_round_size(asked_again, still_needed))


def _rejudge_cases(suspects: list[judge_effect.CaseSuspect], sampler: Sampler) -> None:
    asks = [
        (suspect.case, number)
        for suspect in suspects
        for number in _next_numbers(len(suspect.case.rejudged), suspect.still_needed)
    ]
    wanted = [Regrade(case.id, number % len(case.accepted), FIRST_RECHECK_SAMPLE + number) for case, number in asks]
    for (case, _), outcome in zip(asks, sampler.regrade(wanted), strict=True):
        case.rejudged.append(outcome)


def _rejudge_labelled(suspects: list[judge_effect.LabelledSuspect], sampler: Sampler) -> None:
    asks = [
        (suspect.answer, number)
        for suspect in suspects
        for number in _next_numbers(len(suspect.answer.judgements) - 1, suspect.still_needed)
    ]
    wanted = [(answer.row, FIRST_RECHECK_SAMPLE + number) for answer, number in asks]
    for (answer, _), facts in zip(asks, sampler.rejudge(wanted), strict=True):
        answer.judgements.append(facts)
