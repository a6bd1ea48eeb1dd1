"""A suite: cases, with the target, checks and judges that the params name."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Self, TypeVar

from gradeline.calls.caller import Caller
from gradeline.calls.model import Model
from gradeline.common.errors import CAUSES, GradelineError
from gradeline.core.case import Case
from gradeline.core.grade import Grade, Judgement
from gradeline.core.sample import OutputRow
from gradeline.loaders.rubrics import Rubrics
from gradeline.project import layout
from gradeline.scoring.checks import Checker
from gradeline.scoring.grader import Grader
from gradeline.scoring.judge import Question
from gradeline.scoring.panel import Panel
from gradeline.targets import Target, make_target

T = TypeVar("T")


def _from_params(section: str, make: Callable[[], T]) -> T:
    try:
        return make()
    except CAUSES as cause:
        raise GradelineError(f"{layout.PARAMS}: {section}: {cause}") from None


class Suite:
    """Gets outputs and grades them. Use it in a `with` block, which ends the processes that own code ran in."""

    def __init__(self, caller: Caller, cases: Mapping[str, Case], default_rubric: str | None = None) -> None:
        self.caller, self.cases = caller, cases
        self.project = caller.project
        self.params = caller.project.params
        self.rubrics = Rubrics(
            self.project.root, self.params.judge.rubric if default_rubric is None else default_rubric
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.caller.close()

    @cached_property
    def target(self) -> Target:
        return _from_params("generate", lambda: make_target(self.caller))

    @cached_property
    def panel(self) -> Panel:
        return _from_params("judge", lambda: Panel(self.caller.own_code("judge"), self.rubrics.of))

    @cached_property
    def checker(self) -> Checker:
        return Checker(self.caller)

    @cached_property
    def grader(self) -> Grader:
        return Grader(self.checker, self.panel)

    def target_models(self) -> list[Model]:
        return self.target.models()

    def judge_models(self) -> list[Model]:
        """The judges' models, if any case is judged."""
        is_judged = any(self.rubrics.has_one(case) for case in self.cases.values())
        return [judge.model for judge in self.panel.judges] if is_judged else []

    def models_of_checks(self) -> list[Model]:
        """The embedding model, if any check needs it."""
        cases = self.cases.values() if self.params.judge.embeddings else ()
        return next(filter(None, map(self.checker.models, cases)), [])

    def files_of_grading(self) -> set[str]:
        """The rubric files of the cases, and the files that their checks name."""
        files: set[str] = set()
        for case in self.cases.values():
            files.update(filter(None, [self.rubrics.file_of(case), *self.checker.files(case)]))
        return files

    @property
    def size_of_run(self) -> int | None:
        """The number of samples, for showing progress. That of stored trials is not known before they are read."""
        generate = self.params.generate
        return None if generate.model == "stored" else len(self.cases) * generate.repeats

    def samples_of_run(self) -> Iterator[tuple[Case, int]]:
        for case in self.cases.values():
            for number in range(self.target.samples_in_run(case)):
                yield case, number

    def generate(self, samples: Iterable[tuple[Case, int]], total: int | None = None) -> Iterator[OutputRow]:
        """Gets an output for each case and sample number, in order."""
        return self.caller.run((self.target.sample(*sample) for sample in samples), "Generating", total)

    def grade(self, outputs: Iterable[tuple[Case, OutputRow]], total: int | None = None) -> Iterator[Grade]:
        return self.caller.run((self.grader.grade(*output) for output in outputs), "Grading", total)

    def judge(self, questions: Sequence[Question]) -> Iterator[Judgement]:
        return self.caller.run((self.panel.judge(question) for question in questions), "Judging", len(questions))
