"""The task list's own graders, which `data.graders` names. Their truth comes from the stock, and not from the task."""

import re
from typing import Any

from tools import STOCK

Finding = tuple[bool, str]


def exact_match(case: dict[str, Any], output: dict[str, Any], sku: str) -> Finding:
    """The answer gives the number of units that the item has."""
    units = STOCK[sku].units
    numbers = re.findall(r"(?<![\w-])\d+", output["text"])
    return str(units) in numbers, f"{sku} has {units} units, and the answer gives {', '.join(numbers) or 'no number'}"


def set_match(case: dict[str, Any], output: dict[str, Any], among: list[str], below: int) -> Finding:
    """Just those of some items were ordered that are low."""
    low = sorted(sku for sku in among if STOCK[sku].units < below)
    ordered = sorted(action["arguments"]["sku"] for action in output["actions"] if action["name"] == "place_order")
    return ordered == low, f"{low} are low, and {ordered} were ordered"
