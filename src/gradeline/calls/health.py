"""Tells the failure of one call from the failure of the server, or of the settings, for every call."""

import time
from collections.abc import Callable
from typing import NamedTuple

from gradeline.calls.cache import Cache
from gradeline.calls.errors import BadInputError, ForbiddenError, RateLimitError, RejectedError, TransientError
from gradeline.calls.model import Call, Model
from gradeline.common.errors import GradelineError, UnfinishedError

RESUME = "What was paid for is kept, and the same command finishes the job."
LONGEST_WAIT = 300.0
# With nothing but failures for so long, the run stops. A limit by the minute needs longer.
OUTAGE_SECONDS, RATE_LIMIT_SECONDS = 20.0, 130.0
FAILURES_IN_AN_OUTAGE = 3
FORBIDDEN_CALLS = 8
FEW_SHARE, MOST_OF_FEW = 0.05, 20
SAME_REJECTIONS, SAME_REJECTIONS_OF_ALL = 12, 4


class _Failing(NamedTuple):
    launched_at_first: int
    answered_at_last: int


class Health:
    """`replayed` gives the number of the model's replies that came from the store."""

    def __init__(self, model: Model, cache: Cache, replayed: Callable[[], int]) -> None:
        self.model, self.cache, self.replayed = model, cache, replayed
        self.answered = 0
        self._known = set(cache.failures())  # among them the requests that failed by their own fault in earlier runs
        self._failing: dict[str, _Failing] = {}
        self._newest_success = 0
        self._failing_since = 0.0
        self._failures_in_a_row = 0
        self._first_rejections: dict[str, str] = {}  # the cause for each request, until any is answered

    def succeeded(self, call: Call, ticket_number: int) -> None:
        self.answered += 1
        self._newest_success = max(self._newest_success, ticket_number)
        self._failures_in_a_row = 0
        self._failing.pop(call.key, None)
        self._first_rejections.clear()
        if call.request in self._known:
            self._known.remove(call.request)
            self.cache.forget_failures([call.request])

    def is_known_to_fail(self, call: Call) -> bool:
        return call.request in self._known

    def blame(self, call: Call) -> None:
        """Records that a request fails by its own fault. In the next run, no other may show that the server works."""
        self.cache.note_failures(call.request, 1)

    def are_few(self, requests: int) -> bool:
        """Whether so many may be the odd ones out, beside all those of this run that have a reply."""
        replies = self.answered + self.replayed()
        return replies > 0 and requests <= max(1, min(MOST_OF_FEW, FEW_SHARE * replies))

    # Refusals and faults

    def failed(self, call: Call, launched: int) -> bool:
        """Returns whether the server has been seen to work while this call kept failing."""
        if not self._failures_in_a_row:
            self._failing_since = time.monotonic()
        self._failures_in_a_row += 1
        before = self._failing.get(call.key, _Failing(launched, self.answered))
        self._failing[call.key] = before._replace(answered_at_last=self.answered)
        return self._newest_success > before.launched_at_first or self.answered > before.answered_at_last

    def require_no_outage(self, call: Call, error: TransientError, cause: str) -> None:
        model = self.model
        if error.unreachable and not self.answered:
            raise GradelineError(f"Cannot reach {model.name} at {model.endpoint}: {cause}. {model.advice}")
        if (error.wait or 0) > LONGEST_WAIT:
            raise UnfinishedError(f"{model.name} asks for a wait of {error.wait:.0f} s ({cause}). {RESUME}")
        patience = RATE_LIMIT_SECONDS if isinstance(error, RateLimitError) else OUTAGE_SECONDS
        if isinstance(error, ForbiddenError):
            is_outage = not self.answered and len(self._failing) >= FORBIDDEN_CALLS
        else:
            is_long = time.monotonic() - self._failing_since >= patience
            is_outage = is_long and self._failures_in_a_row >= FAILURES_IN_AN_OUTAGE
        if is_outage:
            raise self.outage(call, error, cause)

    def outage(self, call: Call, error: TransientError, cause: str) -> GradelineError:
        if isinstance(error, ForbiddenError):
            return GradelineError(error.advice)
        last = f", last on case {call.case_id}" if call.case_id else ""
        return UnfinishedError(f"{self.model.name} keeps failing ({cause}){last}. {RESUME}")

    # Rejections

    def rejected(self, call: Call, error: RejectedError, cause: str) -> None:
        if self.model.is_own_code or isinstance(error, BadInputError):
            return
        if not self.answered and not self.is_known_to_fail(call):
            self._first_rejections[call.request] = cause
        self.blame(call)

    @property
    def has_only_rejections(self) -> bool:
        return bool(self._first_rejections)

    def doubts_settings(self, unsent: int) -> bool:
        """Whether the first calls have all been rejected in the same words."""
        count = len(self._first_rejections)
        if count < (SAME_REJECTIONS if unsent else SAME_REJECTIONS_OF_ALL) or self.are_few(count + unsent):
            return False
        return len(set(self._first_rejections.values())) == 1

    def bad_settings(self) -> GradelineError:
        self.cache.forget_failures(self._first_rejections)
        cause = next(iter(self._first_rejections.values()))
        return GradelineError(
            f"{self.model.name} rejected all of its first {len(self._first_rejections)} calls in the same words "
            f"({cause}). Check its options and its account, then run again."
        )
