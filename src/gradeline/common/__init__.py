"""Errors, files, hashes and printing, which every layer uses."""
