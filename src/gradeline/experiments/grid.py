"""The grid of a sweep, and each variant's `params.yaml`."""

import io
from collections.abc import Sequence
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from gradeline.common.errors import GradelineError, unknown
from gradeline.common.files import read_text, write_text
from gradeline.parsing.values import field_types
from gradeline.project.params import Params

MOST_VARIANTS = 100
Settings = dict[str, Any]  # values by the dotted name of their param


def in_words(settings: Settings) -> str:
    return " ".join(f"{name}={value}" for name, value in settings.items())


def _yaml() -> YAML:
    """It keeps comments and spelling, so that applying an experiment changes only what was swept."""
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 10_000
    return yaml


def _axis(argument: str) -> tuple[str, list[Any]]:
    name, _, written = argument.partition("=")
    try:
        values = list(_yaml().load(f"[{written}]"))
    except YAMLError:
        raise GradelineError(f"Cannot read '{argument}'. Quote a value that holds a comma or a bracket.") from None
    if not (values and all(name.split("."))):
        raise GradelineError(f"Cannot read '{argument}'. Write PARAM=A,B, such as generate.prompt=a.md,b.md.")
    if any(value in values[:position] for position, value in enumerate(values)):
        raise GradelineError(f"'{argument}' gives a value twice.")
    return name, values


def read_grid(arguments: Sequence[str]) -> list[Settings]:
    axes = dict(map(_axis, arguments))
    if len(axes) < len(arguments):
        raise GradelineError("A param is given twice. Give all of its values at once, as PARAM=A,B.")
    size = prod(map(len, axes.values()))
    if not 2 <= size <= MOST_VARIANTS:
        raise GradelineError(f"A sweep takes 2 to {MOST_VARIANTS} variants, and this grid has {size:,}.")
    return [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]


def write_settings(params_file: Path, settings: Settings) -> None:
    params = _yaml().load(read_text(params_file)) or {}
    sections = [*params, *field_types(Params)]
    for name, value in settings.items():
        *path, key = name.split(".")
        if (section := name.partition(".")[0]) not in sections:
            raise GradelineError(f"{name}: {unknown('section', section, sections)}")
        mapping = params
        for step in path:
            if mapping.get(step) is None:
                mapping[step] = {}
            mapping = mapping[step]
            if not isinstance(mapping, dict):
                raise GradelineError(f"Cannot set {name}, since '{step}' is not a mapping.")
        mapping[key] = value
    text = io.StringIO()
    _yaml().dump(params, text)
    write_text(params_file, text.getvalue())
