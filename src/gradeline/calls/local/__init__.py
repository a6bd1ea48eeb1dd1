"""The team's own code: Python hooks and commands."""
