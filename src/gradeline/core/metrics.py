"""What the stages measure. Each stage's record is its file in `metrics/detail/`, so field names are public."""

from typing import Literal

from msgspec import UNSET, Struct, UnsetType, field

Interval = tuple[float, float]
Inputs = dict[str, str | int | None]  # what a summary names when it changes; a text that starts with # is a hash
Trust = Literal["trusted", "not trusted", "too few labels"]


class PassRate(Struct, kw_only=True):
    pass_rate: float | None
    low: float | None
    high: float | None
    passed: int
    failed: int

    @property
    def graded(self) -> int:
        return self.passed + self.failed


class Tally(PassRate, kw_only=True):
    """The results of some cases."""

    errors: int


class ScoreRate(PassRate, kw_only=True):
    """The results of one check or criterion. `mean` is of the check's scores, or of the criterion's levels."""

    mean: float | None


class GradeMetrics(Tally, kw_only=True):
    score: float | None
    score_interval: Interval | None
    cases: int
    tags: dict[str, Tally]
    ungraded: list[str] = []  # imported tests with no assertion, which are in no other figure
    checks: dict[str, ScoreRate] = {}
    criteria: dict[str, ScoreRate] = {}
    no_claims: dict[str, int] = {}  # for each criterion of claims, the answers that passed by making none
    pass_hat_k: dict[int, float] = {}
    pass_hat_k_intervals: dict[int, Interval] = {}
    pass_at_k: dict[int, float] = {}
    pass_at_k_intervals: dict[int, Interval] = {}
    judge: str | None = None
    judge_is_target: bool = False
    judge_cost_usd: float | None = None
    judge_served_by: list[str] = []
    inputs: Inputs = {}
    input_parts: dict[str, Inputs] = {}  # the params and files behind those inputs that are hashes


class GenerateMetrics(Struct, kw_only=True):
    """Cost and time are those of the original calls, so a replay gives the same figures."""

    cost_usd: float | None
    latency_ms: int | None
    latency_p95_ms: int | None
    tokens_in: float | None
    tokens_out: float | None
    tool_calls: int | None = None
    user_cost_usd: float | UnsetType | None = UNSET  # of simulated users, where there are any
    oldest_output: str | None
    stored: bool = False
    is_own_code: bool = False  # a hook, a command or an endpoint
    served_by: list[str] = []  # the models that answered, as their provider named them
    inputs: Inputs = {}
    input_parts: dict[str, Inputs] = {}  # the params and files behind those inputs that are hashes


class Agreement(Struct, kw_only=True):
    """How a judge's levels compare with labels."""

    n: int = 0
    agreement: float | None = None
    within_one: float | None = None
    lean: float | None = None
    kappa: float | None = None
    weighted_kappa: float | None = None
    tau_b: float | None = None
    tpr: float | None = None
    tnr: float | None = None
    labelled_pass: int = 0
    labelled_fail: int = 0
    judged_pass: int = 0
    intervals: dict[str, Interval] = {}
    undefined: dict[str, str] = {}  # why a statistic is None

    def statistic(self, name: str) -> float | None:
        value: float | None = getattr(self, name)
        return value


class Confusion(Struct):
    levels: list[int]
    by_label: list[list[int]]


class RaterPair(Struct):
    """How often two people gave the same level to the texts that both labelled."""

    raters: tuple[str, str]
    n: int
    agreed: int
    interval: Interval


class CriterionCard(Agreement, kw_only=True):
    errors: int
    human_alpha: float | None
    confusion: Confusion
    verdict: Trust
    why: str
    more_labels: int | None
    pairs: list[RaterPair] = []
    model_labelled: int = 0  # texts that no person labelled


class MemberCard(Agreement, kw_only=True):
    """One member of a panel, measured alone."""

    errors: int
    criteria: dict[str, Agreement]


class Quotes(Struct):
    found: int = 0
    n: int = 0
    interval: Interval | None = None


class CorrectedRate(Struct):
    pass_rate: float
    low: float
    high: float
    labels: int
    effective_labels: float
    draws: list[str]
    skipped: int = 0  # texts, each of which the interval takes both as a pass and as a fail


class AgreeMetrics(Agreement, kw_only=True):
    judge: str | None = None
    raters: list[str] = []
    skipped: dict[str, int] = {}  # the number of skipped labels, by cause
    texts: int = 0
    held_out: int = 0
    errors: int = 0
    quotes_found: float | None = None
    quotes: Quotes = field(default_factory=Quotes)
    criteria: dict[str, CriterionCard] = {}
    members: dict[str, MemberCard] = {}
    corrected: CorrectedRate | None = None
    why_not_corrected: str | None = None


class Shift(Struct, kw_only=True):
    """How far a probe moved scores or levels."""

    n: int = 0
    flips: int = 0
    flip_rate: float | None = None
    flip_interval: Interval | None = None
    shift: float | None = None
    low: float | None = None
    high: float | None = None


class ProbeResult(Shift, kw_only=True):
    expect: Literal["same", "lower"]
    errors: int
    biased: bool | None = None
    detectable_shift: float | None = None
    lowered: int | None = None
    criteria: dict[str, Shift] = {}


class ProbeMetrics(Struct, kw_only=True):
    judge: str | None = None
    flip_rate: float | None = None
    flips: int = 0
    n: int = 0
    interval: Interval | None = None
    probes: dict[str, ProbeResult] = {}


class Metrics(Struct):
    """All that was measured of one run."""

    grade: GradeMetrics
    generate: GenerateMetrics
    agree: AgreeMetrics
    probe: ProbeMetrics
