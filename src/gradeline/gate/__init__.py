"""Compares a run with the baseline. `gather` collects evidence, which can take calls, and `decide` is pure."""
