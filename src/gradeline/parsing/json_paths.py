"""JSONPath, for checks and for finding the answer in an endpoint's reply."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any


@lru_cache(maxsize=256)
def json_path(expression: str) -> Callable[[Any], list[Any]]:
    """A function that lists what stands at the path in a document. `a.0.b` means `$.a[0].b`."""
    import jsonpath

    try:
        query = jsonpath.compile(re.sub(r"\.(\d+)(?=$|[.\[])(?![^\[]*\])", r"[\1]", expression))
    except jsonpath.JSONPathError as error:
        raise ValueError(f"bad path '{expression}': {str(error).splitlines()[0]}") from None

    def find(document: Any) -> list[Any]:
        # The library would parse a bare string as JSON once more.
        if isinstance(document, str):
            return [document] if expression == "$" else []
        return list(query.findall(document))

    return find
