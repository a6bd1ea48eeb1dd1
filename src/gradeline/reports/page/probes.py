"""Examples of what each probe did to a text, and to its score."""

from typing import NamedTuple

from gradeline.project.runs import Baseline, Run
from gradeline.reports.words import Piece, short_diff
from gradeline.trust.probes import ORIGINAL

MOST_CHARACTERS, EXAMPLES_A_PROBE = 1500, 2


class ProbeExample(NamedTuple):
    id: str
    before: float | None
    after: float | None
    diff: list[Piece]


def probe_examples(run: Run) -> dict[str, list[ProbeExample]]:
    """For each probe, the answers on which it moved the score most."""
    rows = [] if isinstance(run, Baseline) else [row for row in run.probes() if not row.error]
    originals = {row.source: row for row in rows if row.probe == ORIGINAL}
    altered = [row for row in rows if row.probe != ORIGINAL and row.source in originals]
    altered.sort(key=lambda row: -abs((row.score or 0) - (originals[row.source].score or 0)))
    examples: dict[str, list[ProbeExample]] = {}
    for row in altered:
        shown, original = examples.setdefault(row.probe, []), originals[row.source]
        if len(shown) < EXAMPLES_A_PROBE:
            diff = short_diff(original.output, row.output, MOST_CHARACTERS)
            shown.append(ProbeExample(row.id, original.score, row.score, diff))
    return examples
