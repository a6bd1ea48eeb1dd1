"""The stages of `dvc.yaml`. Each module has a `run` that reads, calls and writes."""

import gc
import sys
from importlib import import_module
from pathlib import Path

from gradeline.common.errors import unknown
from gradeline.common.terminal import run_as_program
from gradeline.project.conflicts import refuse_conflicts
from gradeline.project.freshness import Freshness
from gradeline.project.layout import STAGES
from gradeline.project.project import Project


def run_stage(project: Project, stage: str) -> None:
    run = import_module(f"{__name__}.{stage}").run
    if stage == "tripwire":
        run(project)
        return
    if stage == "prepare":
        refuse_conflicts(project)
    freshness = Freshness(project)
    read = freshness.inputs(stage)
    observed, to_retry = run(project)
    freshness.write_stamp(stage, read, observed, to_retry)


def main() -> None:
    """`python src/run.py STAGE`. DVC starts it in the suite's folder."""
    stage, known = "".join(sys.argv[1:2]), (*STAGES, "tripwire")
    if stage not in known:
        sys.exit(unknown("stage", stage, known))
    with run_as_program():
        project = Project(Path())
        project.load_env_files()
        run_stage(project, stage)
    gc.freeze()  # spares the collector's scans at exit
