"""Cases that may have got worse, and what their samples so far show.

A suspect is confirmed by pairs of old and new samples, or by a streak of new samples that hardly ever pass.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from gradeline.core.outcome import Outcome, always, count
from gradeline.gate.alpha import Alphas
from gradeline.gate.evidence import CaseEvidence, Comparison, Pair
from gradeline.gate.streaks import State, Streak, streak_of
from gradeline.stats.betting import gain, gain_to_name, odds_of_fall, pooled_gain


class Round(NamedTuple):
    least_odds: float  # of a fall, for a suspect to get this round
    pairs: int


# These set the cost and the power, which `python -m benchmarks.gate` measures. They have no part in false alarms.
LEAST_ODDS_TO_SCREEN, SCREEN_SAMPLES = 0.8, 2
ROUNDS = (Round(2.1, 2), Round(8, 4), Round(20, 8), Round(50, 16), Round(50, 32), Round(50, 64))
# A case that also failed in the baseline is a weak suspect. With more than this many, the suite is just noisy.
MOST_WEAK_SUSPECTS, MOST_WEAK_SHARE = 5, 0.08
MOST_TIME_OUTS = 3


def _odds(old: Sequence[Outcome], new: Sequence[Outcome]) -> float:
    old_passes, new_passes = count("pass", old), count("pass", new)
    return odds_of_fall(old_passes, len(old) - old_passes, new_passes, len(new) - new_passes)


def _gain(rounds: Sequence[Sequence[Pair]]) -> float:
    """The evidence of these pairs. An error is no pass, so a case that is now often cut off is seen too."""
    passed = [(pair.old.status == "pass", pair.new.status == "pass") for pairs in rounds for pair in pairs]
    return gain(worse=passed.count((True, False)), better=passed.count((False, True)))


@dataclass(eq=False)
class Suspect:
    case: CaseEvidence
    streak: Streak | None
    may_pair: bool
    is_weak: bool

    @property
    def samples(self) -> list[Outcome]:
        return self.case.now + self.case.resampled

    @property
    def old_samples(self) -> list[Outcome]:
        """The fresh ones."""
        return [pair.old for pairs in self.case.rounds or () for pair in pairs]

    @property
    def odds(self) -> float:
        return _odds(self.case.before + self.old_samples, self.samples)

    @property
    def gain(self) -> float:
        return _gain(self.case.rounds or ())

    @property
    def only_erred(self) -> bool:
        """Whether each sample that did not pass was an error."""
        return not count("fail", self.samples)

    @property
    def time_outs(self) -> int:
        return sum(sample.timed_out for sample in self.samples)

    @property
    def hangs(self) -> bool:
        """Whether it keeps timing out. This is a rule and not a test, since a whole streak would take hours."""
        return self.time_outs >= MOST_TIME_OUTS and not count("error", self.case.before)

    @property
    def streak_state(self) -> State:
        return self.streak.state(self.samples) if self.streak else "cleared"

    @property
    def looks_worse(self) -> bool:
        """Whether its samples so far make more pairs worth their cost."""
        rounds_taken = min(len(self.case.rounds or ()), len(ROUNDS) - 1)
        return self.may_pair and (not self.case.resampled or self.odds >= ROUNDS[rounds_taken].least_odds)


class Suspects:
    """All the suspects of a comparison."""

    def __init__(self, comparison: Comparison, alphas: Alphas) -> None:
        self._comparison, self._alphas = comparison, alphas
        cases = [] if comparison.stored else comparison.tested + comparison.newcomers
        self.all = [suspect for case in cases if (suspect := self._suspect(case))]
        weak = [suspect for suspect in self.all if suspect.is_weak]
        if len(weak) > max(MOST_WEAK_SUSPECTS, MOST_WEAK_SHARE * len(cases)):
            self.all = [suspect for suspect in self.all if not suspect.is_weak]
        self.in_pairs = [suspect for suspect in self.all if suspect.case.rounds is not None]

    def _suspect(self, case: CaseEvidence) -> Suspect | None:
        comparison = self._comparison
        if always("pass", case.now):
            return None
        odds = _odds(case.before, case.now)
        pairs_apply = bool(self._alphas.pairs and case.target_changed and count("pass", case.before))
        may_pair = pairs_apply and odds >= LEAST_ODDS_TO_SCREEN
        streak = streak_of(case.before, len(comparison.tested), self._alphas.streaks, forgiving=not self._alphas.pairs)
        if streak and not all(sample.status in streak.against + streak.skipped for sample in case.now):
            streak = None
        if streak and streak.skipped and always("error", case.now):
            streak = None  # it erred in the baseline too
        is_weak = not streak and odds < ROUNDS[0].least_odds
        return Suspect(case, streak, may_pair, is_weak) if streak or may_pair else None

    def start_pairs(self, suspects: list[Suspect]) -> None:
        """Alpha is shared among these alone, since none of the samples that picked them is evidence."""
        self.in_pairs = suspects
        for suspect in suspects:
            suspect.case.rounds = []

    def state(self, suspect: Suspect) -> State:
        is_named = suspect.case.rounds and suspect.gain >= gain_to_name(len(self.in_pairs), self._alphas.pairs)
        if is_named or suspect.hangs or suspect.streak_state == "confirmed":
            return "confirmed"
        return "open" if suspect.looks_worse or suspect.streak_state == "open" else "cleared"

    def in_state(self, state: State) -> list[Suspect]:
        return [suspect for suspect in self.all if self.state(suspect) == state]

    def are_worse_together(self) -> bool:
        """Whether the pooled evidence of the pairs ruled chance out at the end of any round."""
        cases = [suspect.case for suspect in self.in_pairs]
        one_of_each_cluster = {case.cluster: position for position, case in enumerate(cases)}.values()
        for taken in range(1, 1 + max((len(case.rounds or ()) for case in cases), default=0)):
            gains = [_gain((case.rounds or [])[:taken]) for case in cases]
            if pooled_gain(gains, [gains[position] for position in one_of_each_cluster]) >= 1 / self._alphas.pairs:
                return True
        return False
