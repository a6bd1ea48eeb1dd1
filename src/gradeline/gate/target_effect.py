"""What the target changed: new outputs against the baseline's, under one and the same grading."""

from collections.abc import Iterator
from statistics import fmean

from msgspec import structs

from gradeline.common.wording import counted, named
from gradeline.core.gate import GateResult, Reason
from gradeline.core.outcome import always, count, passes
from gradeline.gate.alpha import Alphas
from gradeline.gate.broad_drops import broad_drops, change_of, run_tails
from gradeline.gate.evidence import Comparison
from gradeline.gate.reasons import naming_cases
from gradeline.gate.suspects import MOST_TIME_OUTS, Suspect, Suspects
from gradeline.project.params import Gate
from gradeline.stats.power import detectable_drop


def _ids(suspects: list[Suspect]) -> list[str]:
    return [suspect.case.id for suspect in suspects]


def _detectable_drop(comparison: Comparison, alphas: Alphas, moved_both_ways: int) -> float | None:
    samples = [values for case in comparison.cases if (values := passes(case.before))]
    if not samples:
        return None
    variances = [sum(s) * (len(s) - sum(s)) / (len(s) * (len(s) - 1)) for s in samples if len(s) > 1]
    # One sample a case says nothing of noise. Cases that moved both ways are then its only measure.
    noise = sum(variances) or moved_both_ways
    after = max(len(case.now) for case in comparison.cases)
    rates, alpha = [fmean(values) for values in samples], alphas.overall + alphas.second_look
    return detectable_drop(rates, noise, max(map(len, samples)), after, alpha)


def _is_tolerated(params: Gate, broken: list[Suspect]) -> bool:
    has_must_pass = any(tag in params.must_pass for suspect in broken for tag in suspect.case.tags)
    return len(broken) <= params.max_broken and not has_must_pass


def _broken_reason(broken: list[Suspect], unconfirmed: int) -> Reason:
    sentences = [f"{counted(len(broken))} broke, confirmed by sampling again: {named(_ids(broken))}."]
    if unconfirmed:
        sentences.append(f"{counted(unconfirmed, 'more case')} failed without being confirmed.")
    on_both_sides = [s for s in broken if count("fail", s.old_samples) > count("pass", s.old_samples)]
    if on_both_sides:
        sentences.append(
            f"The baseline's target now fails {named(_ids(on_both_sides))} too, "
            "so something outside the repository has changed."
        )
    return Reason("target", " ".join(sentences), _ids(broken))


def _error_reasons(confirmed: list[Suspect]) -> Iterator[Reason]:
    if hanging := _ids([suspect for suspect in confirmed if suspect.hangs]):
        text = f"{counted(len(hanging))} that the baseline graded timed out {MOST_TIME_OUTS} times"
        yield naming_cases("errors", text, hanging)
    if erring := _ids([suspect for suspect in confirmed if suspect.only_erred and not suspect.hangs]):
        text = f"{counted(len(erring))} that the baseline graded now gave errors, confirmed by sampling again"
        yield naming_cases("errors", text, erring)


def suspects_reasons(params: Gate, suspects: Suspects) -> list[Reason]:
    confirmed, reasons = suspects.in_state("confirmed"), []
    broken = [suspect for suspect in confirmed if not (suspect.only_erred or suspect.hangs)]
    if broken and not _is_tolerated(params, broken):
        reasons.append(_broken_reason(broken, len(suspects.in_state("open"))))
    elif not (params.max_broken or confirmed) and suspects.are_worse_together():
        worst_first = _ids(sorted((s for s in suspects.in_pairs if s.gain > 1), key=lambda suspect: -suspect.gain))
        text = "Sampled on both sides, these cases got worse, though none is confirmed by itself"
        reasons.append(naming_cases("target", text, worst_first))
    return [*reasons, *_error_reasons(confirmed)]


def _stored_errors(comparison: Comparison) -> list[Reason]:
    """A stored output cannot be sampled again, so one that has become an error is as confirmed as it can be."""
    erring = [case.id for case in comparison.tested if passes(case.before) and always("error", case.now)]
    if not (comparison.stored and erring):
        return []
    return [naming_cases("errors", f"{counted(len(erring))} that the baseline graded now gave an error", erring)]


def target_effect(params: Gate, comparison: Comparison, alphas: Alphas) -> GateResult:
    """The part of the gate's result that is about the target. Its verdict is still to be set."""
    tested, suspects = comparison.tested, Suspects(comparison, alphas)
    graded = [case for case in tested if passes(case.before)]
    lost = [case.id for case in graded if all(passes(case.before)) and always("fail", case.now)]
    fixed = [case.id for case in graded if not any(passes(case.before)) and always("pass", case.now)]
    confirmed, unconfirmed = suspects.in_state("confirmed"), _ids(suspects.in_state("open"))
    unsteady = [case.id for case in tested if len(set(passes(case.before))) > 1 and not always("pass", case.now)]
    not_flaky = {*_ids(confirmed), *unconfirmed}
    tails = run_tails(tested)
    return GateResult(
        **structs.asdict(change_of(comparison.cases)),
        verdict="PASS",
        reasons=[*suspects_reasons(params, suspects), *_stored_errors(comparison), *broad_drops(comparison, alphas)],
        p=tails.lower if tested else None,
        p_two_sided=tails.two_sided if tested else None,
        detectable_drop=_detectable_drop(comparison, alphas, min(len(lost), len(fixed))),
        broke=lost if comparison.stored else _ids([s for s in confirmed if count("pass", s.case.before)]),
        fixed=fixed,
        flaky=[name for name in dict.fromkeys(_ids(suspects.in_state("cleared")) + unsteady) if name not in not_flaky],
        unconfirmed=unconfirmed,
        tested=len(tested),
        sampled_on_both_sides=sum(bool(suspect.case.rounds) for suspect in suspects.in_pairs),
    )
