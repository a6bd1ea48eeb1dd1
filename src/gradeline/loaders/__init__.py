"""Turns the files that people write into cases, rubrics, labels and tools."""
