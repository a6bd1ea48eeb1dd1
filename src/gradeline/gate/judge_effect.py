"""What the grading changed: the same outputs under another judge, rubric or checks. It trips in either direction."""

from typing import Any

from msgspec import structs

from gradeline.common.wording import code, counted, named
from gradeline.core.rows import FIRST_RECHECK_SAMPLE, Grade, Judgement, Recheck
from gradeline.gate.comparison import Comparison
from gradeline.gate.confirming import confirm
from gradeline.gate.pairing import paired_change, passes
from gradeline.gate.reasons import Reason
from gradeline.stats.permutation import permutation_test
from gradeline.stats.power import streak_needed
from gradeline.suite import status_of
from gradeline.trust.calibration import Text, question_about

# One confirmed change is enough to know that the judge moved.
ENOUGH_CONFIRMED = 1


def _differs(old: Grade, new: Grade) -> bool:
    return old.status not in ("error", new.status)


def _without_chance(old: Grade, new: Grade) -> bool:
    """Whether a check or a pass mark changed the grade, so that no judge's noise had a part in it."""
    by_checks = status_of(new.checks, (score.passed for score in old.criteria.values()), old.error) != old.status
    return _differs(old, new) and (by_checks or new.request in (old.request, ""))


def _confirmed_cases(c: Comparison, pairs: dict[str, list[tuple[Grade, Grade]]]) -> list[str]:
    def draw(due: list[tuple[str, int]]) -> list[bool]:
        turns = [(sample - FIRST_RECHECK_SAMPLE) % len(pairs[name]) for name, sample in due]
        asked = [structs.replace(c.baseline.outputs[n][t], sample=s) for (n, s), t in zip(due, turns, strict=True)]
        return [_differs(pairs[new.id][t][0], new) for new, t in zip(c.grade(asked, "judge"), turns, strict=True)]

    streak = streak_needed(len(pairs), c.samples, c.alpha("judge_cases"))
    suspects = [name for name, both in pairs.items() if len(both) > 1 and all(_differs(*two) for two in both)]
    return confirm({name: streak - len(pairs[name]) for name in suspects}, draw, ENOUGH_CONFIRMED).confirmed


def _on_outputs(c: Comparison, pairs: dict[str, list[tuple[Grade, Grade]]]) -> Reason | None:
    if certain := [name for name, both in pairs.items() if any(_without_chance(*two) for two in both)]:
        text = f"Changed checks or pass marks grade the same outputs differently in {counted(len(certain))}"
        return Reason(kind="judge", text=f"{text}: {named(certain)}.")
    tails = permutation_test((passes([old]), passes([new])) for both in pairs.values() for old, new in both)
    if tails.two_sided <= c.alpha("judge"):
        way = "fewer" if tails.lower < tails.upper else "more"
        return Reason(kind="judge", text=f"The judge passes {way} of the same outputs (p = {tails.two_sided:.2g}).")
    if confirmed := _confirmed_cases(c, pairs):
        text = f"The judge grades the same outputs differently, confirmed by asking again: {named(confirmed)}."
        return Reason(kind="judge", text=text)
    return None


def _view(judgement: Judgement) -> dict[tuple[str, str], object]:
    """What must stay as it was on a labelled text."""
    levels = {(name, "level"): score.level for name, score in judgement.criteria.items()}
    return {**levels, **{(name, "quote"): True for name, score in judgement.criteria.items() if score.quote_found}}


def _on_labelled(c: Comparison) -> tuple[list[dict[str, str]], Reason | None]:
    """What was steady in the baseline and differs now, and a reason if asking again confirms any of it."""
    suspects: dict[Text, dict[tuple[str, str], object]] = {}
    ways = 0
    for text, (earlier, row) in c.rejudged.items():
        criteria = {criterion.name: criterion for criterion in question_about(c.suite, text, 0).rubric.criteria}
        ways += sum(len(criterion.levels) for criterion in criteria.values())
        steady = set.intersection(*(set(_view(old).items()) for old in earlier))
        if changed := {what: was for what, was in steady - _view(row).items() if what[0] in criteria}:
            suspects[text] = dict(sorted(changed.items()))
    changes = [{"id": text[0], "criterion": name, "what": what} for text in suspects for name, what in suspects[text]]

    def draw(due: list[tuple[Text, int]]) -> list[bool]:
        judgements = c.suite.ask([question_about(c.suite, text, sample) for text, sample in due])
        for (text, sample), judgement in zip(due, judgements, strict=True):
            c.rechecks.append(Recheck(text[0], sample, "label", None, judgement.levels, judgement.replies))
            suspects[text] = {what: was for what, was in suspects[text].items() if _view(judgement).get(what) != was}
        return [bool(suspects[text]) for text, _ in due]

    streak = streak_needed(ways, c.samples, c.alpha("labelled"))
    for text in confirm(dict.fromkeys(suspects, streak - 1), draw, ENOUGH_CONFIRMED).confirmed:
        name, what = next(iter(suspects[text]))
        change = f"changed its level for {code(name)}" if what == "level" else f"lost its quote for {code(name)}"
        others = f" It differs on {counted(len(suspects), 'labelled text')} in all." if len(suspects) > 1 else ""
        words = f"The judge {change} on a labelled text of {code(text[0])}, confirmed by asking again.{others}"
        return changes, Reason(kind="judge", text=words)
    return changes, None


def judge_effect(c: Comparison) -> tuple[dict[str, Any] | None, list[Reason]]:
    if not (c.regraded or c.rejudged):
        return None, []
    pairs = {name: list(zip(c.baseline.grades[name], c.today[name], strict=True)) for name in c.regraded}
    changes, on_labelled = _on_labelled(c)
    shifts = {
        name: sum((new.status == "pass") - (old.status == "pass") for old, new in both) for name, both in pairs.items()
    }
    effect = paired_change({name: c.baseline.grades[name] for name in c.today}, c.today, c.regraded)
    lists = {
        "regraded": len(pairs),
        "harsher": [name for name, shift in shifts.items() if shift < 0],
        "milder": [name for name, shift in shifts.items() if shift > 0],
        "labelled": changes,
    }
    return {**effect, **lists}, [reason for reason in (_on_outputs(c, pairs), on_labelled) if reason]
