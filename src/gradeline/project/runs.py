"""A run or a baseline, read from the workspace or from a revision."""

from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from gradeline.common.files import WORKSPACE, Files, write_json
from gradeline.core.rows import Calibration, Case, Grade, Output, Row, by_case
from gradeline.project import layout

Metrics = dict[str, dict[str, Any]]  # each stage's detail file, by stage
Verdict = Literal["PASS", "TRIPPED", "NO_BASELINE"]
MEASURING_STAGES = ("grade", "generate", "agree", "probe")
HEADLINES = {
    "generate": ("cost_usd",),
    "grade": ("pass_rate", "score", "errors"),
    "agree": ("agreement", "kappa", "quotes_found"),
    "probe": ("flip_rate",),
    "gate": ("verdict", "change"),
}


def _rounded(value: Any) -> Any:
    """Last digits differ between machines, and would show as changes in git."""
    if isinstance(value, float):
        return float(f"{value:.10g}") + 0.0
    if isinstance(value, dict):
        return {key: _rounded(item) for key, item in value.items()}
    return [_rounded(item) for item in value] if isinstance(value, list | tuple) else value


def write_metrics(name: str, detail: dict[str, Any]) -> None:
    detail = _rounded(detail)
    write_json(layout.METRICS / f"{name}.json", {key: detail[key] for key in HEADLINES[name]})
    write_json(layout.DETAIL / f"{name}.json", detail)


class Run:
    """Each file is read when it is first needed."""

    def __init__(self, files: Files = WORKSPACE) -> None:
        self.files = files

    def locate(self, rows: Path) -> Path:
        return rows

    @cached_property
    def cases(self) -> dict[str, Case]:
        return {case.id: case for case in self.files.rows(self.locate(layout.CASES), Case)}

    @cached_property
    def outputs(self) -> dict[str, list[Output]]:
        return by_case(self.files.rows(self.locate(layout.OUTPUTS), Output))

    @cached_property
    def grades(self) -> dict[str, list[Grade]]:
        return by_case(self.files.rows(self.locate(layout.GRADES), Grade))

    @cached_property
    def calibration(self) -> list[Calibration]:
        return self.files.rows(self.locate(layout.CALIBRATION), Calibration)

    @cached_property
    def metrics(self) -> Metrics:
        return {stage: self.files.json(layout.DETAIL / f"{stage}.json") for stage in MEASURING_STAGES}

    @cached_property
    def gate(self) -> dict[str, Any]:
        return self.files.json(layout.DETAIL / "gate.json")

    def telling_sample(self, case_id: str) -> tuple[Output, Grade]:
        """The sample to show of a case: the first that did not pass, if there is one."""
        samples = zip(self.outputs[case_id], self.grades[case_id], strict=True)
        return min(samples, key=lambda sample: sample[1].status == "pass")


class Acceptance(Row):
    """`baseline.json`. It holds no case text, so it stays in git whatever the store."""

    samples: int
    rows: str | None  # a digest of the baseline's rows
    metrics: Metrics  # of the run that was accepted


class Baseline(Run):
    def __init__(self, files: Files = WORKSPACE) -> None:
        super().__init__(files)
        self.acceptance = files.record(layout.BASELINE, Acceptance)
        self.metrics = self.acceptance.metrics

    def locate(self, rows: Path) -> Path:
        return layout.in_baseline(rows)


def read_baseline(files: Files = WORKSPACE) -> Baseline | None:
    return Baseline(files) if files.exists(layout.BASELINE) else None
