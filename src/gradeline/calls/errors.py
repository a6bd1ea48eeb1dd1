"""The ways in which one try of a call can fail. What must stop the whole run is a GradelineError."""

import random

from gradeline.core.reply import Reply

FIRST_WAIT, LONGEST_BACKOFF = 0.25, 8.0
TRIES_ON_A_FAULT, TRIES_IF_BILLED = 6, 4
BILLED_WAIT_FACTOR = 4  # fewer tries are spread over as long a time


class TransientError(Exception):
    """The server did not take the call, and may later. `wait` is how long it asked us to wait."""

    def __init__(self, cause: str, wait: float | None = None, *, unreachable: bool = False) -> None:
        super().__init__(cause)
        self.wait = wait
        self.unreachable = unreachable


class RateLimitError(TransientError):
    """A limit that may last for a minute."""


class FaultError(TransientError):
    """The server took the call and failed. That may be the server's fault, or this one call's."""

    def __init__(
        self, cause: str, wait: float | None = None, *, may_be_billed: bool = False, bill: Reply | None = None
    ) -> None:
        super().__init__(cause, wait)
        self.bill = bill  # the usage, if the server reported it
        self.may_be_billed = may_be_billed or bill is not None
        self.tries = TRIES_IF_BILLED if self.may_be_billed else TRIES_ON_A_FAULT


class NoAnswerError(FaultError):
    def __init__(self, cause: str) -> None:
        super().__init__(cause, may_be_billed=True)


class ForbiddenError(FaultError):
    """A 403: the key may not use the model, or a firewall objects to this call's text."""

    def __init__(self, cause: str, advice: str) -> None:
        super().__init__(cause)
        self.advice = advice
        self.tries = 2


class RejectedError(Exception):
    """This one call cannot be answered. After `tries` tries it is its case's error, and other calls go on."""

    def __init__(self, cause: str, tries: int = 1) -> None:
        super().__init__(cause)
        self.tries = tries


class BadInputError(RejectedError):
    """The server objects to the case's own text, as too long or as against its policy."""


def seconds_before_retry(error: BaseException | None, tries: int) -> float:
    """As long as the server asked for, or else an exponential back-off with jitter."""
    if isinstance(error, TransientError) and error.wait is not None:
        return max(error.wait, FIRST_WAIT)
    factor = BILLED_WAIT_FACTOR if isinstance(error, FaultError) and error.may_be_billed else 1
    return min(LONGEST_BACKOFF, factor * FIRST_WAIT * 2.0 ** min(tries - 1, 10)) * random.uniform(0.75, 1)
