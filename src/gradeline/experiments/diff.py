"""Two runs, case by case. No model is called, so nothing here is confirmed by sampling again."""

from collections.abc import Sequence
from statistics import fmean
from typing import Literal

from msgspec import Struct

from gradeline.core.gate import Acceptance, Change
from gradeline.core.grade import pass_values
from gradeline.core.outcome import requests_of
from gradeline.gate.pairing import PairedPasses, Pairing, pair, paired_change
from gradeline.project import layout
from gradeline.project.runs import GradedSample, Run
from gradeline.stats.clusters import Clusters
from gradeline.stats.permutation import cluster_totals, permutation_test

Kind = Literal["broke", "erred", "fixed", "changed"]


class Diff(Struct):
    pairing: Pairing
    cases: dict[Kind, list[str]]
    change: Change
    p: float  # of a drop
    p_two_sided: float
    regraded: int  # cases whose judge, rubric or checks differ
    baseline_moved: bool


def _kind_of_change(before: Run, after: Run, case_id: str, old: list[int], new: list[int]) -> Kind | None:
    if old and not new:
        return "erred"
    if old and new and fmean(old) != fmean(new):
        return "broke" if fmean(new) < fmean(old) else "fixed"
    is_same = before.sample_to_show(case_id).output.answer == after.sample_to_show(case_id).output.answer
    return None if is_same and bool(old) == bool(new) else "changed"


def _acceptance(run: Run) -> Acceptance | None:
    return run.files.record(layout.BASELINE, Acceptance) if run.files.exists(layout.BASELINE) else None


def compare_runs(before: Run, after: Run) -> Diff:
    pairing = pair(before.cases, after.cases)
    cases: dict[Kind, list[str]] = {"broke": [], "erred": [], "fixed": [], "changed": []}
    both_sides, regraded, clusters = [], 0, Clusters()
    for case_id in pairing.paired:
        old_grades, new_grades = before.grades[case_id][: before.draws(case_id)], after.grades[case_id]
        old = pass_values(grade.status for grade in old_grades)
        new = pass_values(grade.status for grade in new_grades[: after.draws(case_id)])
        outputs = before.outputs[case_id] + after.outputs[case_id]
        both_sides.append((clusters.add_case(requests_of(outputs, old_grades + new_grades)), old, new))
        if old_grades[0].grader != new_grades[0].grader:
            regraded += 1
        if kind := _kind_of_change(before, after, case_id, old, new):
            cases[kind].append(case_id)
    any_differ = any(cases.values())
    both_sides = [(clusters.of(number), old, new) for number, old, new in both_sides]
    tails = permutation_test(cluster_totals(both_sides))
    return Diff(
        pairing=pairing,
        cases=cases,
        change=paired_change(PairedPasses(*sides, any_differ) for sides in both_sides),
        p=tails.lower,
        p_two_sided=tails.two_sided,
        regraded=regraded,
        baseline_moved=_acceptance(before) != _acceptance(after),
    )


def contrasting_places(old: Sequence[GradedSample], new: Sequence[GradedSample]) -> tuple[int, int]:
    """The old and the new sample that best show how a case changed: one that passed beside one that did not."""
    old_passes, new_passes = ([sample.grade.status == "pass" for sample in side] for side in (old, new))
    new_place = new_passes.index(False) if False in new_passes else 0
    wanted = not new_passes[new_place]
    old_place = old_passes.index(wanted) if wanted in old_passes else 0
    return old_place, new_place


def contrasting_samples(before: Run, after: Run, case_id: str) -> tuple[GradedSample, GradedSample]:
    old, new = before.samples(case_id), after.samples(case_id)
    old_place, new_place = contrasting_places(old, new)
    return old[old_place], new[new_place]
