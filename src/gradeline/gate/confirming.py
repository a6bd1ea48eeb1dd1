"""Takes the samples that settle whether the target got worse. Each round asks for all of its samples at once."""

from collections.abc import Sequence
from typing import NamedTuple

from gradeline.core.outcome import Outcome, count
from gradeline.core.sample import FIRST_RECHECK_SAMPLE, SINGLE_SAMPLE
from gradeline.gate import broad_drops
from gradeline.gate.alpha import Alphas
from gradeline.gate.evidence import CaseEvidence, Comparison, Pair
from gradeline.gate.sampler import Draw, Sampler, Skipped
from gradeline.gate.streaks import next_round_size
from gradeline.gate.suspects import MOST_TIME_OUTS, ROUNDS, SCREEN_SAMPLES, Suspect, Suspects
from gradeline.gate.target_effect import suspects_reasons
from gradeline.project.params import Gate

MOST_TO_NAME = 10
OLD_SIDE_ERRED = "it gave errors where the baseline had none"


class Wanted(NamedTuple):
    case: CaseEvidence
    samples: int
    in_pairs: bool = False

    def draws(self) -> list[Draw]:
        first = FIRST_RECHECK_SAMPLE + len(self.case.resampled)
        return [Draw(self.case.id, first + number) for number in range(self.samples)]


class Confirmation:
    def __init__(self, params: Gate, comparison: Comparison, alphas: Alphas, sampler: Sampler) -> None:
        self.params, self.comparison, self.alphas, self.sampler = params, comparison, alphas, sampler
        self.has_tripped = False

    def run(self, *, has_too_many_errors: bool) -> None:
        comparison = self.comparison
        self.has_tripped = has_too_many_errors or broad_drops.has_dropped(comparison, self.alphas)
        if self.alphas.pairs and not self.has_tripped:
            self._sample_newcomers_on_old_side()
        suspects = Suspects(comparison, self.alphas)
        # With too many errors the gate trips anyway, and each further one may take a time-out.
        self._settle(suspects, [s for s in suspects.in_state("open") if not (has_too_many_errors and s.only_erred)])
        if not self.has_tripped:
            self._take_second_look()

    def _take_second_look(self) -> None:
        """Samples each case once more if a drop is suggestive. It comes last, since it can cost the most."""
        if cases := broad_drops.cases_for_second_look(self.comparison):
            _, outcomes = self.sampler.sample(old=[], new=[Draw(case.id, SINGLE_SAMPLE) for case in cases])
            for case, outcome in zip(cases, outcomes, strict=True):
                case.second_look = outcome

    def _sample_newcomers_on_old_side(self) -> None:
        if cases := self.comparison.newcomers:
            old, _ = self.sampler.sample(old=[Draw(case.id, SINGLE_SAMPLE) for case in cases], new=[])
            for position, case in enumerate(cases):
                outcomes = old if isinstance(old, Skipped) else old[position : position + 1]
                if usable := self._take_old_samples(case, outcomes):
                    case.old_sample = usable[0]

    def _settle(self, suspects: Suspects, active: list[Suspect]) -> None:
        active = self._worth_sampling(suspects, active)
        self._take_round([Wanted(s.case, SCREEN_SAMPLES) for s in active if not s.time_outs])
        active = self._worth_sampling(suspects, active)
        suspects.start_pairs([suspect for suspect in active if suspect.looks_worse and not suspect.time_outs])
        while wanted := self._next_round(active):
            self._take_round(wanted)
            active = self._worth_sampling(suspects, active)

    def _worth_sampling(self, suspects: Suspects, active: list[Suspect]) -> list[Suspect]:
        """The suspects to sample further. Once the gate trips, sampling goes on only to name a few cases."""
        self.has_tripped = self.has_tripped or bool(suspects_reasons(self.params, suspects))
        active = [s for s in active if suspects.state(s) == "open" and s.time_outs < MOST_TIME_OUTS]
        if not self.has_tripped:
            return active
        likeliest = sorted((suspect for suspect in active if not suspect.time_outs), key=lambda s: -s.odds)
        return likeliest[: max(0, MOST_TO_NAME - len(suspects.in_state("confirmed")))]

    def _next_round(self, active: Sequence[Suspect]) -> list[Wanted]:
        """Of the cases that have timed out, one at a time gets one sample, so that a hang costs few time-outs."""
        hanging = [Wanted(s.case, 1) for s in active if s.time_outs and s.streak_state == "open"]
        others = [self._wanted(suspect) for suspect in active if not suspect.time_outs]
        return [*hanging[:1], *filter(None, others)]

    def _wanted(self, suspect: Suspect) -> Wanted | None:
        case = suspect.case
        if case.rounds is not None and not case.pairs_have_ended:
            rounds_taken = len(case.rounds)
            if rounds_taken < len(ROUNDS) and suspect.looks_worse:
                return Wanted(case, ROUNDS[rounds_taken].pairs, in_pairs=True)
        if suspect.streak and (still_needed := suspect.streak.still_needed(suspect.samples)):
            return Wanted(case, next_round_size(len(case.resampled), still_needed))
        return None

    def _take_round(self, wanted: Sequence[Wanted]) -> None:
        if not wanted:
            return
        old, new = self.sampler.sample(
            old=[draw for each in wanted if each.in_pairs for draw in each.draws()],
            new=[draw for each in wanted for draw in each.draws()],
        )
        new_outcomes, old_outcomes = iter(new), iter(() if isinstance(old, Skipped) else old)
        for case, samples, in_pairs in wanted:
            own_new = [next(new_outcomes) for _ in range(samples)]
            case.resampled += own_new
            own_old = None
            if in_pairs:
                given = old if isinstance(old, Skipped) else [next(old_outcomes) for _ in own_new]
                own_old = self._take_old_samples(case, given)
            if own_old and case.rounds is not None:
                case.rounds.append([Pair(*sides) for sides in zip(own_old, own_new, strict=True)])
            else:
                case.pairs_have_ended = case.rounds is not None

    def _take_old_samples(self, case: CaseEvidence, old: list[Outcome] | Skipped) -> list[Outcome] | None:
        """Returns them if they can stand for the baseline's target. Otherwise it notes that the old side is lost."""
        if not isinstance(old, Skipped):
            mostly_erred = 2 * count("error", old) > len(old)
            if not mostly_erred or count("error", case.accepted):
                return old
        case.lost_old_side = True
        self.comparison.lost_old_side = old.cause if isinstance(old, Skipped) else OLD_SIDE_ERRED
        return None
