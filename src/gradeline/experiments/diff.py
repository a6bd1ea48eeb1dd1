"""Two runs, case by case. No model is called, so nothing here is confirmed by sampling again."""

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from gradeline.common.wording import code, counted, cut, named
from gradeline.gate.pairing import pair, paired_change, passes
from gradeline.project import layout
from gradeline.project.runs import Baseline, Run
from gradeline.reports import figures, markdown
from gradeline.reports.summary import input_changes, metrics_table
from gradeline.reports.words import marked, short_diff
from gradeline.stats.permutation import permutation_test

KINDS = {"broke": "Broke", "erred": "Now errors", "fixed": "Fixed", "changed": "Other changed outputs"}
MOST_CHARACTERS = 1200


def kind_of_change(before: Run, after: Run, name: str) -> str | None:
    old, new = passes(before.grades[name]), passes(after.grades[name])
    if old and not new:
        return "erred"
    if old and new and fmean(old) != fmean(new):
        return "broke" if fmean(new) < fmean(old) else "fixed"
    was, now = before.telling_sample(name)[0], after.telling_sample(name)[0]
    return "changed" if (was.text, was.actions) != (now.text, now.actions) or bool(old) != bool(new) else None


def _accepted(run: Run) -> dict[str, Any] | None:
    return run.files.json(layout.BASELINE) if run.files.exists(layout.BASELINE) else None


@dataclass
class Diff:
    before: Run
    after: Run
    names: tuple[str, str]

    def __post_init__(self) -> None:
        before, after = self.before, self.after
        self.pairing = pair(before.cases, after.cases)
        kinds = {name: kind_of_change(before, after, name) for name in self.pairing.paired}
        self.cases = {kind: [name for name, found in kinds.items() if found == kind] for kind in KINDS}
        once = isinstance(before, Baseline) and before.metrics["generate"]["stored"]
        old = {name: before.grades[name][: 1 if once else None] for name in kinds}
        self.change = paired_change(old, after.grades, kinds if any(kinds.values()) else ())
        self.p = permutation_test((passes(old[name]), passes(after.grades[name])) for name in kinds).lower
        self.baseline_moved = _accepted(before) != _accepted(after)
        self.regraded = sum(before.grades[name][0].grader != after.grades[name][0].grader for name in kinds)

    def _case(self, name: str, most: int) -> dict[str, Any]:
        # What passed before is the telling sample of a case that broke.
        old = sorted(zip(self.before.outputs[name], self.before.grades[name], strict=True), key=lambda s: s[1].status)
        output, grade = self.after.telling_sample(name)
        was, old_grade = old[0] if grade.status == "pass" else old[-1]
        return {
            "id": name,
            "before": old_grade.status,
            "after": grade.status,
            "reasons": grade.reasons(),
            "diff": marked(short_diff(was.text, output.text, most)),
        }

    def as_json(self) -> dict[str, Any]:
        listed = [name for names in self.cases.values() for name in names]
        return {
            "before": {"revision": self.names[0], **self.before.metrics["grade"]},
            "after": {"revision": self.names[1], **self.after.metrics["grade"]},
            **self.change,
            "p": self.p,
            "baseline_moved": self.baseline_moved,
            "changed_inputs": [name for name, _, _ in figures.changed_inputs(self.before.metrics, self.after.metrics)],
            **self.cases,
            **{kind: getattr(self.pairing, kind) for kind in ("added", "removed", "edited")},
            "cases": [self._case(name, 10**9) for name in listed],
        }

    def _overview(self) -> Iterator[str]:
        counts = ", ".join(f"{len(self.cases[kind]):,} {kind}" for kind in ("broke", "fixed", "erred"))
        yield f"{counts}: {figures.points(self.change)} on {counted(len(self.pairing.paired))}, p = {self.p:.2g}."
        if self.baseline_moved:
            yield "The baseline moved too, so the tripwire does not see these changes. Review them here."
        if inputs := input_changes(self.before.metrics, self.after.metrics):
            yield f"Changed: {', '.join(inputs)}."
        if self.regraded:
            yield f"The judge, rubric or checks differ for {counted(self.regraded)}."
        for kind in ("added", "removed", "edited"):
            if names := getattr(self.pairing, kind):
                yield f"{counted(len(names))} {kind}: {named(names, 20)}"

    def parts(self, *, as_markdown: bool, with_text: bool, most_cases: int) -> list[str]:
        names = (code(self.names[0]), code(self.names[1])) if as_markdown else self.names
        parts = [f"{'## ' * as_markdown}{names[0]} to {names[1]}", markdown.bullets(list(self._overview()), 10)]
        parts.append(metrics_table(self.before.metrics, self.after.metrics, names))
        for kind, title in KINDS.items():
            listed = self.cases[kind]
            parts += [f"{'### ' * as_markdown}{title} ({len(listed):,})"] * bool(listed)
            for name in listed[:most_cases] if with_text else ():
                case = self._case(name, MOST_CHARACTERS)
                reasons = [f"  {cut(reason, 300)}" for reason in case["reasons"][:10]]
                text = "\n".join([f"{name}: {case['before']} to {case['after']}", *reasons, f"  {case['diff']}"])
                parts.append(markdown.block(text) if as_markdown else text)
            if not with_text:
                parts.append(named(listed[:most_cases], most_cases))
            if len(listed) > most_cases:
                parts.append(f"… and {len(listed) - most_cases:,} more; `--limit` shows more.")
        return parts
