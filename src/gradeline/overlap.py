"""Has each new output judged as it arrives, so that the judge need not wait for the slowest one.

This only fills the call store. The outputs never depend on it, and `grade` asks the same questions again.
"""

from collections.abc import Iterator

from gradeline.calls.drivers import Driver
from gradeline.common.errors import CAUSES
from gradeline.core.case import Case
from gradeline.core.sample import OutputRow
from gradeline.suite import Suite

FEWEST_TO_GIVE_UP = 10


def _can_judge_early(suite: Suite) -> bool:
    """Only hosted judges can. One on this machine would slow the target down, and so change its times."""
    if suite.caller.may_batch or not suite.target.model or not suite.params.judge.models:
        return False
    try:
        return all(judge.model.hosted for judge in suite.panel.judges)
    except CAUSES:
        return False  # `grade` says what is wrong with the judge


class _EarlyJudging:
    def __init__(self, suite: Suite) -> None:
        self.suite = suite
        self.outputs = self.errors = 0

    def sample(self, case: Case, number: int) -> Driver[OutputRow]:
        suite = self.suite
        if suite.rubrics.has_one(case):
            suite.caller.expect_optional_calls([judge.model for judge in suite.panel.judges])
        output = yield from suite.target.sample(case, number)
        self.outputs += 1
        if output.error:
            self.errors += 1
        if self._is_worth_judging(output):
            try:
                yield from suite.panel.score(case, output)
            except CAUSES:
                return output  # `grade` says what is wrong with the rubric
        return output

    def _is_worth_judging(self, output: OutputRow) -> bool:
        """A run that is mostly errors will be made again, and its judgements wasted."""
        is_mostly_errors = self.errors >= FEWEST_TO_GIVE_UP and 2 * self.errors > self.outputs
        is_new = any(self.suite.caller.has_made(reply) for reply in output.replies)
        return is_new and not is_mostly_errors


def generate_run(suite: Suite) -> Iterator[OutputRow]:
    """Gets the run's outputs, in order."""
    if not _can_judge_early(suite):
        return suite.generate(suite.samples_of_run(), suite.size_of_run)
    early = _EarlyJudging(suite)
    drivers = (early.sample(case, number) for case, number in suite.samples_of_run())
    return suite.caller.run(drivers, "Generating", suite.size_of_run)
