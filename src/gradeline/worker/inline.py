"""The hook that runs Python which a promptfoo assertion holds in place of a file's name."""

import json
import re
from collections.abc import Callable
from functools import cache
from typing import Any


def source_of(code: str) -> str:
    """One line is an expression, and more are a function's body."""
    if "\n" not in code:
        return f"def main(output, context):\n    return {code}"
    first_indent = re.search(r"^[ \t]+(?=\S)", code, re.MULTILINE)
    indent = first_indent[0] if first_indent else "    "
    return "def main(output, context):\n" + "\n".join(indent + line for line in code.split("\n"))


@cache
def _function(code: str) -> Callable[[Any, Any], Any]:
    names: dict[str, Any] = {"json": json}
    exec(compile(source_of(code), "<assertion>", "exec"), names)
    function: Callable[[Any, Any], Any] = names["main"]
    return function


def run(output: Any, context: Any, code: str) -> Any:
    return _function(code)(output, context)
