"""What one model's calls count against the cap, before they are sent and afterwards."""

from collections.abc import Iterable

from gradeline.calls.budget import UNPRICED_CALL_USD
from gradeline.calls.errors import FaultError
from gradeline.calls.model import Call, Model
from gradeline.calls.prices import Prices
from gradeline.core.reply import Reply

ADDED_TOKENS = 1000  # more than a provider adds to a request, for its chat template and its tools
UNSTATED_TOKENS_OUT = 16_384  # where no max_tokens is sent


class Tariff:
    def __init__(self, model: Model, prices: Prices, recorded: Iterable[Reply]) -> None:
        self.model, self.prices = model, prices
        self.price = prices.of(model)
        self._unpriced = UNPRICED_CALL_USD if model.hosted else 0.0
        # Where nothing bounds a call's cost, the dearest call so far is the best guess.
        reported = [] if self.price and model.most_tokens_out else [reply.cost_usd or 0.0 for reply in recorded]
        self._dearest_overrun = max(reported, default=0.0)

    def reserve(self, call: Call, *, batch: bool = False) -> float:
        """The most that a call could cost."""
        if self.price is None:
            return max(self._unpriced, self._dearest_overrun)
        if self.price.is_free:
            return self._dearest_overrun
        tokens_in = call.size + ADDED_TOKENS  # no token is shorter than a byte
        tokens_out = UNSTATED_TOKENS_OUT if self.model.most_tokens_out is None else self.model.most_tokens_out
        worst = Reply(tokens_in=tokens_in, tokens_cache_write=tokens_in, tokens_out=tokens_out, batch=batch)
        return max(self.price.of(worst) or 0.0, self._dearest_overrun)

    def charge(self, result: Reply | Exception, reserved: float) -> float:
        """What a try counts. One that may have been billed, for an amount that is not known, keeps its reserve."""
        if isinstance(result, FaultError) and result.may_be_billed:
            return self.charge(result.bill, reserved) if result.bill else reserved
        if isinstance(result, Exception):
            return 0.0
        cost = self.prices.cost(self.model, result) if result.has_usage else None
        if cost is None:
            return reserved if self.price else self._unpriced
        if cost > reserved:
            self._dearest_overrun = max(self._dearest_overrun, cost)
        return cost
