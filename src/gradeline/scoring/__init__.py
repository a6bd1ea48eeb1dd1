"""Grades outputs, with checks and with judges."""
