"""What the report says first: how its run differs from another, and in which cases."""

from typing import NamedTuple

from msgspec import Struct

from gradeline.common.wording import code, counted
from gradeline.core.gate import Change, GateResult
from gradeline.experiments.diff import compare_runs
from gradeline.experiments.sandbox import NOT_COMPARED
from gradeline.project import layout
from gradeline.project.runs import Baseline, Run
from gradeline.reports import figures
from gradeline.reports.summary import why


class Flag(NamedTuple):
    """Some cases that the page can filter by."""

    words: str
    case_ids: list[str]
    is_shown_on_cases: bool = True


class Sentence(NamedTuple):
    markdown: str
    flag: str = ""  # of the cases that it is about


class Changes(NamedTuple):
    title: str
    tone: str
    sentences: list[Sentence]
    against: str
    flags: dict[str, Flag]  # the gravest first
    change: Change | None = None
    gate: GateResult | None = None  # only if the comparison is the gate's own


class _Headline(Struct):
    verdict: str


def _gate_of(run: Run) -> GateResult | None:
    """A baseline has no verdict of its own, and neither has a variant of a sweep."""
    if isinstance(run, Baseline) or not run.files.exists(layout.detail("gate")):
        return None
    # A variant's dvc.lock still lists the file of details, so DVC says that it exists.
    headline = run.files.record(layout.METRICS / "gate.json", _Headline)
    return None if headline.verdict == NOT_COMPARED else run.gate


def _with_cases(flags: dict[str, Flag]) -> dict[str, Flag]:
    return {name: flag for name, flag in flags.items() if flag.case_ids}


def _by_the_gate(run: Run, gate: GateResult) -> Changes:
    of_reasons = {
        f"reason-{number}": Flag(f"the verdict's reason {number}", reason.cases, is_shown_on_cases=False)
        for number, reason in enumerate(gate.reasons, 1)
    }
    in_verdict = dict.fromkeys(case_id for reason in gate.reasons for case_id in reason.cases)
    flags = {
        "broke": Flag("newly failing" if gate.stored else "broke", gate.broke),
        "verdict": Flag("in the verdict", list(in_verdict)),
        "unconfirmed": Flag("unconfirmed", gate.unconfirmed),
        "harsher": Flag("graded lower", gate.judge.harsher if gate.judge else []),
        "milder": Flag("graded higher", gate.judge.milder if gate.judge else []),
        "fixed": Flag("fixed", gate.fixed),
        "flaky": Flag("flaky", gate.flaky),
        "added": Flag("added", gate.added),
        "edited": Flag("edited", gate.edited),
        "removed": Flag("removed", gate.removed),
    }
    sentences = [Sentence(reason.text, flag) for reason, flag in zip(gate.reasons, of_reasons, strict=True)]
    sentences = sentences or list(map(Sentence, why(run)))
    title = gate.verdict.replace("_", " ")
    return Changes(title, gate.verdict, sentences, "baseline", _with_cases(flags | of_reasons), gate, gate)


def _by_difference(run: Run, before: Run, against: str) -> Changes:
    diff = compare_runs(before, run)
    flags = {
        "broke": Flag("newly failing", diff.cases["broke"]),
        "erred": Flag("newly erring", diff.cases["erred"]),
        "fixed": Flag("fixed", diff.cases["fixed"]),
        "changed": Flag("changed", diff.cases["changed"]),
        "added": Flag("added", diff.pairing.added),
        "edited": Flag("edited", diff.pairing.edited),
        "removed": Flag("removed", diff.pairing.removed),
    }
    lost, fixed = len(diff.cases["broke"]) + len(diff.cases["erred"]), len(diff.cases["fixed"])
    net = figures.net_change(diff.change, diff.p_two_sided)
    sentences = [f"The net change on {counted(len(diff.pairing.paired))} is {net}."]
    sentences.append(f"No case was sampled again for this comparison with {code(against)}, so none is confirmed.")
    if gate := _gate_of(run):
        sentences.append(f"Against its own baseline, this run's verdict is {code(gate.verdict)}.")
    title = f"Against {against}: {lost:,} newly failing, {fixed:,} fixed"
    tone = "fail" if lost > fixed else "flaky" if lost else "tag"
    return Changes(title, tone, list(map(Sentence, sentences)), against, _with_cases(flags), diff.change)


def find_changes(run: Run, before: Run | None, against: str) -> Changes:
    if against == "baseline" and (gate := _gate_of(run)):
        return _by_the_gate(run, gate)
    if before:
        return _by_difference(run, before, against)
    return Changes("Not compared", "tag", [Sentence("`--against REV` compares this run with another.")], against, {})
