"""The stock room's tools. Each takes the sample's state first, and may change it."""

from typing import Any, NamedTuple

State = dict[str, Any]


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


def look_up_stock(state: State, sku: str) -> dict[str, float] | None:
    if sku not in STOCK:
        return None
    return {"units": STOCK[sku].units, "price": STOCK[sku].price, "on_order": state.get("orders", {}).get(sku, 0)}


def place_order(state: State, sku: str, quantity: int) -> str:
    orders = state.setdefault("orders", {})
    orders[sku] = orders.get(sku, 0) + quantity
    return "ordered"


def notify(state: State, to: str, sku: str, reason: str) -> str:
    state.setdefault("notes", []).append(f"To the {to}, on {sku}: {reason}")
    return "sent"
