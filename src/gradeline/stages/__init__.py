"""The stages of `dvc.yaml`. Each module has a `run` that reads, calls and writes."""

import gc
import sys
from importlib import import_module

from gradeline.common.errors import unknown
from gradeline.common.terminal import plain_errors
from gradeline.project.freshness import STAGES, Freshness


def main() -> None:
    """`python src/run.py STAGE`."""
    # A stage makes many lasting rows and few cycles, so the collector's frequent scans would find nothing.
    gc.set_threshold(100_000, 50, 100)
    stage, known = "".join(sys.argv[1:2]), (*STAGES, "tripwire")
    if stage not in known:
        sys.exit(unknown("stage", stage, known))
    with plain_errors():
        run = import_module(f"{__name__}.{stage}").run
        if stage == "tripwire":
            run()
        else:
            freshness = Freshness()
            read = freshness.inputs(stage)
            freshness.stamp(stage, read, to_retry=run())
    gc.freeze()  # spares the scans at exit too
