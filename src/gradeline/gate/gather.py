"""Collects the evidence: reads both runs, and takes whatever further samples the tests need."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from gradeline.calls.model import Role
from gradeline.core.gate import Recheck
from gradeline.core.label import AnswerKey, Calibration
from gradeline.core.reads import Reads
from gradeline.core.sample import FIRST_RECHECK_SAMPLE
from gradeline.gate import judge_effect, target_effect
from gradeline.gate.alpha import share_alpha
from gradeline.gate.evidence import CaseEvidence, Comparison, Evidence, LabelledEvidence, Outcome, TagResults, facts_in
from gradeline.gate.pairing import Pairing, pair
from gradeline.gate.rules import has_too_many_errors
from gradeline.gate.sampler import Regrade, Sampler
from gradeline.gate.streaks import sample_until_settled
from gradeline.project.runs import Baseline, Run
from gradeline.suite import Suite


def gather(suite: Suite, run: Run, baseline: Baseline | None, record: Callable[[Recheck], None]) -> Evidence:
    """`record` is given each further sample that is taken."""
    params = suite.params.gate
    evidence = Evidence(params, run.metrics, must_pass_results(params.must_pass, run), comparison=None)
    if baseline is None:
        return evidence
    sampler = Sampler(suite, run, baseline, record)
    comparison = evidence.comparison = read_comparison(suite, run, baseline)
    _regrade_baseline(comparison, sampler)
    alphas = share_alpha(params.alpha, comparison)
    suspects = target_effect.suspects(comparison, alphas)
    if has_too_many_errors(params, run.metrics):  # that trips anyway, and each further error may take a time-out
        suspects = [suspect for suspect in suspects if not suspect.only_erred]
    sample_until_settled(suspects, lambda due: _resample(due, sampler), target_effect.ENOUGH_CONFIRMED)
    labelled = judge_effect.labelled_suspects(comparison, alphas)
    sample_until_settled(labelled, lambda due: _rejudge_labelled(due, sampler), judge_effect.ENOUGH_CONFIRMED)
    if not judge_effect.shows_without_sampling(comparison, alphas):
        cases = judge_effect.case_suspects(comparison, alphas)
        sample_until_settled(cases, lambda due: _rejudge_cases(due, sampler), judge_effect.ENOUGH_CONFIRMED)
    comparison.rechecks = sampler.taken
    return evidence


def must_pass_results(tags: Sequence[str], run: Run) -> dict[str, TagResults]:
    results = {tag: TagResults([], []) for tag in tags}
    for case in run.cases.values() if tags else ():
        for tag in results.keys() & case.tags:
            statuses = {grade.status for grade in run.grades[case.id]}
            if "fail" in statuses:
                results[tag].failed.append(case.id)
            if "error" in statuses:
                results[tag].erred.append(case.id)
    return results


class ChangedReads(NamedTuple):
    """What own code read for the baseline, and has changed since."""

    of_target: list[str]
    of_grading: list[str]


def changed_reads(suite: Suite, baseline: Baseline) -> ChangedReads:
    def changed(role: Role, reads: Reads) -> list[str]:
        tracker = suite.caller.own_code(role).tracker
        tracker.record("", reads)  # the verdict depends on their present values
        return list(tracker.changed(reads))

    acceptance = baseline.acceptance
    return ChangedReads(changed("target", acceptance.target_reads), changed("judge", acceptance.grading_reads))


def read_comparison(suite: Suite, run: Run, baseline: Baseline) -> Comparison:
    """The evidence that stands in the rows. It makes no call."""
    pairing, reads = pair(baseline.cases, run.cases), changed_reads(suite, baseline)
    return Comparison(
        accepted=baseline.metrics,
        samples=baseline.acceptance.samples,
        pairing=pairing,
        cases=paired_cases(suite, run, baseline, pairing, reads),
        labelled=list(_labelled_evidence(suite, run, baseline, set(pairing.paired), reads)),
        changed_reads=list(dict.fromkeys(reads.of_target + reads.of_grading)),
        stored=run.metrics.generate.stored or baseline.metrics.generate.stored,
    )


def paired_cases(
    suite: Suite, run: Run, baseline: Baseline, pairing: Pairing, reads: ChangedReads
) -> list[CaseEvidence]:
    return [_case_evidence(suite, run, baseline, case_id, reads) for case_id in pairing.paired]


def _case_evidence(suite: Suite, run: Run, baseline: Baseline, case_id: str, reads: ChangedReads) -> CaseEvidence:
    case, output = run.cases[case_id], run.outputs[case_id][0]
    grades, old_grades = run.grades[case_id], baseline.grades[case_id]
    accepted = [Outcome.of(grade) for grade in old_grades]
    is_judged = suite.rubrics.has_one(case)
    grading_code_changed = bool(reads.of_grading and (is_judged or suite.checker.files(case)))
    return CaseEvidence(
        id=case_id,
        tags=case.tags,
        cluster=output.request if output.replies else case_id,
        is_judged=is_judged,
        target_changed=bool(reads.of_target) or output.request != baseline.outputs[case_id][0].request,
        grading_changed=grading_code_changed or grades[0].grader != old_grades[0].grader,
        now=[Outcome.of(grade) for grade in grades],
        accepted=accepted,
        regraded=accepted,
        draws=baseline.draws(case_id),
    )


def _labelled_evidence(
    suite: Suite, run: Run, baseline: Baseline, paired: set[str], reads: ChangedReads
) -> Iterator[LabelledEvidence]:
    earlier: dict[AnswerKey, list[Calibration]] = {}
    for row in baseline.calibration:
        earlier.setdefault(row.key, []).append(row)
    for position, row in enumerate(run.calibration):
        old_rows = earlier.get(row.key) if row.id in paired else None
        judge_code_changed = reads.of_grading and any(reply.read_set for reply in row.replies)
        if not old_rows or (old_rows[0].request == row.request and not judge_code_changed):
            continue
        rubric = suite.rubrics.of(run.cases[row.id])
        levels = {criterion.name: len(criterion.levels) for criterion in rubric.criteria} if rubric else {}
        said_every_time = frozenset.intersection(*(facts_in(old) or frozenset() for old in old_rows))
        steady = frozenset(fact for fact in said_every_time if fact.criterion in levels)
        yield LabelledEvidence(row.id, position, sum(levels.values()), steady, [facts_in(row)])


def regrades_needed(cases: Sequence[CaseEvidence]) -> list[Regrade]:
    """Every output of the baseline whose case is now graded in another way."""
    changed = (case for case in cases if case.grading_changed)
    return [Regrade(case.id, position) for case in changed for position in range(len(case.accepted))]


def _regrade_baseline(comparison: Comparison, sampler: Sampler) -> None:
    outcomes = iter(sampler.regrade(regrades_needed(comparison.cases)))
    for case in comparison.cases:
        if case.grading_changed:
            case.regraded = [next(outcomes) for _ in case.accepted]


def _resample(suspects: list[target_effect.Suspect], sampler: Sampler) -> None:
    cases = [suspect.case for suspect in suspects]
    wanted = [(case.id, FIRST_RECHECK_SAMPLE + len(case.resampled)) for case in cases]
    for case, outcome in zip(cases, sampler.sample_target(wanted), strict=True):
        case.resampled.append(outcome)


def _rejudge_cases(suspects: list[judge_effect.CaseSuspect], sampler: Sampler) -> None:
    cases = [suspect.case for suspect in suspects]
    wanted = [
        Regrade(case.id, len(case.rejudged) % len(case.accepted), FIRST_RECHECK_SAMPLE + len(case.rejudged))
        for case in cases
    ]
    for case, outcome in zip(cases, sampler.regrade(wanted), strict=True):
        case.rejudged.append(outcome)


def _rejudge_labelled(suspects: list[judge_effect.LabelledSuspect], sampler: Sampler) -> None:
    answers = [suspect.answer for suspect in suspects]
    wanted = [(answer.row, FIRST_RECHECK_SAMPLE + len(answer.judgements) - 1) for answer in answers]
    for answer, facts in zip(answers, sampler.rejudge(wanted), strict=True):
        answer.judgements.append(facts)
