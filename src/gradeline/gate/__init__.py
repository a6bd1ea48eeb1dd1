"""Weighing a run against the baseline."""
