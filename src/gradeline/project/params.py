"""`params.yaml`."""

import re
from collections.abc import Iterator, Mapping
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


APIS = ("anthropic", "openai", "ollama")
_OTHER_KINDS = ("python", "command", "http", "https", "stored", "none")


class Provider(Struct):
    api: Literal["anthropic", "openai", "ollama"] | None = None  # left out, it is the entry's own name
    base_url: str = ""
    key_env: str = ""
    requests_per_minute: Annotated[float, Meta(ge=0.1)] | None = None


class Data(Struct):
    cases: str = "data/cases"
    labels: str = "data/labels"
    fields: dict[str, str] = {}
    checks: list[Any] = []
    graders: dict[str, str] = {}


class User(Struct):
    model: str = ""
    options: dict[str, Any] = {}


class Generate(Struct):
    model: str = "stored"
    prompt: str = ""
    options: dict[str, Any] = {}
    tools: str = ""
    max_turns: Annotated[int, Meta(ge=1, le=1000)] = 20
    user: User = field(default_factory=User)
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
    embeddings: str = ""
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
    providers: dict[str, Provider] = {}

    def providers_of_target(self) -> dict[str, Provider]:
        name = self.generate.model.partition(":")[0]
        return {name: self.providers[name]} if name in self.providers else {}


def by_dotted_name(mapping: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in mapping.items():
        if isinstance(value, dict):
            yield from by_dotted_name(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def read_raw_params(root: Path) -> dict[str, Any]:
    path = root / layout.PARAMS
    if not path.exists():
        raise GradelineError("No params.yaml here. Go to your suite's folder, or make one with `gradeline init DIR`.")
    raw = read_document(path)
    if not isinstance(raw, dict):
        raise GradelineError(f"{path}:1: needs a mapping of sections")
    return raw


def _read_provider(name: str, entry: object) -> Provider:
    """No message repeats a value, since it may be a key that was put in the wrong place."""
    if name in _OTHER_KINDS or not re.fullmatch(r"[\w.-]+", name):
        raise ValueError("cannot be a provider's name; use letters and digits, and no other kind of model's name")
    if isinstance(entry, dict) and {"api_key", "key"} & entry.keys():
        raise ValueError("holds a key, which would be committed; put it in a variable, and name that in key_env")
    provider = convert(_given(entry or {}), Provider)
    if provider.api is None and name not in APIS:
        raise ValueError(f"needs `api`: {', '.join(APIS)}")
    if provider.key_env and not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]{0,60}", provider.key_env):
        raise ValueError("key_env: needs the name of the variable that holds the key, with no $")
    return provider


def _given(section: object) -> object:
    """A key with nothing after it counts as left out."""
    return {key: value for key, value in section.items() if value is not None} if isinstance(section, dict) else section


def _read_providers(section: object, place: str, faults: Faults) -> dict[str, Provider]:
    providers = {}
    if not isinstance(section, dict):
        faults.add(f"{place}:{line_of(section)}: providers", "needs a mapping from each name to its api and base_url")
        return {}
    for name, entry in section.items():
        with faults.at(f"{place}:{line_of(entry if isinstance(entry, dict) else section)}: providers.{name}"):
            providers[name] = _read_provider(name, entry)
    return providers


def read_params(root: Path) -> Params:
    """Reads and validates the params. Sections that gradeline does not know are left to the team's own stages."""
    raw, faults, place = read_raw_params(root), Faults(), str(root / layout.PARAMS)
    sections: dict[str, Any] = {"providers": _read_providers(raw.get("providers") or {}, place, faults)}
    for name, kind in field_types(Params).items():
        if name not in sections:
            section = raw.get(name) or {}
            with faults.at(f"{place}:{line_of(section)}: {name}"):
                sections[name] = convert(_given(section), kind)
    faults.raise_any()
    params = Params(**sections)
    if params.data.checks:
        params.data.checks = raw["data"]["checks"]  # as typed, since each check decides whether `007` is a number
    return params
