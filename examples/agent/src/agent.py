"""The example's target: a stock-room agent that needs no model.

It reads its thresholds from the prompt, so an edit there changes which tools it calls.
"""

import math
import re
from dataclasses import dataclass, field
from typing import Any

import tools


@dataclass
class Desk:
    """Calls tools, and records each call with its result."""

    state: dict[str, Any]
    actions: list[dict[str, Any]] = field(default_factory=list)

    def call(self, name: str, **arguments: object) -> Any:
        result = getattr(tools, name)(self.state, **arguments)
        self.actions.append({"name": name, "arguments": arguments, "result": result})
        return result


def threshold(prompt: str, words: str, unstated: float) -> float:
    """The number that follows `words` in the prompt. A rule that is deleted stops applying."""
    match = re.search(rf"{words} \$?(\d[\d,]*(?:\.\d+)?)", prompt)
    return float(match[1].replace(",", "")) if match else unstated


def handle(sku: str, restock: bool, prompt: str, desk: Desk) -> str:
    """Deal with one item, and say what was done."""
    item = desk.call("look_up_stock", sku=sku)
    if item is None:
        desk.call("notify", to="manager", sku=sku, reason="unknown item")
        return f"{sku} is not in the catalogue."
    units, price = item["units"] + item["on_order"], item["price"]
    status = f"{sku} has {item['units']} units."
    if not restock:
        return status
    quantity = int(threshold(prompt, "up to", unstated=0)) - units
    if units >= threshold(prompt, "below", unstated=0) or quantity <= 0:
        return f"{status} No order is needed."
    if quantity * price > threshold(prompt, "more than", unstated=math.inf):
        desk.call("notify", to="manager", sku=sku, reason="needs approval")
        return f"{status} An order would cost ${quantity * price:.2f} and needs approval."
    desk.call("place_order", sku=sku, quantity=quantity)
    return f"{status} Ordered {quantity}."


def skus_in(text: str) -> list[str]:
    return list(dict.fromkeys(re.findall(r"\b[A-Z]-\d+\b", text.upper())))


def run(case: dict[str, Any], prompt: str) -> dict[str, Any]:
    """Carry out the user's latest request. In a conversation, the input is the list of messages so far."""
    given = case["input"]
    said = [given] if isinstance(given, str) else [each["content"] for each in given if each["role"] == "user"]
    request = " ".join(said)
    restock = re.search(r"\b(reorder|restock)\b", request, re.IGNORECASE) is not None
    desk = Desk(case.get("state") or {"orders": {}})
    lines = [handle(sku, restock, prompt, desk) for sku in skus_in(said[-1]) or skus_in(request)]
    text = "\n".join(lines) or "Which item do you mean? Please give its SKU."
    return {
        "text": text,
        "actions": desk.actions,
        "state": desk.state,
        "turns": len(desk.actions) + 1,  # one for each tool call, and one to answer
        # With no model there is no tokenizer, so words stand for tokens.
        "tokens_in": len(f"{prompt} {request}".split()),
        "tokens_out": len(text.split()),
    }
