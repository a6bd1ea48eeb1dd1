"""What the target changed: new outputs against the baseline's, under one and the same grading."""

from dataclasses import dataclass
from statistics import fmean

from msgspec import structs

from gradeline.common.wording import counted, named
from gradeline.core.gate import GateResult, Reason
from gradeline.gate.alpha import Alphas
from gradeline.gate.broad_drops import broad_drops, change_of, drop_p
from gradeline.gate.evidence import CaseEvidence, Comparison, Outcome, always, passes
from gradeline.gate.streaks import State, streak_state
from gradeline.stats.power import detectable_drop, streak_needed

ENOUGH_CONFIRMED = 10


@dataclass
class Suspect:
    """A case that passed throughout the baseline and now does not, or was graded throughout and now errs."""

    case: CaseEvidence
    streak: int
    was_steady: bool

    @property
    def samples(self) -> list[Outcome]:
        return self.case.now + self.case.resampled

    @property
    def only_erred(self) -> bool:
        return always("error", self.samples)

    def is_off(self, outcome: Outcome) -> bool:
        return outcome.status != "pass" if self.was_steady else outcome.status == "error"

    def state(self) -> State:
        return streak_state([self.is_off(outcome) for outcome in self.samples], self.streak)


def suspects(comparison: Comparison, alphas: Alphas) -> list[Suspect]:
    if comparison.stored or not comparison.changed:
        return []
    streak = streak_needed(len(comparison.changed), comparison.samples, alphas.cases)
    always_graded = (case for case in comparison.changed if len(passes(case.before)) == len(case.before))
    candidates = (Suspect(case, streak, was_steady=always("pass", case.before)) for case in always_graded)
    return [suspect for suspect in candidates if all(map(suspect.is_off, suspect.case.now))]


def _detectable_drop(comparison: Comparison, alpha: float, moved_both_ways: int) -> float | None:
    samples = [values for case in comparison.cases if (values := passes(case.before))]
    if not samples:
        return None
    variances = [sum(s) * (len(s) - sum(s)) / (len(s) * (len(s) - 1)) for s in samples if len(s) > 1]
    # One sample a case says nothing of noise. Cases that moved both ways are then its only measure.
    noise = sum(variances) or moved_both_ways
    after = max(len(case.now) for case in comparison.cases)
    return detectable_drop([fmean(values) for values in samples], noise, max(map(len, samples)), after, alpha)


def _confirmed_reasons(confirmed: list[Suspect], unconfirmed: int) -> list[Reason]:
    reasons = []
    if failing := [suspect.case.id for suspect in confirmed if not suspect.only_erred]:
        more = f" {counted(unconfirmed, 'more case')} failed without being sampled again." if unconfirmed else ""
        text = f"{counted(len(failing))} broke, confirmed by sampling again: {named(failing)}.{more}"
        reasons.append(Reason("target", text))
    if erring := [suspect.case.id for suspect in confirmed if suspect.only_erred]:
        text = f"{counted(len(erring))} that the baseline graded gave an error on every try: {named(erring)}."
        reasons.append(Reason("errors", text))
    return reasons


def _stored_errors(comparison: Comparison) -> list[Reason]:
    """A stored output cannot be sampled again, so one that has become an error is as confirmed as it can be."""
    erring = [case.id for case in comparison.changed if passes(case.before) and always("error", case.now)]
    if not (comparison.stored and erring):
        return []
    return [Reason("errors", f"{counted(len(erring))} that the baseline graded now gave an error: {named(erring)}.")]


def target_effect(comparison: Comparison, alphas: Alphas) -> GateResult:
    """The part of the gate's result that is about the target. Its verdict is still to be set."""
    changed = comparison.changed
    by_state: dict[State, list[Suspect]] = {"open": [], "cleared": [], "confirmed": []}
    for suspect in suspects(comparison, alphas):
        by_state[suspect.state()].append(suspect)
    lost = [case.id for case in changed if always("pass", case.before) and always("fail", case.now)]
    fixed = [case.id for case in changed if always("fail", case.before) and always("pass", case.now)]
    unsteady = [case.id for case in changed if len(set(passes(case.before))) > 1 and not always("pass", case.now)]
    change, p = change_of(comparison.cases), drop_p(changed)
    reasons = _confirmed_reasons(by_state["confirmed"], len(by_state["open"]))
    reasons += _stored_errors(comparison)
    reasons += broad_drops(comparison, alphas, change, p)
    return GateResult(
        **structs.asdict(change),
        verdict="PASS",
        reasons=reasons,
        p=p if changed else None,
        detectable_drop=_detectable_drop(comparison, alphas.overall, min(len(lost), len(fixed))),
        broke=lost if comparison.stored else [s.case.id for s in by_state["confirmed"] if s.was_steady],
        fixed=fixed,
        flaky=list(dict.fromkeys([suspect.case.id for suspect in by_state["cleared"]] + unsteady)),
        unconfirmed=[suspect.case.id for suspect in by_state["open"]],
        tested=len(changed),
    )
