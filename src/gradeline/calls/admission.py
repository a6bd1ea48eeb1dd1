"""Which of the waiting calls may be sent now: those that no other run is making, within the cap and the rate limit."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from gradeline.calls.budget import Budget
from gradeline.calls.lane import Job, Lane
from gradeline.calls.model import Call
from gradeline.core.reply import Reply

# More at once would only wait for this process's own CPU, and that wait would count in their times.
MOST_AT_ONCE = 24
SECONDS_BETWEEN_LOOKS = 0.1  # at the calls that other runs are making


@dataclass
class Admitted:
    jobs: list[Job] = field(default_factory=list)
    found: list[Reply] = field(default_factory=list)  # another run has paid for these meanwhile
    over_cap: dict[Lane, float] = field(default_factory=dict)  # what the next call of each would reserve
    others_are_spending: bool = False


class Admission:
    def __init__(self, budget: Budget, look_up: Callable[[Call], Reply | None]) -> None:
        self.budget, self.ledger, self.look_up = budget, budget.ledger, look_up
        self._elsewhere: list[tuple[Lane, Call]] = []
        self._next_look = 0.0

    def admit(self, lanes: Sequence[Lane]) -> Admitted:
        admitted = Admitted()
        with self.ledger.turn():
            self.budget.save()
            self._take_back_unclaimed()
            for lane in lanes:
                self._admit_from(lane, admitted, len(admitted.jobs) + MOST_AT_ONCE // len(lanes) + 1)
            if admitted.over_cap:
                admitted.others_are_spending = self.ledger.others_are_spending(self.budget.account)
        return admitted

    def _take_back_unclaimed(self) -> None:
        if not self._elsewhere or time.monotonic() < self._next_look:
            return
        self._next_look = time.monotonic() + SECONDS_BETWEEN_LOOKS
        claimed = self.ledger.claimed_by_others()
        for lane, call in reversed(self._elsewhere):
            if call.key not in claimed:
                lane.waiting.appendleft(call)
        self._elsewhere = [(lane, call) for lane, call in self._elsewhere if call.key in claimed]

    def _admit_from(self, lane: Lane, admitted: Admitted, most_jobs: int) -> None:
        while len(admitted.jobs) < most_jobs and (call := lane.next_call()):
            if call.key not in self.ledger.held and not self._is_ours_to_make(lane, call, admitted):
                lane.remove(call)
                continue
            reserve = lane.tariff.reserve(call)
            if not self.budget.reserve(reserve):
                admitted.over_cap[lane] = reserve
                return
            if lane.model.rate_limit and not self.ledger.take_turn(lane.model.rate_limit):
                self.budget.settle(reserve, 0.0)
                self.budget.save()
                return
            admitted.jobs.append(lane.launch(call, reserve))

    def _is_ours_to_make(self, lane: Lane, call: Call, admitted: Admitted) -> bool:
        if not self.ledger.claim(call.key):
            self._elsewhere.append((lane, call))
            return False
        # A run stores a reply before it lets go of its claim, so only now is it sure that there is none.
        if reply := self.look_up(call):
            self.ledger.release([call.key])
            admitted.found.append(reply)
        return reply is None
