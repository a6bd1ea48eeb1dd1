"""A suite: cases, with the target, checks and judge that params name."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from gradeline.calls.caller import Caller
from gradeline.calls.local.imports import source_digest
from gradeline.common.errors import GradelineError
from gradeline.common.hashes import digest
from gradeline.core.rows import Case, CheckResult, Grade, Judgement, Output, Status
from gradeline.loaders.rubrics import Rubrics
from gradeline.project import layout
from gradeline.project.params import Params
from gradeline.scoring.checks import build, run_check
from gradeline.scoring.judge import Judge, Question
from gradeline.targets.target import Target

T = TypeVar("T")


def check_files(case: Case) -> list[str]:
    return [file for spec in case.checks for file in build(spec).files()]


def status_of(checks: Sequence[CheckResult], criteria_passed: Iterable[bool], error: str | None = None) -> Status:
    statuses = {check.status for check in checks}
    if "fail" in statuses:
        return "fail"
    if error or "error" in statuses:
        return "error"
    return "pass" if all(criteria_passed) else "fail"


def _section(name: str, make: Callable[[], T]) -> T:
    try:
        return make()
    except (ValueError, GradelineError) as cause:
        raise GradelineError(f"{layout.PARAMS}: {name}: {cause}") from None


class Suite:
    def __init__(self, params: Params, cases: dict[str, Case], caller: Caller) -> None:
        self.params, self.cases, self.caller = params, cases, caller
        self.rubrics = Rubrics(params.judge.rubric)
        self._file_digests: dict[str, str | None] = {}

    @cached_property
    def target(self) -> Target:
        return _section("generate", lambda: Target(self.params.generate))

    @cached_property
    def judge(self) -> Judge:
        return _section("judge", lambda: Judge(self.params.judge))

    def samples(self, numbers: Iterable[int]) -> list[tuple[Case, int]]:
        numbers = list(numbers)
        return [(case, number) for case in self.cases.values() for number in numbers]

    def generate(self, samples: Sequence[tuple[Case, int]]) -> list[Output]:
        return self.target.generate(samples, self.caller)

    def question(self, output: Output) -> Question | None:
        case = self.cases[output.id]
        rubric = None if output.error else self.rubrics.of(case)
        return Question(case, output.text, rubric, output.sample, output.actions) if rubric else None

    def ask(self, questions: Sequence[Question]) -> list[Judgement]:
        return self.judge.judge(questions, self.caller) if questions else []

    def grader(self, case: Case) -> str:
        """Changes with anything that could give the same output of this case another grade."""
        files = check_files(case)
        for file in files:
            if file not in self._file_digests:
                self._file_digests[file] = source_digest(Path(file))
        rubric = self.rubrics.of(case)
        judging = rubric and (rubric, self.judge.identity)
        return digest(case.checks, [self._file_digests[file] for file in files], judging, case.expected)[:16]

    def grade(self, outputs: Sequence[Output]) -> list[Grade]:
        questions = [self.question(output) for output in outputs]
        judgements = iter(self.ask([question for question in questions if question]))
        grades = []
        for output, question in zip(outputs, questions, strict=True):
            case = self.cases[output.id]
            error = output.error and f"target: {output.error}"
            judgement = next(judgements) if question else Judgement(score=None, criteria={}, error=error)
            checks = [] if error or self.caller.only_plans else [run_check(spec, case, output) for spec in case.checks]
            status = status_of(checks, (score.passed for score in judgement.criteria.values()), judgement.error)
            grades.append(Grade(case.id, output.sample, status, checks, self.grader(case), **judgement.fields()))
        return grades
