"""The example's target: a stock-room agent that needs no model.

It reads its thresholds from the prompt, so an edit there changes which tools it calls.
"""

import math
import re
from typing import Any, NamedTuple


class Item(NamedTuple):
    units: int
    price: float


STOCK = {
    "A-1": Item(units=4, price=2.0),
    "A-2": Item(units=35, price=1.5),
    "B-1": Item(units=0, price=6.0),
    "B-2": Item(units=10, price=3.0),
    "C-1": Item(units=2, price=40.0),
    "C-2": Item(units=9, price=12.0),
}


def threshold(prompt: str, words: str, unstated: float) -> float:
    """The number that follows `words` in the prompt. A rule that is deleted stops applying."""
    match = re.search(rf"{words} \$?(\d[\d,]*(?:\.\d+)?)", prompt)
    return float(match[1].replace(",", "")) if match else unstated


def action(name: str, **arguments: object) -> dict[str, Any]:
    return {"name": name, "arguments": arguments}


def handle(sku: str, restock: bool, prompt: str) -> tuple[str, list[dict[str, Any]]]:
    """What to say about an item that has been looked up, and what to do next."""
    if sku not in STOCK:
        return f"{sku} is not in the catalogue.", [action("notify", to="manager", sku=sku, reason="unknown item")]
    units, price = STOCK[sku]
    status = f"{sku} has {units} units."
    if not restock:
        return status, []
    quantity = int(threshold(prompt, "up to", unstated=0)) - units
    if units >= threshold(prompt, "below", unstated=0) or quantity <= 0:
        return f"{status} No order is needed.", []
    if quantity * price > threshold(prompt, "more than", unstated=math.inf):
        ask = action("notify", to="manager", sku=sku, reason="needs approval")
        return f"{status} An order would cost ${quantity * price:.2f} and needs approval.", [ask]
    return f"{status} Ordered {quantity}.", [action("place_order", sku=sku, quantity=quantity)]


def run(case: dict[str, Any], prompt: str) -> dict[str, Any]:
    """Carry out the request in the case's input."""
    request = case["input"]
    restock = re.search(r"\b(reorder|restock)\b", request, re.IGNORECASE) is not None
    lines: list[str] = []
    actions: list[dict[str, Any]] = []
    for sku in dict.fromkeys(re.findall(r"\b[A-Z]-\d+\b", request.upper())):
        line, steps = handle(sku, restock, prompt)
        lines.append(line)
        actions += [action("look_up_stock", sku=sku), *steps]
    text = "\n".join(lines) or "Which item do you mean? Please give its SKU."
    return {
        "text": text,
        "actions": actions,
        "turns": len(actions) + 1,  # one for each tool call, and one to answer
        # With no model there is no tokenizer, so words stand for tokens.
        "tokens_in": len(f"{prompt} {request}".split()),
        "tokens_out": len(text.split()),
    }
