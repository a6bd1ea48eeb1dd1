"""`params.yaml`."""

from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

from gradeline.common.errors import Faults, GradelineError
from gradeline.parsing.documents import read_document
from gradeline.parsing.values import convert, field_types
from gradeline.parsing.yaml_files import line_of
from gradeline.project import layout

Share = Annotated[float, Meta(ge=0, le=1)]
Concurrency = Annotated[int, Meta(ge=1, le=1000)] | Literal["auto"]


class Data(Struct):
    cases: str = "data/cases"
    labels: str = "data/labels"
    fields: dict[str, str] = {}
    checks: list[Any] = []


class Generate(Struct):
    model: str = "stored"
    prompt: str = ""
    options: dict[str, Any] = {}
    tools: str = ""
    watch: list[str] = []
    ignore: list[str] = []
    concurrency: Concurrency | None = None
    not_secret: list[str] = []
    version: str = ""
    repeats: Annotated[int, Meta(ge=1, le=100)] = 1
    seed: int = 0


class Judge(Struct):
    model: str | list[str] = "none"
    prompt: str = ""
    rubric: str = "none"
    options: dict[str, Any] = {}
    watch: list[str] = []
    ignore: list[str] = []
    concurrency: Concurrency | None = None
    seed: int = 0

    @property
    def models(self) -> list[str]:
        if isinstance(self.model, list):
            return sorted(self.model)
        return [] if self.model == "none" else [self.model]


class Agree(Struct):
    min_kappa: Share = 0.4
    min_tpr: Share = 0.7
    min_tnr: Share = 0.7
    min_labels: Annotated[int, Meta(ge=1)] = 20


class CustomProbe(Struct, forbid_unknown_fields=True):
    python: str
    expect: Literal["same", "lower"] = "same"


class Probe(Struct):
    texts: Annotated[int, Meta(ge=0)] = 20
    skip: list[str] = []
    custom: list[CustomProbe] = []


class Limit(Struct, forbid_unknown_fields=True):
    min: float | None = None
    max: float | None = None
    drop: float | None = None
    rise: float | None = None


class Gate(Struct):
    alpha: Annotated[float, Meta(ge=0.0001, le=0.5)] = 0.05
    must_pass: list[str] = []
    max_errors: Share = 0.05
    max_broken: Annotated[int, Meta(ge=0)] = 0
    old_side: bool = True
    samples: Annotated[int, Meta(ge=2, le=20)] = 3
    limits: dict[str, Limit] = {}


class Params(Struct):
    data: Data = field(default_factory=Data)
    generate: Generate = field(default_factory=Generate)
    judge: Judge = field(default_factory=Judge)
    agree: Agree = field(default_factory=Agree)
    probe: Probe = field(default_factory=Probe)
    gate: Gate = field(default_factory=Gate)


def read_raw_params(root: Path) -> dict[str, Any]:
    path = root / layout.PARAMS
    if not path.exists():
        raise GradelineError("No params.yaml here. Go to an eval repository, or make one with `gradeline init DIR`.")
    raw = read_document(path)
    if not isinstance(raw, dict):
        raise GradelineError(f"{path}:1: needs a mapping of sections")
    return raw


def read_params(root: Path) -> Params:
    """Reads and validates the params. Sections that gradeline does not know are left to the team's own stages."""
    raw, faults, sections = read_raw_params(root), Faults(), {}
    for name, kind in field_types(Params).items():
        section = raw.get(name) or {}
        with faults.at(f"{root / layout.PARAMS}:{line_of(section)}: {name}"):
            if isinstance(section, dict):
                section = {key: value for key, value in section.items() if value is not None}
            sections[name] = convert(section, kind)
    faults.raise_any()
    params = Params(**sections)
    if params.data.checks:
        params.data.checks = raw["data"]["checks"]  # as typed, since each check decides whether `007` is a number
    return params
