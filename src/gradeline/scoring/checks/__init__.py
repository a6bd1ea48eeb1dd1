"""Tests of an output that code decides. Importing a module here registers its checks."""

from gradeline.scoring.checks import actions, budgets, compound, custom, lists, quantities, structure, text
from gradeline.scoring.checks.base import CHECKS, Check, normalise
from gradeline.scoring.checks.checker import Checker

__all__ = ["CHECKS", "Check", "Checker", "normalise"]
_REGISTERED = (actions, budgets, compound, custom, lists, quantities, structure, text)
