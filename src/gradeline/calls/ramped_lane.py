"""A lane for own code under `auto`, in which our own load causes neither an error nor a failed time budget.

A failure, or a reply over its time budget, is held until its round has been judged. It is believed if the round shows
no overload. Otherwise the call is made again under less load.
"""

import logging

from gradeline.calls.errors import RejectedError
from gradeline.calls.lane import Attempt, Job, Lane, LaneParts
from gradeline.calls.model import Call
from gradeline.calls.ramp import Ramp, Round
from gradeline.calls.throttle import Throttle, Ticket
from gradeline.core.reply import Reply

log = logging.getLogger(__name__)

MOST_LONE_TRIES = 3  # failures that must recur alone before all of a round's are believed


def _seconds(attempt: Attempt) -> float:
    """As the code's own process measured it, if it did, since starting a process is no part of a call."""
    if isinstance(attempt.result, Reply) and attempt.result.ms is not None:
        return attempt.result.ms / 1000
    return attempt.seconds


def _is_over_budget(attempt: Attempt) -> bool:
    budget = attempt.call.budget_ms
    return isinstance(attempt.result, Reply) and budget is not None and 1000 * _seconds(attempt) > budget


class RampedLane(Lane):
    def __init__(self, parts: LaneParts, throttle: Throttle) -> None:
        super().__init__(parts, throttle)
        self.ramp = Ramp()
        self._first_ticket = 1  # of the present level
        self._round: list[Attempt] = []
        self._held: list[Attempt] = []
        self._suspected: Round | None = None  # a round whose failures are being tried alone
        self._lone_ticket: Ticket | None = None
        self._lone_failures = 0
        self._last_was_overload = False

    @property
    def unsent(self) -> int:
        return super().unsent + len(self._held)

    def clear(self) -> None:
        super().clear()
        self._round, self._held, self._suspected, self._lone_ticket = [], [], None, None

    def has_room(self) -> bool:
        return self.in_flight < self.ramp.level and super().has_room()

    def next_call(self) -> Call | None:
        if self._suspected is None:
            return super().next_call()
        if self.in_flight:
            return None
        return next(attempt.call for attempt in self._held if isinstance(attempt.result, RejectedError))

    def remove(self, next_call: Call) -> None:
        if self._suspected is None:
            super().remove(next_call)
        else:
            self._held = [attempt for attempt in self._held if attempt.call is not next_call]

    def launch(self, next_call: Call, reserved: float) -> Job:
        job = super().launch(next_call, reserved)
        if self._suspected is not None:
            self._lone_ticket = job.ticket
        return job

    def settle(self, attempt: Attempt) -> list[Reply]:
        self.in_flight -= 1
        if not isinstance(attempt.result, Reply | RejectedError):
            return self.believe(attempt)  # a refusal or an outage, which the throttle deals with
        if attempt.ticket == self._lone_ticket:
            return self.believe(attempt) + self._after_lone_try(attempt)
        is_bad = isinstance(attempt.result, RejectedError) or _is_over_budget(attempt)
        is_late = attempt.ticket.number < self._first_ticket
        replies = []
        if is_bad and is_late and self._last_was_overload:
            self.try_again(attempt)
        elif is_bad and (self.ramp.level > 1 or is_late):
            self._held.append(attempt)
        else:
            replies = self.believe(attempt)
        if not is_late:
            self._round.append(attempt)
        if self._suspected is None and len(self._round) >= self.ramp.level:
            replies += self._end_round()
        return replies

    def conclude(self) -> list[Reply]:
        is_last_round = self.is_idle and self._suspected is None and bool(self._round or self._held)
        return (self._end_round() if is_last_round else []) + super().conclude()

    def _results(self) -> Round:
        seconds = [_seconds(attempt) for attempt in self._round if isinstance(attempt.result, Reply)]
        return Round(seconds, len(self._round) - len(seconds), sum(map(_is_over_budget, self._round)))

    def _end_round(self) -> list[Reply]:
        results, level = self._results(), self.ramp.level
        if self.ramp.has_unusual_failures(results):
            self._suspected, self._lone_failures = results, 0
            return []
        was_queueing = self.ramp.end_round(results, self.model.most_in_flight())
        if self.ramp.level > level:
            self.model.get_ready_for(min(self.ramp.next_level, self.unsent // 2))
        return self._release(was_overload=was_queueing, level_changed=self.ramp.level != level)

    def _after_lone_try(self, attempt: Attempt) -> list[Reply]:
        assert self._suspected
        if isinstance(attempt.result, Reply):
            self.ramp.failures_were_load(successes=len(self._results().seconds))
            return self._release(was_overload=True, level_changed=True)
        self._lone_failures += 1
        has_more = any(isinstance(held.result, RejectedError) for held in self._held)
        if has_more and self._lone_failures < MOST_LONE_TRIES:
            return []
        self.ramp.failures_were_own(self._suspected)
        self._round = [earlier for earlier in self._round if isinstance(earlier.result, Reply)]
        self._suspected = None
        return self._end_round()

    def _release(self, *, was_overload: bool, level_changed: bool) -> list[Reply]:
        held, self._held, self._round, self._suspected = self._held, [], [], None
        if level_changed:
            log.info("%s %s: up to %d calls in flight.", self.role, self.model.name, self.ramp.level)
            self._first_ticket, self._last_was_overload = self.throttle.launched + 1, was_overload
        if not was_overload:
            return [reply for attempt in held for reply in self.believe(attempt)]
        for attempt in held:
            self.try_again(attempt)
        return []
