"""A run or a baseline, read from the workspace or from a revision."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from gradeline.common.files import write_json
from gradeline.core.case import Case
from gradeline.core.gate import Acceptance, AcceptedOutputs, GateResult
from gradeline.core.grade import Grade
from gradeline.core.label import Calibration, Label, Probed
from gradeline.core.metrics import AgreeMetrics, GenerateMetrics, GradeMetrics, Metrics, ProbeMetrics
from gradeline.core.reads import Reads
from gradeline.core.sample import OutputRow
from gradeline.core.stamp import Stamps
from gradeline.project import layout
from gradeline.project.results import Files, RowByCase, RowsByCase
from gradeline.project.stamps import read_stamps

HEADLINES = {
    "generate": ("cost_usd",),
    "grade": ("pass_rate", "score", "errors"),
    "agree": ("agreement", "kappa", "quotes_found"),
    "probe": ("flip_rate",),
    "gate": ("verdict", "change"),
}


def _rounded(value: Any) -> Any:
    """Drops the last digits, which differ between machines and would show as changes in git."""
    if isinstance(value, float):
        return float(f"{value:.10g}") + 0.0
    if isinstance(value, dict):
        return {key: _rounded(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_rounded(item) for item in value]
    return value


def write_metrics(root: Path, name: str, record: msgspec.Struct) -> None:
    """Writes a stage's detail file, and the few headline figures that DVC shows."""
    detail = _rounded(msgspec.to_builtins(record))
    write_json(root / layout.METRICS / f"{name}.json", {key: detail[key] for key in HEADLINES[name]})
    write_json(root / layout.detail(name), detail)


class GradedSample(NamedTuple):
    output: OutputRow
    grade: Grade


def first_not_passing(samples: list[GradedSample]) -> GradedSample:
    """The sample to show of a case: the first that did not pass, or else the first."""
    return min(samples, key=lambda sample: sample.grade.status == "pass")


class Run:
    """The results of one run. Each file is opened when it is first needed."""

    def __init__(self, files: Files) -> None:
        self.files = files

    def locate(self, rows: Path) -> Path:
        return rows

    @cached_property
    def cases(self) -> Mapping[str, Case]:
        return RowByCase(self.files, self.locate(layout.CASES), Case)

    @property
    def ungraded(self) -> list[str]:
        return self.cases.ungraded if isinstance(self.cases, RowByCase) else []

    @cached_property
    def outputs(self) -> Mapping[str, list[OutputRow]]:
        return RowsByCase(self.files, self.locate(layout.OUTPUTS), OutputRow)

    @cached_property
    def grades(self) -> Mapping[str, list[Grade]]:
        return RowsByCase(self.files, self.locate(layout.GRADES), Grade)

    @cached_property
    def labels(self) -> list[Label]:
        return list(self.files.rows(layout.LABELS, Label))

    @cached_property
    def calibration(self) -> list[Calibration]:
        return list(self.files.rows(self.locate(layout.CALIBRATION), Calibration))

    def probes(self) -> Iterator[Probed]:
        return self.files.rows(layout.PROBES, Probed)

    @cached_property
    def metrics(self) -> Metrics:
        return Metrics(
            grade=self.files.record(layout.detail("grade"), GradeMetrics),
            generate=self.files.record(layout.detail("generate"), GenerateMetrics),
            agree=self.files.record(layout.detail("agree"), AgreeMetrics),
            probe=self.files.record(layout.detail("probe"), ProbeMetrics),
        )

    @cached_property
    def gate(self) -> GateResult:
        return self.files.record(layout.detail("gate"), GateResult)

    @cached_property
    def _stamps(self) -> Stamps:
        return read_stamps(self.files)

    @cached_property
    def reads(self) -> Reads:
        """What own code read for the outputs and grades."""
        return self._stamps.observed("generate") | self.grading_reads

    @cached_property
    def grading_reads(self) -> Reads:
        return self._stamps.observed("grade")

    def require_whole(self) -> Metrics:
        """Raises an error if a stage has left no metrics."""
        return self.metrics

    def cases_with_outputs(self) -> Iterator[tuple[Case, OutputRow]]:
        for case in self.cases.values():
            for output in self.outputs[case.id]:
                yield case, output

    def samples(self, case_id: str) -> list[GradedSample]:
        return [GradedSample(*pair) for pair in zip(self.outputs[case_id], self.grades[case_id], strict=True)]

    def sample_to_show(self, case_id: str) -> GradedSample:
        return first_not_passing(self.samples(case_id))

    def draws(self, case_id: str) -> int:
        """How many of a case's samples, from the first on, are separate draws from the target."""
        return len(self.grades[case_id])


class Baseline(Run):
    def __init__(self, files: Files) -> None:
        super().__init__(files)
        self.acceptance = files.record(layout.BASELINE, Acceptance)
        self.metrics = self.acceptance.metrics
        self.grading_reads = self.acceptance.grading_reads
        self.reads = self.acceptance.target_reads | self.grading_reads

    def locate(self, rows: Path) -> Path:
        return layout.in_baseline(rows)

    @cached_property
    def _accepted_outputs(self) -> Mapping[str, AcceptedOutputs] | None:
        """Format 1 has none."""
        exists = self.files.exists(layout.ACCEPTED_OUTPUTS)
        return RowByCase(self.files, layout.ACCEPTED_OUTPUTS, AcceptedOutputs) if exists else None

    def unaccepted(self, case_id: str, outputs: Sequence[OutputRow]) -> list[int]:
        """The places of those samples of an unchanged target that the accepted run did not have."""
        if self._accepted_outputs is None:
            repeats = int(self.metrics.generate.inputs.get("repeats") or 1)
            return [at for at, output in enumerate(outputs) if at >= repeats and output.replies]
        accepted = self._accepted_outputs[case_id].checksums
        return [at for at, output in enumerate(outputs) if [output.checksum] != accepted[at : at + 1]]

    def best_pass_rate(self) -> float | None:
        """Of this accepted run and all earlier ones."""
        rates = (self.acceptance.best_pass_rate, self.metrics.grade.pass_rate)
        return max((rate for rate in rates if rate is not None), default=None)

    def draws(self, case_id: str) -> int:
        """A stored output is one draw, however often the baseline had it judged."""
        return len(self.cases[case_id].trials) if self.metrics.generate.stored else self.acceptance.samples


def read_baseline(files: Files) -> Baseline | None:
    return Baseline(files) if files.exists(layout.BASELINE) else None
