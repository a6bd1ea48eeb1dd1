"""The tables that `dvc plots` draws."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from gradeline.common.files import write_csv
from gradeline.core.label import Calibration
from gradeline.core.metrics import GradeMetrics
from gradeline.project import layout

_WORD_JOINER = "\u2060"


def _as_text(label: str) -> str:
    """DVC puts labels into a page's script unescaped. With this invisible character, none can end that script."""
    return label.replace("<", f"<{_WORD_JOINER}")


def _tag_rows(metrics: GradeMetrics) -> Iterator[list[object]]:
    for tag, tally in [("(all)", metrics), *metrics.tags.items()]:
        if tally.graded:
            rates = [round(rate or 0.0, 4) for rate in (tally.pass_rate, tally.low, tally.high)]
            yield [_as_text(tag), *rates, tally.passed, tally.failed]


def write_tags_plot(root: Path, metrics: GradeMetrics) -> None:
    write_csv(root / layout.TAGS_PLOT, ("tag", "pass_rate", "low", "high", "passed", "failed"), _tag_rows(metrics))


def _confusion_rows(rows: Sequence[Calibration]) -> Iterator[list[str]]:
    for row in rows:
        for criterion in [] if row.error else row.labels:
            name = _as_text(criterion)
            yield [f"{name} {row.reference(criterion)}", f"{name} {row.levels[criterion]}"]


def write_confusion_plot(root: Path, rows: Sequence[Calibration]) -> None:
    write_csv(root / layout.CONFUSION_PLOT, ("label", "judge"), _confusion_rows(rows))
