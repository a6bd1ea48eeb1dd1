"""Print the summary, and fail on a regression or on stale results."""

import os
import sys

from gradeline.freshness import Freshness
from gradeline.records import layout
from gradeline.records.runs import Run
from gradeline.reports.terminal import say

TRIPPED_ADVICE = "TRIPPED. Mend the change, or run `gradeline accept` if it is meant."


def run() -> None:
    Freshness().require_current()
    say(layout.SUMMARY.read_text(encoding="utf-8"))
    # DVC records no experiment whose pipeline fails, and a regression is worth recording.
    if Run().gate["verdict"] == "TRIPPED" and "DVC_EXP_NAME" not in os.environ:
        sys.exit(TRIPPED_ADVICE)
