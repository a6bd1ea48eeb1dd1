"""A command line that a person wrote."""

import os
import shlex


def split_command(line: str, *, on_windows: bool = os.name == "nt") -> list[str]:
    """Quotes group words. On Windows a backslash belongs to a path, and escapes nothing."""
    words = shlex.shlex(line, posix=True)
    words.whitespace_split, words.commenters = True, ""
    if on_windows:
        words.escape = ""
    return list(words)
