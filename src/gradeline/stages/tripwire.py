"""Print the summary, and fail on a regression or on stale results."""

import os
import sys

from gradeline.common.terminal import say
from gradeline.project import layout
from gradeline.project.freshness import Freshness
from gradeline.project.runs import Run

TRIPPED_ADVICE = "TRIPPED. Mend the change, or run `gradeline accept` if it is meant."


def run() -> None:
    Freshness().require_current()
    say(layout.SUMMARY.read_text(encoding="utf-8"))
    # DVC records no experiment whose pipeline fails, and a regression is worth recording.
    if Run().gate["verdict"] == "TRIPPED" and "DVC_EXP_NAME" not in os.environ:
        sys.exit(TRIPPED_ADVICE)
