"""For notebooks and tests."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import structs

from gradeline.calls.caller import Caller
from gradeline.common.errors import GradelineError
from gradeline.core.case import Trial
from gradeline.core.grade import Grade
from gradeline.loaders.entries import read_case
from gradeline.parsing.outputs import read_output, read_returned
from gradeline.project import layout
from gradeline.project.freshness import current_run
from gradeline.project.params import Generate, Judge, Params, read_params
from gradeline.project.project import Project
from gradeline.reports.export import GradeTable
from gradeline.suite import Suite

if TYPE_CHECKING:
    import pandas

__all__ = ["Grade", "GradelineError", "grade", "load_run"]


def _params(root: Path, judge: str | list[str] | None, *, needs_judge: bool) -> Params:
    """A stored target, and the judge that was asked for or else the suite's own."""
    own = read_params(root) if (root / layout.PARAMS).exists() else None
    params = Params(generate=Generate(not_secret=own.generate.not_secret if own else []))
    params.providers = own.providers if own else {}
    if needs_judge and judge:
        params.judge = Judge(model=judge)
    elif needs_judge and own:
        params.judge = structs.replace(own.judge, rubric="none")
    params.judge.embeddings = own.judge.embeddings if own else ""
    if needs_judge and not params.judge.models:
        raise GradelineError("A rubric needs a judge: pass judge=..., or run where params.yaml names one.")
    return params


@contextmanager
def _env_files_loaded(project: Project) -> Iterator[None]:
    """The program that calls gets its own variables back as they were."""
    added = project.load_env_files()
    try:
        yield
    finally:
        for name in added:
            os.environ.pop(name, None)


def grade(
    output: str | Mapping[str, Any],
    *,
    checks: Sequence[Mapping[str, Any]] = (),
    rubric: str | list[str] | None = None,
    rubric_file: str | Path | None = None,
    judge: str | list[str] | None = None,
    input: str | list[dict[str, Any]] = "",  # noqa: A002 (the case's field)
    expected: str | None = None,
    vars: Mapping[str, Any] | None = None,  # noqa: A002
    folder: str | Path = ".",
) -> Grade:
    """Grades one output: its text, or a mapping such as a Python target returns.

    The other arguments are a case's fields. Files are found from `folder`. The judge defaults to that of its
    `params.yaml`, and the judge's calls are stored.
    """
    case, causes = read_case(
        {
            "id": "output",
            "input": input,
            "expected": expected,
            "vars": dict(vars or {}),
            "checks": [dict(check) for check in checks],
            "rubric": rubric,
            "rubric_file": str(rubric_file) if rubric_file else None,
        }
    )
    needs_judge = bool(case.rubric or case.rubric_file)
    if causes:
        raise GradelineError("; ".join(causes))
    if not (case.checks or needs_judge):
        raise GradelineError("Nothing to test: pass checks, a rubric or a rubric_file.")
    project = Project(Path(folder), _params(Path(folder), judge, needs_judge=needs_judge))
    with _env_files_loaded(project), Suite(Caller(project), {case.id: case}) as suite:
        suite.caller.may_batch = False
        try:
            suite.checker.validate(case)
            given = dict(output) if isinstance(output, Mapping) else output
            case.trials = [Trial(read_output(given) if isinstance(given, str) else read_returned(given))]
        except (ValueError, TypeError) as cause:
            raise GradelineError(str(cause)) from None
        (row,) = suite.generate([(case, 0)])
        row.cost_usd = case.trials[0].output.cost_usd  # unknown unless given, where a stored output's is 0
        (result,) = suite.grade([(case, row)])
    return result


def load_run(folder: str | Path = ".", rev: str = "workspace") -> "pandas.DataFrame":
    """Loads the columns of `gradeline export`. `rev` may name a branch, tag, commit or experiment, or `baseline`."""
    import pandas

    run = current_run(Project(Path(folder)), rev)
    if run is None:
        raise GradelineError(f"'{rev}' holds no run.")
    table = GradeTable(run)
    return pandas.DataFrame(list(table.rows()), columns=table.header)
