"""Prints the summary, and fails on a regression or on stale results."""

import os
import sys

from gradeline.common.terminal import say
from gradeline.project import layout
from gradeline.project.freshness import Freshness
from gradeline.project.project import Project
from gradeline.project.sharing import problems_in_a_clone

TRIPPED_ADVICE = "TRIPPED. Fix the change, or run `gradeline accept` if it is meant."


def run(project: Project) -> None:
    Freshness(project).require_current()
    say((project.root / layout.SUMMARY).read_text(encoding="utf-8"))
    is_experiment = "DVC_EXP_NAME" in os.environ
    for problem in () if is_experiment else problems_in_a_clone(project):
        say(problem)
    # DVC records no experiment whose pipeline fails, and a regression is worth recording.
    if project.run().gate.verdict == "TRIPPED" and not is_experiment:
        sys.exit(TRIPPED_ADVICE)
