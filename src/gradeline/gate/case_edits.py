"""Edits to cases that could hide a regression. Alone they are harmless, but with a changed target they trip."""

from collections.abc import Iterator

from gradeline.common.wording import code, counted
from gradeline.core.gate import Reason
from gradeline.core.outcome import Outcome, always, passes
from gradeline.gate.alpha import Alphas
from gradeline.gate.broad_drops import tails_of
from gradeline.gate.evidence import CaseEvidence, Comparison
from gradeline.gate.reasons import naming_cases

FEWEST_PAIRED = 0.8


def _too_few_paired(comparison: Comparison) -> Iterator[Reason]:
    pairing = comparison.pairing
    in_baseline = len(pairing.paired) + len(pairing.removed) + len(pairing.edited)
    if len(pairing.paired) < FEWEST_PAIRED * in_baseline:
        yield Reason("cases", f"Only {len(pairing.paired):,} of the baseline's {in_baseline:,} cases still pair.")
        return
    graded_then = sum(1 for case in comparison.cases if passes(case.accepted))
    graded_now = sum(1 for case in comparison.cases if passes(case.accepted) or passes(case.now))
    if graded_then < FEWEST_PAIRED * graded_now:
        yield Reason("cases", f"The baseline graded only {graded_then:,} of these {graded_now:,} cases.")


def _cannot_be_compared(case: CaseEvidence) -> bool:
    """For a case that was edited and now does not pass."""
    if case.old_sample is None or case.old_sample.status == "error" or always("error", case.now):
        return True
    return case.old_sample.status == "pass" and case.lost_old_side


def _edits(comparison: Comparison) -> Iterator[Reason]:
    edits = comparison.edits
    edited = set(edits.edited)
    failing = [case.id for case in comparison.newcomers if case.id in edited and _cannot_be_compared(case)]
    kinds = {
        "removed": edits.removed,
        "left with fewer criteria": edits.lost_criterion,
        "edited, failing now and not compared with the baseline's target": failing,
    }
    for what, case_ids in kinds.items():
        if comparison.target_changed and case_ids:
            text = f"The target changed, and {counted(len(case_ids))} that the baseline passed went untested"
            yield naming_cases("cases", f"{text} ({what})", case_ids)
        elif must_pass := [case_id for case_id in case_ids if case_id in edits.must_pass]:
            text = f"{counted(len(must_pass), 'must_pass case')} went untested"
            yield naming_cases("cases", f"{text} ({what})", must_pass)
    if case_ids := edits.lost_must_pass_tag:
        yield naming_cases("cases", f"{counted(len(case_ids))} lost a must_pass tag", case_ids)


def _is_let_through(now: Outcome, formerly: Outcome) -> bool:
    """Whether an output passes only because a check or a pass mark changed, so that no judge's noise had a part."""
    fails_pass_mark = formerly.of_judge == "fail" and formerly.judge_replies == now.judge_replies
    return now.status == "pass" and (formerly.of_checks != "pass" or fails_pass_mark)


def _looser_grading(comparison: Comparison, alphas: Alphas) -> Iterator[Reason]:
    if cause := comparison.no_former_grading:
        text = "The target and the grading both changed, and the baseline's checks cannot be run on the new outputs"
        yield Reason("cases", f"{text}: {code(cause, 300)}.")
    regraded = [case for case in comparison.tested + comparison.edited if case.formerly]
    steady = (case for case in regraded if passes(case.accepted) and all(passes(case.accepted)))
    if let_through := [case.id for case in steady if any(map(_is_let_through, case.now, case.formerly))]:
        text = f"New outputs of {counted(len(let_through))} pass today's checks and pass marks, but fail the baseline's"
        yield naming_cases("cases", text, let_through)
        return
    reworded = (case for case in regraded if case.now[0].judge_replies != case.formerly[0].judge_replies)
    sides = [(case.cluster, case.accepted[: case.draws], case.formerly) for case in reworded]
    if sides and (p := tails_of(sides).lower) <= alphas.former_rubric:
        yield Reason("cases", f"Under the baseline's rubric and judge's prompt, fewer outputs pass (p = {p:.2g}).")


def case_reasons(comparison: Comparison, alphas: Alphas) -> list[Reason]:
    return [*_too_few_paired(comparison), *_edits(comparison), *_looser_grading(comparison, alphas)]
