"""What the target changed: new outputs against the baseline's, under one and the same grading."""

from collections.abc import Callable, Iterable, Sequence
from math import comb
from statistics import fmean
from typing import Any

from gradeline.common.wording import code, counted, named
from gradeline.core.rows import Grade
from gradeline.gate.comparison import Comparison
from gradeline.gate.confirming import Confirmation, confirm
from gradeline.gate.pairing import always, paired_change, passed, passes
from gradeline.gate.reasons import Reason
from gradeline.stats.permutation import permutation_test
from gradeline.stats.power import detectable_drop, streak_needed

ENOUGH_CONFIRMED = 10
Value = Callable[[Grade], int | None]


def _confirm_suspects(c: Comparison, skip_errors: bool) -> tuple[Confirmation[str], set[str]]:
    """Suspects passed throughout and now do not, or were graded throughout and now err. Also those that only erred."""
    steady = {name for name in c.moved if not c.stored and always("pass", c.before[name])}
    erring = {name for name in c.moved if always("error", c.run.grades[name])}

    def off(grade: Grade) -> bool:
        return grade.status != "pass" if grade.id in steady else grade.status == "error"

    def draw(due: list[tuple[str, int]]) -> list[bool]:
        grades = c.grade(c.suite.generate([(c.run.cases[name], sample) for name, sample in due]), "target")
        erring.difference_update(grade.id for grade in grades if grade.status != "error")
        return [off(grade) for grade in grades]

    graded = (name for name in c.moved if len(passes(c.before[name])) == len(c.before[name]))
    suspects = [name for name in graded if all(map(off, c.run.grades[name]))]
    skipped = erring.intersection(suspects) if skip_errors else set()
    streak = streak_needed(len(c.moved), c.samples, c.alpha("cases"))
    needed = {name: streak - len(c.run.grades[name]) for name in suspects if name not in skipped}
    found = confirm(needed, draw, ENOUGH_CONFIRMED)
    found.unconfirmed += [name for name in suspects if name in skipped]
    return found, erring


def _score(grade: Grade) -> int | None:
    return None if grade.score is None else round(grade.score)


def _totals(cases: Iterable[Sequence[Grade]], value: Value) -> list[int]:
    """For each sample, the sum over these cases. A sample in which one of them has no value is left out."""
    rows = ([value(grade) for grade in grades] for grades in cases)
    return [sum(v or 0 for v in sample) for sample in zip(*rows, strict=False) if None not in sample]


def _drop_p(c: Comparison, names: Iterable[str], value: Value = passed) -> float:
    """Cases that ask the same thing share their calls, and so their luck: they count as one."""
    clusters: dict[str, list[str]] = {}
    for name in names:
        if _totals([c.before[name]], value) and _totals([c.run.grades[name]], value):
            clusters.setdefault(c.run.outputs[name][0].key or name, []).append(name)
    return permutation_test(
        (_totals((c.before[name] for name in some), value), _totals((c.run.grades[name] for name in some), value))
        for some in clusters.values()
    ).lower


def _tag_drops(c: Comparison) -> Iterable[Reason]:
    alpha = c.alpha("tags")
    before, after = (len(grades[c.moved[0]]) for grades in (c.before, c.run.grades))
    # A tag too small ever to reach the threshold takes no share of it.
    tags = {tag: names for tag, names in c.tags.items() if comb(before + after, after) ** -len(names) <= alpha}
    for tag, names in tags.items():
        if (p := _drop_p(c, names)) <= alpha / len(tags):
            change = paired_change({name: c.before[name] for name in names}, c.run.grades, names)["change"] or 0
            yield Reason(
                kind="target",
                text=f"The pass rate of the tag {code(tag)} fell {-100 * change:.1f} points (p = {p:.2g}).",
            )


def _broad_drops(c: Comparison, change: float, p: float) -> Iterable[Reason]:
    if p <= c.alpha("overall"):
        yield Reason(
            kind="target", text=f"The pass rate fell {-100 * change:.1f} points on the same cases (p = {p:.2g})."
        )
    if c.tags:
        yield from _tag_drops(c)
    if (p := _drop_p(c, c.moved, _score)) <= c.alpha("score"):
        scores = ((_totals([c.before[name]], _score), _totals([c.run.grades[name]], _score)) for name in c.moved)
        fall = fmean(fmean(old) - fmean(new) for old, new in scores if old and new)
        yield Reason(kind="target", text=f"The rubric score fell by {fall:.1f} on the same cases (p = {p:.2g}).")


def _detectable_drop(c: Comparison, lost: int, fixed: int) -> float | None:
    samples = [found for grades in c.before.values() if (found := passes(grades))]
    if not samples:
        return None
    # One sample a case says nothing of noise; cases that moved both ways are then its only measure.
    noise = sum(sum(s) * (len(s) - sum(s)) / (len(s) * (len(s) - 1)) for s in samples if len(s) > 1) or min(lost, fixed)
    before, after = max(map(len, samples)), c.suite.params.generate.repeats
    return detectable_drop([fmean(found) for found in samples], noise, before, after, c.alpha("overall"))


def target_effect(c: Comparison, too_many_errors: bool) -> tuple[dict[str, Any], list[Reason]]:
    now, reasons = c.run.grades, []
    found, erring = _confirm_suspects(c, skip_errors=too_many_errors)
    lost = [name for name in c.moved if always("pass", c.before[name]) and always("fail", now[name])]
    fixed = [name for name in c.moved if always("fail", c.before[name]) and always("pass", now[name])]
    if failing := [name for name in found.confirmed if name not in erring]:
        more = f" {counted(len(found.unconfirmed))} more may have." if found.unconfirmed else ""
        text = f"{counted(len(failing))} broke, confirmed by sampling again: {named(failing)}.{more}"
        reasons.append(Reason(kind="target", text=text))
    if errors := [name for name in found.confirmed if name in erring]:
        text = f"{counted(len(errors))} that the baseline graded gave an error on every try: {named(errors)}."
        reasons.append(Reason(kind="errors", text=text))
    change, p = paired_change(c.before, now, c.moved), _drop_p(c, c.moved)
    reasons += _broad_drops(c, change["change"] or 0, p)
    unsteady = [name for name in c.moved if len(set(passes(c.before[name]))) > 1 and not always("pass", now[name])]
    return change | {
        "p": p if c.moved else None,
        "detectable_drop": _detectable_drop(c, len(lost), len(fixed)),
        "broke": lost if c.stored else [name for name in found.confirmed if always("pass", c.before[name])],
        "fixed": fixed,
        "flaky": list(dict.fromkeys(found.cleared + unsteady)),
        "unconfirmed": found.unconfirmed,
    }, reasons
