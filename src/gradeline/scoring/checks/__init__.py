"""Tests of an output that code decides. Importing a module here registers its checks."""

from gradeline.scoring.checks import (  # noqa: F401 (imported to register their checks)
    actions,
    budgets,
    compound,
    custom,
    lists,
    promptfoo,
    quantities,
    retrieval,
    similar,
    structure,
    text,
    trajectories,
)
from gradeline.scoring.checks.base import CHECKS, OWN_CHECKS, Check, normalise
from gradeline.scoring.checks.checker import Checker

__all__ = ["CHECKS", "OWN_CHECKS", "Check", "Checker", "normalise"]
