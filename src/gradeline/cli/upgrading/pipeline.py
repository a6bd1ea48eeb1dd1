"""Brings `dvc.yaml` up to date, entry by entry, so that a team's own stages and comments stay."""

import copy
import io
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gradeline.cli.starter import starter_folder
from gradeline.common.files import read_text, write_text
from gradeline.project import layout
from gradeline.project.project import Project

_OLD_FOLDERS = (layout.OLD_STAMPS, layout.OLD_FINGERPRINTS)
_OLD_PREPARE = "python src/run.py prepare"


def _name_of(entry: Any) -> str:
    """An out is its name, or a mapping from its name to its flags."""
    return str(next(iter(entry)) if isinstance(entry, dict) else entry)


def _merge_stamps(stages: Any) -> None:
    """One file takes the place of each stage's stamp and fingerprint."""
    for stage in layout.STAGES:
        for entries in (stages[stage].get(key, []) for key in ("deps", "outs")):
            for at, entry in reversed(list(enumerate(entries))):
                name = _name_of(entry)
                if name == (layout.OLD_STAMPS / "compare.json").as_posix() and isinstance(entry, dict):
                    entries[at] = {layout.STAMPS.as_posix(): entry[name]}
                elif any(Path(name).is_relative_to(folder) for folder in _OLD_FOLDERS):
                    del entries[at]


def _update_prepare(prepare: Any, current: Any) -> None:
    if prepare["cmd"] == _OLD_PREPARE:
        prepare["cmd"] = current["cmd"]
    if "params" not in prepare:
        prepare.insert(list(prepare).index("cmd") + 1, "params", current["params"])
    elif "data" not in prepare["params"]:
        prepare["params"].append("data")


def upgrade_pipeline(project: Project) -> Iterator[str]:
    from ruamel.yaml import YAML  # it keeps comments, anchors and order

    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 120
    path = project.root / layout.PIPELINE
    pipeline, current = yaml.load(read_text(path)), yaml.load(read_text(starter_folder() / layout.PIPELINE))
    before = copy.deepcopy(pipeline["stages"])
    _merge_stamps(pipeline["stages"])
    _update_prepare(pipeline["stages"]["prepare"], current["stages"]["prepare"])
    if pipeline["stages"] != before:
        text = io.StringIO()
        yaml.dump(pipeline, text)
        write_text(path, text.getvalue())
        yield f"Updated {layout.PIPELINE}."
    for folder in _OLD_FOLDERS:
        shutil.rmtree(project.root / folder, ignore_errors=True)
