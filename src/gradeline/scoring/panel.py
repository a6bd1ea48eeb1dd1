"""The judges that params name, who give one judgement together. A single judge is a panel of one."""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from functools import cached_property
from typing import Any

from gradeline.calls.drivers import Driver, together
from gradeline.calls.own_code.context import OwnCode
from gradeline.common.hashes import digest
from gradeline.core.case import Case
from gradeline.core.grade import Judgement
from gradeline.core.rubric import Rubric
from gradeline.core.sample import OutputRow
from gradeline.parsing.templates import Prompt
from gradeline.scoring.judge import Judge, ModelJudge, PythonJudge, Question, Vote
from gradeline.scoring.scorer import Findings

STAND_IN = "stand_in.py:"

NO_CONTEXT = "the output has no context"


class Panel:
    def __init__(self, own_code: OwnCode, rubric_of: Callable[[Case], Rubric | None]) -> None:
        project = own_code.project
        self.own_code, self.rubric_of = own_code, rubric_of
        self.params = project.params.judge
        names = self.params.models
        if len(set(names)) < len(names):
            raise ValueError("the panel lists a model twice")
        self.prompt = Prompt.read(project.root, self.params.prompt)
        self.judges: Sequence[Judge] = [self._judge(name) for name in names]

    def instructed(self, rubric_of: Callable[[Case], Rubric | None], prompt: Prompt) -> "Panel":
        """The same judges, with other rubrics and another prompt."""
        panel = copy(self)
        panel.rubric_of, panel.prompt = rubric_of, prompt
        panel.judges = [judge.with_prompt(prompt) for judge in self.judges]
        return panel

    def _judge(self, name: str) -> Judge:
        if name.startswith("python:"):
            return PythonJudge(self.own_code, name, self.options_of(name))
        return ModelJudge(self.own_code.project.params, name, self.options_of(name), self.prompt)

    def options_of(self, name: str) -> dict[str, Any]:
        """Options under a member's name are for that member alone."""
        options = self.params.options
        shared = {key: value for key, value in options.items() if key not in self.params.models}
        return dict(sorted((shared | options.get(name, {})).items()))

    @cached_property
    def identity(self) -> str:
        members = [(judge.model.identity, judge.options) for judge in self.judges]
        return digest(members, self.prompt.text, self.params.seed)

    @property
    def name(self) -> str:
        """For people to read, wherever the judge's figures show."""
        names = [judge.model.name for judge in self.judges]
        return ", ".join(f"{name} (a keyword stand-in, not a model)" if STAND_IN in name else name for name in names)

    def question(self, case: Case, output: OutputRow) -> Question | None:
        """What the panel is asked about an output, or None if the output is not judged."""
        rubric = None if output.error else self.rubric_of(case)
        return Question(case, output.answer, rubric, output.sample) if rubric else None

    def score(self, case: Case, output: OutputRow) -> Driver[Findings]:
        if question := self.question(case, output):
            return Findings(judgement=(yield from self.judge(question)))
        return Findings()

    def request(self, question: Question) -> str:
        """What `judge` would give as its judgement's `request`."""
        return digest([judge.call(question).request for judge in self.judges])

    def judge(self, question: Question) -> Driver[Judgement]:
        if question.answer.context is None and (name := question.rubric.needing("context")):
            return Judgement(score=None, criteria={}, error=f"{NO_CONTEXT}, which '{name}' needs")
        cast = yield from together([judge.vote(question) for judge in self.judges])
        votes = {judge.model.name: vote for judge, vote in zip(self.judges, cast, strict=True)}
        verdict = combine(votes)
        return Judgement(
            score=question.rubric.score(verdict.levels) if verdict.levels else None,
            criteria=verdict.scores,
            error=f"judge: {verdict.error}" if verdict.error else None,
            votes={name: vote.levels for name, vote in votes.items()} if len(votes) > 1 else {},
            request=digest([vote.request for vote in cast]),
            replies=[reply for vote in cast for reply in vote.replies],
        )


def combine(votes: Mapping[str, Vote]) -> Vote:
    """Takes the median level of each criterion, and the lower of two middle levels that agree on passing."""
    if len(votes) == 1:
        return next(iter(votes.values()))
    valid = [vote for _, vote in sorted(votes.items()) if not vote.error]
    if 2 * len(valid) <= len(votes):
        causes = "; ".join(f"{judge}: {vote.error}" for judge, vote in sorted(votes.items()) if vote.error)
        return Vote(error=f"only {len(valid)} of {len(votes)} judges gave a verdict ({causes})")
    verdict = Vote()
    for name in valid[0].scores:
        scores = sorted((vote.scores[name] for vote in valid), key=lambda score: score.level)
        lower, upper = scores[(len(scores) - 1) // 2], scores[len(scores) // 2]
        if lower.passed != upper.passed:
            return Vote(error=f"the panel is tied on '{name}' between {lower.level} and {upper.level}")
        agreeing = [score for score in scores if score.level == lower.level]
        verdict.scores[name] = max(agreeing, key=lambda score: score.quote_found)
    return verdict
