"""What trips the gate whatever chance may have done: errors, must_pass and limits."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import msgspec

from gradeline.common.errors import GradelineError, unknown
from gradeline.common.wording import code, counted, named
from gradeline.core.gate import Reason
from gradeline.core.metrics import Metrics
from gradeline.core.reads import Input
from gradeline.gate.evidence import CaseEvidence, Comparison, Evidence
from gradeline.gate.reasons import naming_cases
from gradeline.project import layout
from gradeline.project.params import Gate, Limit

SLACK = 1e-9


def _numbers(tree: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, float | None]]:
    for key, value in tree.items():
        if isinstance(value, dict):
            yield from _numbers(value, f"{prefix}{key}.")
        elif value is None or isinstance(value, int | float):
            yield f"{prefix}{key}", value


def flat_metrics(metrics: Metrics) -> dict[str, float | None]:
    """Every number by its dotted name. Where two stages use one name, `grade` has it, and `STAGE.NAME` is the other."""
    stages = msgspec.to_builtins(metrics)
    flat: dict[str, float | None] = {"corrected.pass_rate": None, "corrected.low": None}
    flat.update(_numbers(stages))
    for stage in reversed(stages.values()):
        flat.update(_numbers(stage))
    return flat


def _breaches(limit: Limit, value: float | None, was: float | None) -> Iterator[str]:
    if value is None:
        yield "is undefined, so its limit cannot be checked"
        return
    if limit.min is not None and value < limit.min - SLACK:
        yield f"is {value:.4g}, under its floor of {limit.min:g}"
    if limit.max is not None and value > limit.max + SLACK:
        yield f"is {value:.4g}, over its ceiling of {limit.max:g}"
    if was is not None and limit.drop is not None and was - value > limit.drop + SLACK:
        yield f"fell from {was:.4g} to {value:.4g}, by more than {limit.drop:g}"
    if was is not None and limit.rise is not None and value - was > limit.rise + SLACK:
        yield f"rose from {was:.4g} to {value:.4g}, by more than {limit.rise:g}"


def _limits(evidence: Evidence) -> Iterator[Reason]:
    now = flat_metrics(evidence.metrics)
    before = flat_metrics(evidence.comparison.accepted) if evidence.comparison else {}
    for name, limit in evidence.params.limits.items():
        # A check or criterion drops out of the metrics when every output errs, and its limit must then trip.
        if name not in now and name not in before:
            raise GradelineError(f"{layout.PARAMS}: gate.limits: {unknown('metric', name, now)}")
        for breach in _breaches(limit, now.get(name), before.get(name)):
            yield Reason("limit", f"{code(name)} {breach}.")


def has_too_many_errors(params: Gate, metrics: Metrics) -> bool:
    counts = metrics.grade
    return counts.errors > params.max_errors * (counts.graded + counts.errors) + SLACK


def standing_reasons(evidence: Evidence) -> Iterator[Reason]:
    """The reasons that need no statistical test: too many errors, must_pass and limits."""
    params, counts = evidence.params, evidence.metrics.grade
    if has_too_many_errors(params, evidence.metrics):
        graded = f"{counts.graded:,} of {counts.graded + counts.errors:,} graded"
        yield Reason("errors", f"Only {graded}: gate.max_errors is {params.max_errors:g}.")
    for tag, (failed, erred) in evidence.must_pass.items():
        if failed:
            yield naming_cases("target", f"{counted(len(failed))} of the must_pass tag {code(tag)} failed", failed)
        if erred:
            yield naming_cases("errors", f"{counted(len(erred))} of the must_pass tag {code(tag)} erred", erred)
    if params.limits:
        yield from _limits(evidence)


def _is_looser(old: Limit, new: Limit) -> bool:
    lower_floor = old.min is not None and (new.min is None or new.min < old.min)
    ceilings = ((old.max, new.max), (old.drop, new.drop), (old.rise, new.rise))
    return lower_floor or any(was is not None and (now is None or now > was) for was, now in ceilings)


def weaker_gate(old: Gate | None, new: Gate) -> list[Reason]:
    """Trips on any gate param that was loosened. Otherwise a change could switch off the rule that it breaks."""
    if old is None:
        return []
    is_weaker = {
        "alpha": new.alpha < old.alpha,
        "must_pass": not set(old.must_pass) <= set(new.must_pass),
        "max_errors": new.max_errors > old.max_errors,
        "max_broken": new.max_broken > old.max_broken,
        "samples": new.samples < old.samples,
        "old_side": old.old_side and not new.old_side,
        **{f"limits.{name}": _is_looser(limit, new.limits.get(name, Limit())) for name, limit in old.limits.items()},
    }
    names = [f"gate.{name}" for name, applies in is_weaker.items() if applies]
    return [Reason("limit", f"The gate is weaker than the baseline's: {named(names)}.")] if names else []


def _changed_in_both_ways(comparison: Comparison) -> list[CaseEvidence]:
    return [case for case in comparison.cases + comparison.edited if case.target_changed and case.grading_changed]


def _has_failed_something(comparison: Comparison, metrics: Metrics) -> bool:
    in_run = any(rate.failed for rate in metrics.grade.criteria.values())
    in_baseline = any(outcome.of_judge == "fail" for case in comparison.cases for outcome in case.regraded)
    in_labelled = metrics.agree.judged_pass < metrics.agree.n
    return in_run or in_baseline or in_labelled or any(probe.lowered for probe in metrics.probe.probes.values())


def unproven_judge(comparison: Comparison, metrics: Metrics) -> list[Reason]:
    """Trips if the target and the judge both changed, and the new judge has failed nothing.

    A judge that passes everything agrees with a baseline in which everything passed, and hides any regression.
    """
    both_changed = comparison.judge_changed and any(case.is_judged for case in _changed_in_both_ways(comparison))
    if not both_changed or _has_failed_something(comparison, metrics):
        return []
    text = (
        "The target and the judge both changed, and this judge has failed no output, labelled text or probe. "
        "Change them one at a time, or label a text that should fail."
    )
    return [Reason("judge", text)]


def unproven_embeddings(comparison: Comparison, metrics: Metrics) -> list[Reason]:
    """A threshold of likeness means something else under each model, so a new one may let any output pass."""
    old, new = (each.grade.inputs.get("embedding model") for each in (comparison.accepted, metrics))
    if not (old and new and old != new and _changed_in_both_ways(comparison)):
        return []
    return [Reason("judge", "The target and the embedding model both changed. Change them one at a time.")]


def newly_ignored(changed: Sequence[str]) -> list[Reason]:
    if not changed:
        return []
    inputs = named(list(dict.fromkeys(Input.named(name).describe() for name in changed)))
    return [
        Reason("limit", f"What the baseline read has changed, and went untested since it is now ignored: {inputs}.")
    ]
