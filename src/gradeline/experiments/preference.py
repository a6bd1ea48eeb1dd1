"""Which of two runs' outputs a judge prefers, when it is asked in both orders."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal

from msgspec import Struct

from gradeline.calls.drivers import Driver, together
from gradeline.core.case import Case
from gradeline.core.output import Output
from gradeline.core.reply import Reply
from gradeline.scoring.chooser import Choice, Chooser
from gradeline.stats.intervals import clustered_wilson, wilson
from gradeline.stats.permutation import cluster_totals, permutation_test

Winner = Literal["a", "b", "tie"]
_A_FIRST: dict[str, Winner] = {"first": "a", "second": "b", "tie": "tie"}
_B_FIRST: dict[str, Winner] = {"first": "b", "second": "a", "tie": "tie"}


class Duel(Struct):
    """One case."""

    id: str
    longer: Winner
    choices: list[Choice] = []  # with A first, and with B first; none if the outputs are the same
    error: str | None = None
    replies: list[Reply] = []

    @property
    def is_flip(self) -> bool:
        return bool(self.choices) and _A_FIRST[self.choices[0].winner] != _B_FIRST[self.choices[1].winner]

    @property
    def winner(self) -> Winner:
        return _A_FIRST[self.choices[0].winner] if self.choices and not self.is_flip else "tie"

    @property
    def cluster(self) -> str:
        """Cases that share their calls count as one."""
        return self.replies[0].key if self.replies else self.id


class Share(Struct):
    share: float
    low: float
    high: float
    n: int


class Preference(Struct, kw_only=True):
    """Field names are public, in the JSON of `prefer`."""

    a_wins: int
    b_wins: int
    ties: int
    order_flips: int  # among the ties
    identical: int  # among the ties
    errors: int
    win_rate: float | None = None
    low: float | None = None
    high: float | None = None
    p: float | None = None
    agreement: float | None = None
    agreement_interval: tuple[float, float] | None = None
    labels: int = 0
    picks_first: Share | None = None  # of single choices that are no tie
    picks_longer: Share | None = None
    people_pick_longer: Share | None = None
    quotes_found: Share | None = None
    cost_usd: float | None = None


def _longer(a: str, b: str) -> Winner:
    if len(a) == len(b):
        return "tie"
    return "a" if len(a) > len(b) else "b"


def hold_duel(chooser: Chooser, case: Case, a: Output, b: Output) -> Driver[Duel]:
    longer = _longer(a.text, b.text)
    if error := a.error or b.error:
        return Duel(case.id, longer, error=f"{'A' if a.error else 'B'}: {error}")
    if a.answer == b.answer:
        return Duel(case.id, longer)
    both = yield from together([chooser.choose(case, a.answer, b.answer), chooser.choose(case, b.answer, a.answer)])
    replies = [reply for asked in both for reply in asked.replies]
    if error := both[0].error or both[1].error:
        return Duel(case.id, longer, error=f"judge: {error}", replies=replies)
    return Duel(case.id, longer, [asked.verdict for asked in both if asked.verdict], replies=replies)


def _share(found: Iterable[tuple[Duel, bool]]) -> Share | None:
    clusters: dict[str, list[bool]] = defaultdict(list)
    for duel, is_hit in found:
        clusters[duel.cluster].append(is_hit)
    if not (counts := [(sum(hits), len(hits)) for hits in clusters.values()]):
        return None
    tries = sum(n for _, n in counts)
    return Share(sum(hits for hits, _ in counts) / tries, *clustered_wilson(counts), tries)


def _picks_longer(verdicts: Iterable[tuple[Duel, str]]) -> Share | None:
    return _share((duel, winner == duel.longer) for duel, winner in verdicts if "tie" not in (winner, duel.longer))


def measure_preference(duels: Sequence[Duel], labels: Sequence[tuple[str, str]]) -> Preference:
    judged = {duel.id: duel for duel in duels if not duel.error}
    wins = Counter(duel.winner for duel in judged.values())
    choices = [(duel, choice) for duel in judged.values() for choice in duel.choices]
    labelled = [(judged[case_id], winner) for case_id, winner in labels if case_id in judged]
    result = Preference(
        a_wins=wins["a"],
        b_wins=wins["b"],
        ties=wins["tie"],
        order_flips=sum(duel.is_flip for duel in judged.values()),
        identical=sum(not duel.choices for duel in judged.values()),
        errors=len(duels) - len(judged),
        picks_first=_share((duel, choice.winner == "first") for duel, choice in choices if choice.winner != "tie"),
        picks_longer=_picks_longer((duel, duel.winner) for duel in judged.values()),
        people_pick_longer=_picks_longer(labelled),
        quotes_found=_share((duel, choice.quote_found) for duel, choice in choices),
    )
    if judged:
        result.win_rate = (wins["a"] + wins["tie"] / 2) / len(judged)
        # Each case gives a number from 0 to 1, whose variance is at most a coin's, so Wilson's interval holds.
        result.low, result.high = wilson(result.win_rate, len({duel.cluster for duel in judged.values()}))
        signs = ((duel.cluster, [int(duel.winner == "b")], [int(duel.winner == "a")]) for duel in judged.values())
        result.p = permutation_test(cluster_totals(signs)).two_sided
    if agreement := _share((duel, duel.winner == winner) for duel, winner in labelled):
        result.agreement, result.labels = agreement.share, agreement.n
        result.agreement_interval = agreement.low, agreement.high
    return result
