"""For notebooks and tests."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack, chdir
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from gradeline.calls.caller import Caller
from gradeline.calls.local.models import PythonModel, reply_of
from gradeline.calls.model import RejectedError
from gradeline.calls.replies import split_thinking
from gradeline.common.errors import GradelineError
from gradeline.core.rows import Grade, Output
from gradeline.loaders.entries import read_case
from gradeline.project import layout, params
from gradeline.project.freshness import current_run
from gradeline.reports.export import grade_table
from gradeline.scoring.checks.custom import close_hooks
from gradeline.suite import Suite

if TYPE_CHECKING:
    import pandas

__all__ = ["Grade", "GradelineError", "grade", "load_run"]


def _judge_settings(judge: str | list[str] | None) -> params.Judge:
    if judge:
        return params.Judge(model=judge)
    if not layout.PARAMS.exists():
        raise GradelineError("A rubric needs a judge: pass judge=..., or run where params.yaml names one.")
    return msgspec.structs.replace(params.read_params().judge, rubric="none")


def grade(
    output: str | Mapping[str, Any],
    *,
    checks: Sequence[Mapping[str, Any]] = (),
    rubric: str | list[str] | None = None,
    rubric_file: str | Path | None = None,
    judge: str | list[str] | None = None,
    input: str | list[dict[str, str]] = "",  # noqa: A002 (the case's field)
    expected: str | None = None,
    vars: Mapping[str, Any] | None = None,  # noqa: A002
) -> Grade:
    """Grade one output: its text, or a mapping such as a Python target returns.

    The other arguments are a case's fields. The judge defaults to that of `params.yaml`, and its calls are stored.
    """
    written: dict[str, Any] = {
        "id": "output",
        "input": input,
        "expected": expected,
        "vars": dict(vars or {}),
        "rubric": rubric,
    }
    written |= {"checks": [dict(check) for check in checks], "rubric_file": rubric_file and str(rubric_file)}
    with ExitStack() as cleanup:
        cleanup.callback(close_hooks)
        case, causes = read_case(written)
        if causes or not (case.checks or case.rubric or case.rubric_file):
            raise GradelineError("; ".join(causes) or "Nothing to test: pass checks, a rubric or a rubric_file.")
        try:
            reply = reply_of(dict(output) if isinstance(output, Mapping) else output)
        except RejectedError as cause:
            raise GradelineError(str(cause)) from None
        reply.text, reply.thinking = split_thinking(reply.text)
        settings = _judge_settings(judge) if case.rubric or case.rubric_file else params.Judge()
        suite = Suite(params.Params(judge=settings), {case.id: case}, Caller())
        cleanup.callback(suite.caller.store.close)
        suite.caller.may_batch = False
        for member in suite.judge.members:
            if isinstance(member, PythonModel):
                cleanup.callback(member.hook.close)
        return suite.grade([Output(case.id, 0, "", None, **msgspec.structs.asdict(reply))])[0]


def load_run(folder: str | Path = ".", rev: str = "workspace") -> "pandas.DataFrame":
    """The columns of `gradeline export`. `rev` may name a branch, tag, commit or experiment, or `baseline`."""
    import pandas

    with chdir(folder):
        if (run := current_run(rev)) is None:
            raise GradelineError(f"'{rev}' holds no run.")
        header, rows = grade_table(run)
    return pandas.DataFrame(rows, columns=header)
