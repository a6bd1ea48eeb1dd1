"""The cap on what one run may spend. A call is sent only if the most that it could cost still fits."""

import logging
import os
from pathlib import Path

from gradeline.calls import settings
from gradeline.calls.ledger import Ledger
from gradeline.calls.model import Model
from gradeline.common.errors import UnfinishedError

log = logging.getLogger(__name__)

UNPRICED_CALL_USD = 0.01
_ROUNDING_USD = 1e-9


class Budget:
    """What is spent is kept in an account of the ledger, which any number of processes can share.

    The stages of one `dvc repro` share their workspace's account. A command has its own, unless it was given one.
    """

    def __init__(self, ledger: Ledger, workspace: Path | None = None) -> None:
        self.cap = settings.max_usd()
        self.ledger = ledger
        self._is_shared = bool(settings.account())
        self.account = settings.account() or str(workspace or os.urandom(8).hex())
        self._open_reserves = 0
        self._unsaved_usd = 0.0
        self._told_of_slowing = False

    def reserve(self, usd: float) -> bool:
        """Sets an amount aside if it fits. This, `left` and `save` need a turn of the ledger."""
        if not usd:
            return True
        self.save()
        if self.ledger.add_spend(self.account, usd) > self.cap + _ROUNDING_USD:
            self.ledger.add_spend(self.account, -usd)
            return False
        self._open_reserves += 1
        self.ledger.spending_from = self.account
        return True

    def left(self) -> float:
        self.save()
        return self.cap - self.ledger.spent(self.account)

    def settle(self, reserved: float, cost: float) -> None:
        """Puts what was spent in the place of what was set aside."""
        self._unsaved_usd += cost - reserved
        if reserved:
            self._open_reserves -= 1
        if not self._open_reserves:
            self.ledger.spending_from = None

    def save(self) -> None:
        if self._unsaved_usd:
            self.ledger.add_spend(self.account, self._unsaved_usd)
            self._unsaved_usd = 0.0

    def start_afresh(self) -> None:
        if not self._is_shared:
            with self.ledger.turn():
                self.ledger.close_account(self.account)
            self._unsaved_usd = 0.0

    def tell_of_slowing(self, model: Model, reserve: float, in_flight: int) -> None:
        if not self._told_of_slowing:
            self._told_of_slowing = True
            log.warning(
                "The spend cap limits this run's speed: with %d calls in flight, GRADELINE_MAX_USD=%g leaves no room "
                "for the $%.3g that one more to %s could cost. Raise the cap, or lower max_tokens.",
                *(in_flight, self.cap, reserve, model.name),
            )

    def exhausted(self, model: Model, reserve: float, calls_left: int, *, is_priced: bool) -> UnfinishedError:
        """The error that stops a run at the cap. The next run starts again from nothing spent."""
        with self.ledger.turn():
            spent = f"${self.cap - self.left():.2f} of GRADELINE_MAX_USD={self.cap:g} is spent"
        sentences = [f"Stopped at the spend cap: {spent}, with at least {calls_left:,} calls to go."]
        if not is_priced and reserve == UNPRICED_CALL_USD:
            sentences.append(f"{model.name} has no price in prices.yaml, so each call counts as ${UNPRICED_CALL_USD}.")
        else:
            sentences.append(f"The next to {model.name} could cost ${reserve:.3g}.")
        way_on = "lower max_tokens" if reserve > self.cap else "run the same command again"
        sentences.append(f"What was paid for is kept: raise the cap, or {way_on}.")
        self.start_afresh()
        return UnfinishedError(" ".join(sentences))
