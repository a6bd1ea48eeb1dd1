"""Answers calls from the store, and pays for the rest."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property

from gradeline.calls import settings
from gradeline.calls.batches import Batches, BatchModel
from gradeline.calls.budget import Budget, charge
from gradeline.calls.cache import Store
from gradeline.calls.model import Call, Model
from gradeline.calls.prices import Prices
from gradeline.calls.recovery import ROW_FILES
from gradeline.calls.throttle import Throttle
from gradeline.core.rows import Reply


class Caller:
    only_plans = False

    def __init__(self, store: Store | None = None, *, in_stage: bool = False) -> None:
        self.store = store or Store()
        self.in_stage = in_stage
        self.may_batch = settings.batch()
        self.made = 0
        self.replayed = 0
        self.to_retry = 0
        self._throttles: dict[str, Throttle] = {}

    @cached_property
    def prices(self) -> Prices:
        return Prices()

    @cached_property
    def budget(self) -> Budget:
        return Budget(self.store if self.in_stage else None)

    def run(self, calls: Sequence[Call]) -> list[Reply]:
        if not calls:
            return []
        for role in {call.role for call in calls}:
            self.store.refill(ROW_FILES[role])
        unique = {call.key: call for call in calls}
        replies = self.store.get(unique)
        self.replayed += len(replies)
        missing: dict[Model, list[Call]] = {}
        for key, call in unique.items():
            if key not in replies:
                missing.setdefault(call.model, []).append(call)
        for model, group in missing.items():
            replies |= self.pay(model, group)
        return [replies[call.key] for call in calls]

    def estimate(self, calls: Sequence[Call], *, batch: bool = False) -> float | None:
        return self.prices.estimate(calls, self.store.recent(calls[0].model.name, calls[0].role), batch=batch)

    def pay(self, model: Model, calls: list[Call]) -> dict[str, Reply]:
        model.connect()
        replies: dict[str, Reply] = {}
        with _progress(model.name, len(calls)) as advance:

            def keep(arrived: list[Reply]) -> None:
                billed = [reply for reply in arrived if reply.seal]
                self.store.put(billed)
                self.budget.add(sum(charge(model, self.prices.cost(model, reply)) for reply in billed))
                replies.update((reply.key, reply) for reply in arrived)
                self.made += len(arrived)
                self.to_retry += len(arrived) - len(billed)
                advance(len(arrived))

            if isinstance(model, BatchModel):
                batches = Batches(model, self.store, keep)
                batches.pick_up(calls)
                if self.may_batch:
                    batches.run([call for call in calls if call.key not in replies], self._approve_batch)
            if rest := [call for call in calls if call.key not in replies]:
                self._send(model, rest, keep)
        self.budget.save()
        return replies

    def _approve_batch(self, calls: Sequence[Call]) -> None:
        model, estimate = calls[0].model, self.estimate(calls, batch=True)
        usd = charge(model, estimate, len(calls))
        if not self.budget.allows(usd):
            raise self.budget.exhausted(model, estimate is not None, f"a batch of about ${usd:.2f}")

    def _send(self, model: Model, calls: list[Call], keep: Callable[[list[Reply]], None]) -> None:
        from gradeline.calls.dispatch import Dispatch

        budget, typical = self.budget, calls[:50]
        estimate = self.estimate(typical)
        expected = charge(model, estimate, len(typical)) / len(typical)
        spent_before, made_before = budget.spent, self.made - self.to_retry

        def affordable(flying: int) -> bool:
            if billed := self.made - self.to_retry - made_before:
                return budget.allows(flying * (budget.spent - spent_before) / billed)
            # One call may test the estimate, so that a small cap still makes progress.
            return budget.allows(flying * expected) or (flying == 1 and budget.spent < budget.cap)

        if unsent := Dispatch(calls, self._throttle(model), keep, affordable).run():
            raise budget.exhausted(model, estimate is not None, f"{unsent} calls")

    def _throttle(self, model: Model) -> Throttle:
        if model.identity not in self._throttles:
            fixed = settings.concurrency()
            start, most = (fixed, fixed) if fixed else model.concurrency
            self._throttles[model.identity] = Throttle(start, most, settings.timeout(), fixed=bool(fixed))
        return self._throttles[model.identity]


class Planner(Caller):
    """Lists the calls that the store cannot answer, and makes none."""

    only_plans = True

    def __init__(self) -> None:
        super().__init__()
        self.needed: dict[str, Call] = {}

    def pay(self, model: Model, calls: list[Call]) -> dict[str, Reply]:
        self.needed |= {call.key: call for call in calls}
        # A made-up output lets the judge's calls be counted too. An error keeps the judge from being asked again.
        return {
            call.key: Reply(text=call.key * 12, model=model.name, error="planned" if call.role == "judge" else None)
            for call in calls
        }


@contextmanager
def _progress(name: str, total: int) -> Iterator[Callable[[int], object]]:
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from tqdm import tqdm

    with tqdm(desc=name, total=total, unit="call", leave=False, delay=0.5) as bar:
        yield bar.update
