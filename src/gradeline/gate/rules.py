"""What trips the wire whatever chance may have done: errors, must_pass and limits."""

from collections.abc import Iterator, Mapping
from typing import Any

from gradeline.common.errors import GradelineError, unknown
from gradeline.common.wording import code, counted, named
from gradeline.gate.reasons import Reason
from gradeline.project import layout
from gradeline.project.params import Gate, Limit
from gradeline.project.runs import MEASURING_STAGES, Metrics, Run

SLACK = 1e-9


def _numbers(detail: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, float | None]]:
    for key, value in detail.items():
        if isinstance(value, dict):
            yield from _numbers(value, f"{prefix}{key}.")
        elif value is None or isinstance(value, int | float):
            yield f"{prefix}{key}", value


def flat_metrics(metrics: Metrics) -> dict[str, float | None]:
    """Every number by its dotted name. Where two stages use one name, `grade` has it, and `STAGE.NAME` is the other."""
    bare = {name: value for stage in reversed(MEASURING_STAGES) for name, value in _numbers(metrics[stage])}
    return {"corrected.pass_rate": None, "corrected.low": None} | dict(_numbers(metrics)) | bare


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


def _limits(gate: Gate, metrics: Metrics, accepted: Metrics | None) -> Iterator[Reason]:
    now, before = flat_metrics(metrics), flat_metrics(accepted) if accepted else {}
    for name, limit in gate.limits.items():
        if name not in now:
            raise GradelineError(f"{layout.PARAMS}: gate.limits: {unknown('metric', name, now)}")
        for breach in _breaches(limit, now[name], before.get(name)):
            yield Reason(kind="limit", text=f"{code(name)} {breach}.")


def too_many_errors(gate: Gate, run: Run) -> bool:
    counts = run.metrics["grade"]
    return bool(counts["errors"] > gate.max_errors * (counts["passed"] + counts["failed"] + counts["errors"]) + SLACK)


def standing_reasons(gate: Gate, run: Run, accepted: Metrics | None) -> Iterator[Reason]:
    counts = run.metrics["grade"]
    if too_many_errors(gate, run):
        graded = counts["passed"] + counts["failed"]
        text = f"Only {graded:,} of {graded + counts['errors']:,} graded: gate.max_errors is {gate.max_errors:g}."
        yield Reason(kind="errors", text=text)
    for tag in gate.must_pass:
        tagged = {name: {grade.status for grade in run.grades[name]} for name, c in run.cases.items() if tag in c.tags}
        if failed := [name for name, statuses in tagged.items() if "fail" in statuses]:
            yield Reason(
                kind="target", text=f"{counted(len(failed))} of the must_pass tag {code(tag)} failed: {named(failed)}."
            )
        if erred := [name for name, statuses in tagged.items() if "error" in statuses]:
            yield Reason(
                kind="errors", text=f"{counted(len(erred))} of the must_pass tag {code(tag)} erred: {named(erred)}."
            )
    if gate.limits:
        yield from _limits(gate, run.metrics, accepted)
