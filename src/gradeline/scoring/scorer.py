"""What checks and judges have in common."""

from typing import NamedTuple, Protocol

from gradeline.calls.drivers import Driver
from gradeline.core.case import Case
from gradeline.core.grade import CheckResult, Judgement
from gradeline.core.reply import Reply
from gradeline.core.sample import OutputRow


class Findings(NamedTuple):
    """What one scorer adds to a grade."""

    checks: tuple[CheckResult, ...] = ()
    judgement: Judgement | None = None
    replies: tuple[Reply, ...] = ()  # to the calls of checks


class Scorer(Protocol):
    def score(self, case: Case, output: OutputRow) -> Driver[Findings]:
        """Scores an output that is not an error. Finds nothing if the case asks nothing of this scorer."""
