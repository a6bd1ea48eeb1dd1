"""Outputs that the cases bring with them."""

from gradeline.calls.caller import Caller
from gradeline.calls.drivers import Driver, without_calls
from gradeline.calls.replies import output_of, reply_of, without_secrets
from gradeline.common.hashes import digest, digest_in_any_order
from gradeline.core.case import Case
from gradeline.core.output import Output
from gradeline.core.sample import FIRST_BASELINE_SAMPLE, OutputRow
from gradeline.targets.base import Target


class StoredTarget(Target):
    def __init__(self, caller: Caller) -> None:
        super().__init__(caller)
        if self.params.model != "stored":
            raise ValueError("write `stored` alone, with nothing after it")
        if self.params.repeats > 1:
            raise ValueError("stored outputs cannot be repeated; set repeats to 1, and give rows a `trial`")

    def validate(self, case: Case) -> None:
        if not case.trials:
            raise ValueError("has no output, which the target `stored` needs")

    def samples_in_run(self, case: Case) -> int:
        return len(case.trials)

    def samples_in_baseline(self, case: Case, *, is_judged: bool) -> int:
        """Every trial once. Further samples repeat the trials, which is of use only for the judge's noise."""
        return max(len(case.trials), self.project.params.gate.samples if is_judged else 1)

    def sample(self, case: Case, number: int, series: str = "") -> Driver[OutputRow]:
        trial = case.trials[number % FIRST_BASELINE_SAMPLE % len(case.trials)]
        reply = without_secrets(reply_of(trial.output), self.caller.secrets)
        output = output_of(reply, cost_usd=trial.output.cost_usd or 0.0)
        return without_calls(OutputRow.of(case.id, number, _request(case), output, replies=[]))


def _request(case: Case) -> str:
    """Changes with any of the case's stored outputs. For a single text it is as in format 1."""
    first = case.trials[0].output
    if len(case.trials) == 1 and first == Output(text=first.text):
        return digest(first.text)
    return digest_in_any_order([trial.output for trial in case.trials])
