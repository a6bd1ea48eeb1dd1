"""What the grading changed: the same outputs under another judge, rubric or checks. It trips in either direction."""

from dataclasses import dataclass
from itertools import cycle

from msgspec import structs

from gradeline.common.wording import code, counted
from gradeline.core.gate import JudgeEffect, LabelledChange, Reason
from gradeline.core.grade import overall_status
from gradeline.core.outcome import Fact, Outcome, passes
from gradeline.gate.alpha import Alphas
from gradeline.gate.broad_drops import tails_of
from gradeline.gate.evidence import CaseEvidence, Comparison, LabelledEvidence
from gradeline.gate.pairing import PairedPasses, paired_change
from gradeline.gate.reasons import naming_cases
from gradeline.gate.streaks import State, streak_state
from gradeline.stats.power import streak_needed


def _differs(old: Outcome, new: Outcome) -> bool:
    return old.status not in ("error", new.status)


def _differs_for_certain(old: Outcome, new: Outcome) -> bool:
    """Whether a check or a pass mark changed the grade, so that no judge's noise had a part in it."""
    checks_did_it = overall_status(new.of_checks, old.of_judge) != old.status
    judge_was_not_asked_anew = new.judge_replies in (old.judge_replies, "")
    return _differs(old, new) and (checks_did_it or judge_was_not_asked_anew)


def _regraded(comparison: Comparison) -> list[CaseEvidence]:
    return [case for case in comparison.cases if case.grading_changed]


def _pairs(case: CaseEvidence) -> list[tuple[Outcome, Outcome]]:
    """Each of the baseline's outputs, as graded then and as graded today."""
    return list(zip(case.accepted, case.regraded, strict=True))


@dataclass
class CaseSuspect:
    """A case in which today's judge grades every one of the baseline's outputs differently."""

    case: CaseEvidence
    streak: int

    @property
    def still_needed(self) -> int:
        return self.streak - len(self.case.accepted) - len(self.case.rejudged)

    def state(self) -> State:
        asked_again = zip(cycle(self.case.accepted), self.case.rejudged)
        return streak_state([_differs(*pair) for pair in (*_pairs(self.case), *asked_again)], self.streak)


@dataclass
class LabelledSuspect:
    """A labelled answer of which the judge no longer says something that it always said."""

    answer: LabelledEvidence
    streak: int

    @property
    def still_needed(self) -> int:
        return self.streak - len(self.answer.judgements)

    def lost_facts(self, judgements: int | None = None) -> list[Fact]:
        """What is missing from each of today's judgements, or from the first few. An error leaves nothing certain."""
        lost = self.answer.steady
        for facts in self.answer.judgements[:judgements]:
            lost = frozenset() if facts is None else lost - facts
        return sorted(lost)

    def state(self) -> State:
        return streak_state([bool(self.lost_facts())] * len(self.answer.judgements), self.streak)


def case_suspects(comparison: Comparison, alphas: Alphas) -> list[CaseSuspect]:
    regraded = _regraded(comparison)
    cases = [case for case in regraded if len(case.accepted) > 1 and all(_differs(*pair) for pair in _pairs(case))]
    if not (cases and alphas.judge_cases):
        return []
    streak = streak_needed(len(regraded), comparison.samples, alphas.judge_cases)
    return [CaseSuspect(case, streak) for case in cases]


def labelled_suspects(comparison: Comparison, alphas: Alphas) -> list[LabelledSuspect]:
    if not comparison.labelled:
        return []
    ways_to_change = sum(answer.levels for answer in comparison.labelled)
    streak = streak_needed(ways_to_change, comparison.samples, alphas.labelled)
    suspects = (LabelledSuspect(answer, streak) for answer in comparison.labelled)
    return [suspect for suspect in suspects if suspect.lost_facts(judgements=1)]


def shows_without_sampling(comparison: Comparison, alphas: Alphas) -> Reason | None:
    """A change of grading that the regraded baseline shows by itself."""
    regraded = _regraded(comparison)
    if certain := [case.id for case in regraded if any(_differs_for_certain(*pair) for pair in _pairs(case))]:
        text = f"Changed checks or pass marks grade the same outputs differently in {counted(len(certain))}"
        return naming_cases("judge", text, certain)
    # Cases of one cluster can share the judgement of each sample, but no two samples share one.
    tails = tails_of(
        ((case.cluster, position), [old], [new])
        for case in regraded
        for position, (old, new) in enumerate(_pairs(case))
    )
    if tails.two_sided <= alphas.judge:
        direction = "fewer" if tails.lower < tails.upper else "more"
        differing = [case.id for case in regraded if any(_differs(*pair) for pair in _pairs(case))]
        text = f"The judge passes {direction} of the same outputs (p = {tails.two_sided:.2g})."
        return Reason("judge", text, differing)
    return None


def _confirmed_on_outputs(comparison: Comparison, alphas: Alphas) -> Reason | None:
    confirmed = [suspect.case.id for suspect in case_suspects(comparison, alphas) if suspect.state() == "confirmed"]
    if not confirmed:
        return None
    return naming_cases("judge", "The judge grades the same outputs differently, confirmed by asking again", confirmed)


def _confirmed_on_labelled(suspects: list[LabelledSuspect]) -> Reason | None:
    confirmed = next((suspect for suspect in suspects if suspect.state() == "confirmed"), None)
    if confirmed is None:
        return None
    fact = confirmed.lost_facts()[0]
    change = "changed its level" if fact.what == "level" else "lost its quote"
    where = f"for {code(fact.criterion)} on a labelled text of {code(confirmed.answer.case_id)}"
    others = f" It differs on {counted(len(suspects), 'labelled text')} in all." if len(suspects) > 1 else ""
    text = f"The judge {change} {where}, confirmed by asking again.{others}"
    return Reason("judge", text, [confirmed.answer.case_id])


def judge_effect(comparison: Comparison, alphas: Alphas) -> tuple[JudgeEffect | None, list[Reason]]:
    """Describes how the grading changed, if it did, and gives the reasons for which that trips the gate."""
    regraded = _regraded(comparison)
    if not (regraded or comparison.labelled):
        return None, []
    suspects = labelled_suspects(comparison, alphas)
    change = paired_change(
        PairedPasses(case.cluster, passes(case.accepted), passes(case.regraded), case.grading_changed)
        for case in comparison.cases
    )
    effect = JudgeEffect(
        **structs.asdict(change),
        regraded=len(regraded),
        harsher=[case.id for case in regraded if sum(passes(case.regraded)) < sum(passes(case.accepted))],
        milder=[case.id for case in regraded if sum(passes(case.regraded)) > sum(passes(case.accepted))],
        labelled=[
            LabelledChange(suspect.answer.case_id, fact.criterion, fact.what)
            for suspect in suspects
            for fact in suspect.lost_facts(judgements=1)
        ],
    )
    on_outputs = shows_without_sampling(comparison, alphas) or _confirmed_on_outputs(comparison, alphas)
    return effect, [reason for reason in (on_outputs, _confirmed_on_labelled(suspects)) if reason]
