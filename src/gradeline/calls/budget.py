"""The cap on what one run may spend."""

from pathlib import Path

from gradeline.calls import settings
from gradeline.calls.cache import Cache
from gradeline.calls.model import Model
from gradeline.common.errors import UnfinishedError

UNPRICED_CALL_USD = 0.01


def charge(model: Model, cost: float | None) -> float:
    """What one call counts against the cap. For a hosted model with no price, that makes it a cap on calls."""
    if cost is not None:
        return cost
    return UNPRICED_CALL_USD if model.hosted else 0.0


class Budget:
    """With a ledger, the stages of one `dvc repro` share the cap, though each is a process of its own."""

    def __init__(self, workspace: Path, ledger: Cache | None = None) -> None:
        self.cap = settings.max_usd()
        self.workspace, self.ledger = workspace, ledger
        self.spent = ledger.spent_in(workspace) if ledger else 0.0

    def allows(self, usd: float) -> bool:
        return usd == 0 or self.spent + usd <= self.cap + 1e-9

    def add(self, usd: float) -> None:
        self.spent += usd

    def save(self) -> None:
        if self.ledger:
            self.ledger.set_spent(self.workspace, self.spent)

    def reset(self) -> None:
        self.spent = 0.0
        self.save()

    def exhausted(self, model: Model, is_priced: bool, left: str) -> UnfinishedError:
        """The error that stops a run at the cap. The next run starts again from nothing spent."""
        spent = f"${self.spent:.2f} of GRADELINE_MAX_USD={self.cap:g}"
        sentences = [f"Stopped at the spend cap: {spent} is spent, with {left} to go."]
        if not is_priced:
            sentences.append(f"{model.name} has no price in prices.yaml, so each call counts as ${UNPRICED_CALL_USD}.")
        sentences.append("What was paid for is kept: raise the cap, or run the same command again.")
        self.reset()
        return UnfinishedError(" ".join(sentences))
