"""A diff of two runs, as text, Markdown or JSON."""

import json
from collections.abc import Iterator
from dataclasses import dataclass

import msgspec
from msgspec import Struct

from gradeline.common.wording import code, counted, cut, named
from gradeline.core.grade import Status
from gradeline.experiments.diff import Kind, compare_runs, contrasting_samples
from gradeline.project.runs import Run
from gradeline.reports import figures, markdown
from gradeline.reports.changed_inputs import changed_inputs, changed_reads, input_changes
from gradeline.reports.summary import NEWLY_FAILING
from gradeline.reports.tables import metrics_table, scorers_table
from gradeline.reports.words import marked, short_diff

TITLES: dict[Kind, str] = {
    "broke": NEWLY_FAILING,
    "erred": "Now errors",
    "fixed": "Fixed",
    "changed": "Other changed outputs",
}
MOST_CHARACTERS, UNCUT = 1200, 10**9


class CaseChange(Struct):
    id: str
    before: Status
    after: Status
    reasons: list[str]
    diff: str


@dataclass
class DiffReport:
    before: Run
    after: Run
    names: tuple[str, str]

    def __post_init__(self) -> None:
        self.diff = compare_runs(self.before, self.after)

    def as_json(self) -> str:
        diff = self.diff
        listed = [case_id for case_ids in diff.cases.values() for case_id in case_ids]
        document = {
            "before": {"revision": self.names[0], **msgspec.to_builtins(self.before.metrics.grade)},
            "after": {"revision": self.names[1], **msgspec.to_builtins(self.after.metrics.grade)},
            **msgspec.to_builtins(diff.change),
            "p": diff.p,
            "p_two_sided": diff.p_two_sided,
            "baseline_moved": diff.baseline_moved,
            "changed_reads": changed_reads(self.before, self.after),
            "changed_inputs": [change.name for change in changed_inputs(self.before.metrics, self.after.metrics)],
            **diff.cases,
            **self._unpaired(),
            "cases": [self._case(case_id, UNCUT) for case_id in listed],
        }
        return json.dumps(msgspec.to_builtins(document), indent=2)

    def as_markdown(self, most_cases: int, *, with_text: bool) -> str:
        parts = list(self._opening((code(self.names[0]), code(self.names[1])), heading="## "))
        for kind, case_ids in self._listed():
            parts.append(f"### {TITLES[kind]} ({len(case_ids):,})")
            shown = case_ids[:most_cases]
            parts += [markdown.block(self._case_text(c)) for c in shown] if with_text else [named(shown, most_cases)]
            parts += _rest(case_ids, most_cases)
        return markdown.document(parts)

    def as_text(self, most_cases: int) -> str:
        parts = list(self._opening(self.names, heading=""))
        for kind, case_ids in self._listed():
            parts.append(f"{TITLES[kind]} ({len(case_ids):,})")
            parts += [self._case_text(case_id) for case_id in case_ids[:most_cases]]
            parts += _rest(case_ids, most_cases)
        return "\n\n".join(filter(None, parts))

    def _listed(self) -> list[tuple[Kind, list[str]]]:
        return [(kind, case_ids) for kind, case_ids in self.diff.cases.items() if case_ids]

    def _unpaired(self) -> dict[str, list[str]]:
        pairing = self.diff.pairing
        return {"added": pairing.added, "removed": pairing.removed, "edited": pairing.edited}

    def _opening(self, names: tuple[str, str], heading: str) -> Iterator[str]:
        yield f"{heading}{names[0]} to {names[1]}"
        yield markdown.bullets(list(self._overview()), 10)
        yield metrics_table(self.before.metrics, self.after.metrics, names)
        yield scorers_table(self.before.metrics.grade, self.after.metrics.grade, names)

    def _overview(self) -> Iterator[str]:
        diff = self.diff
        words: dict[Kind, str] = {"broke": "newly failing", "fixed": "fixed", "erred": "erred"}
        counts = ", ".join(f"{len(diff.cases[kind]):,} {word}" for kind, word in words.items())
        yield f"{counts}, of {counted(len(diff.pairing.paired))}: {figures.net_change(diff.change, diff.p_two_sided)}."
        if diff.baseline_moved:
            yield "The baseline moved too, so the tripwire does not see these changes. Review them here."
        if inputs := input_changes(self.before, self.after):
            yield f"Changed: {', '.join(inputs)}."
        if diff.regraded:
            yield f"The judge, rubric or checks differ for {counted(diff.regraded)}."
        for kind, case_ids in self._unpaired().items():
            if case_ids:
                yield f"{counted(len(case_ids))} {kind}: {named(case_ids, 20)}"

    def _case(self, case_id: str, most_characters: int) -> CaseChange:
        old, new = contrasting_samples(self.before, self.after, case_id)
        words = short_diff(old.output.whole_text(), new.output.whole_text(), most_characters)
        return CaseChange(case_id, old.grade.status, new.grade.status, new.grade.reasons(), marked(words))

    def _case_text(self, case_id: str) -> str:
        case = self._case(case_id, MOST_CHARACTERS)
        reasons = [f"  {cut(reason, 300)}" for reason in case.reasons[:10]]
        return "\n".join([f"{case_id}: {case.before} to {case.after}", *reasons, f"  {case.diff}"])


def _rest(case_ids: list[str], shown: int) -> list[str]:
    return [f"… and {len(case_ids) - shown:,} more; `--limit` shows more."] if len(case_ids) > shown else []
