"""Whether own code or an endpoint fails on more tries than it did, also where trying again hid that.

The run only raises the question, since an outage or our own load may have caused its failures. Fresh tries answer it.
"""

from collections import Counter
from itertools import cycle, islice
from math import ceil

from gradeline.core.gate import Reason
from gradeline.core.outcome import Outcome
from gradeline.gate.alpha import Alphas
from gradeline.gate.broad_drops import run_tails, tails_of
from gradeline.gate.evidence import CaseEvidence, Comparison
from gradeline.gate.suspects import MOST_TIME_OUTS

SUGGESTIVE_P = 0.05
FAILURES_TO_EXPECT, MOST_TRIES = 18, 120
_WORKED = Outcome("pass")


def _worked(outcome: Outcome) -> int:
    return int(not outcome.crashed)


class CrashTest:
    def __init__(self, comparison: Comparison, alphas: Alphas) -> None:
        self.alpha = alphas.crashes
        self.cases = comparison.tested
        self.crashed_in_run = sum(outcome.crashed for case in self.cases for outcome in case.now)
        self.samples_in_run = sum(len(case.now) for case in self.cases)
        self.planned = self._plan() if self._is_suggested() else []  # a case for each try

    def _is_suggested(self) -> bool:
        return bool(self.alpha and self.crashed_in_run) and run_tails(self.cases, _worked).lower <= SUGGESTIVE_P

    def _plan(self) -> list[CaseEvidence]:
        """It depends on the run alone, and so cannot favour cases on which the baseline was lucky."""
        tries = min(MOST_TRIES, ceil(FAILURES_TO_EXPECT * self.samples_in_run / self.crashed_in_run))
        crashed_first = sorted(self.cases, key=lambda case: not any(outcome.crashed for outcome in case.now))
        one_of_each_cluster: dict[int, CaseEvidence] = {}
        for case in crashed_first:
            one_of_each_cluster.setdefault(case.cluster, case)
        return list(islice(cycle(one_of_each_cluster.values()), tries))

    @property
    def _planned_cases(self) -> list[CaseEvidence]:
        return list({case.id: case for case in self.planned}.values())

    @property
    def tries(self) -> list[Outcome]:
        return [outcome for case in self._planned_cases for outcome in case.tries]

    @property
    def _has_hung(self) -> bool:
        return sum(outcome.timed_out for outcome in self.tries) >= MOST_TIME_OUTS

    def is_confirmed(self) -> bool:
        """Tries that are not taken yet count as having worked, so that stopping early cannot add a false alarm."""
        if self._has_hung and not any(outcome.timed_out for case in self.cases for outcome in case.accepted):
            return True
        planned = Counter(case.id for case in self.planned)
        sides = (
            (case.cluster, case.accepted, case.tries + [_WORKED] * (planned[case.id] - len(case.tries)))
            for case in self._planned_cases
        )
        return tails_of(sides, _worked).lower <= self.alpha

    def next_case(self) -> CaseEvidence | None:
        """The case to try next, or None when the question is settled."""
        tries = self.tries
        has_recovered = 3 * len(tries) >= len(self.planned) and not any(outcome.crashed for outcome in tries)
        if len(tries) == len(self.planned) or has_recovered or self._has_hung or self.is_confirmed():
            return None
        return self.planned[len(tries)]

    def reasons(self) -> list[Reason]:
        if not (self.planned and self.is_confirmed()):
            return []
        again = f"{sum(outcome.crashed for outcome in self.tries)} of {len(self.tries)}"
        text = (
            f"The target fails more often than in the baseline: on the first try of {self.crashed_in_run:,} of "
            f"{self.samples_in_run:,} samples, and on {again} fresh tries, one at a time."
        )
        return [Reason("errors", text, [case.id for case in self.cases if any(now.crashed for now in case.now)])]
