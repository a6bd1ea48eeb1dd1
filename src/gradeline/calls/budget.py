"""The cap on what one run may spend."""

from pathlib import Path

from gradeline.calls import settings
from gradeline.calls.cache import Store
from gradeline.calls.model import Model
from gradeline.common.errors import GradelineError

UNPRICED_CALL_USD = 0.01


def charge(model: Model, cost: float | None, calls: int = 1) -> float:
    """What counts against the cap. For a hosted model with no price, that makes it a cap on calls."""
    return cost if cost is not None else UNPRICED_CALL_USD * calls * model.hosted


class Budget:
    """With a ledger, the stages of one `dvc repro` share the cap, though each is a process of its own."""

    def __init__(self, ledger: Store | None = None) -> None:
        self.cap = settings.max_usd()
        self.ledger = ledger
        self.workspace = str(Path.cwd())
        found = ledger.execute("SELECT usd FROM spend WHERE workspace = ?", self.workspace) if ledger else []
        self.spent: float = found[0][0] if found else 0.0

    def allows(self, usd: float) -> bool:
        return usd == 0 or self.spent + usd <= self.cap + 1e-9

    def add(self, usd: float) -> None:
        self.spent += usd

    def save(self) -> None:
        if self.ledger:
            self.ledger.execute("REPLACE INTO spend VALUES (?, ?)", self.workspace, self.spent)

    def reset(self) -> None:
        self.spent = 0.0
        self.save()

    def exhausted(self, model: Model, priced: bool, left: str) -> GradelineError:
        spent = self.spent
        self.reset()
        unpriced = f" {model.name} has no price in prices.yaml, so each call counts as ${UNPRICED_CALL_USD}."
        return GradelineError(
            f"Stopped at the spend cap: ${spent:.2f} of GRADELINE_MAX_USD={self.cap:g} is spent, with {left} to go."
            f"{'' if priced else unpriced} What was paid for is kept: raise the cap, or run the same command again."
        )
