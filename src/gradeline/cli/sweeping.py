"""`gradeline sweep`."""

import os
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout
from pathlib import Path
from typing import NamedTuple

from gradeline.calls import settings
from gradeline.calls.planner import Planner
from gradeline.calls.prices import total
from gradeline.cli.comparing import Display, show_ranking
from gradeline.cli.planning import plan_run, total_in_words
from gradeline.cli.programs import confirm_at_terminal, dvc
from gradeline.common.errors import GradelineError
from gradeline.common.terminal import say
from gradeline.experiments.grid import Settings, in_words, read_grid
from gradeline.experiments.recording import Recorder
from gradeline.experiments.sandbox import Sandbox
from gradeline.project.project import Project
from gradeline.project.tree import Tree
from gradeline.reports.figures import dollars
from gradeline.reports.markdown import table


class Plan(NamedTuple):
    calls: int
    usd: float | None
    is_all_hosted: bool


def _plan(sandbox: Sandbox, counted: set[str], *, confirm: bool) -> Plan:
    try:
        project = sandbox.project
        bill = plan_run(Planner(project, counted), project.baseline() if confirm else None)
    except GradelineError as error:
        cause = str(error).replace(f"{sandbox.project.root}/", "")
        raise GradelineError(f"Nothing was run. With {in_words(sandbox.settings)}:\n{cause}") from None
    suite = bill.suite
    return Plan(bill.calls, bill.usd, all(model.hosted for model in (*suite.target_models(), *suite.judge_models())))


def _show_plans(sandboxes: Sequence[Sandbox], plans: Sequence[Plan]) -> None:
    rows = [[in_words(s.settings), f"{p.calls:,}", dollars(p.usd)] for s, p in zip(sandboxes, plans, strict=True)]
    say(table(["Variant", "Calls", "Estimated cost"], rows))
    say(f"\n{total_in_words(sum(plan.calls for plan in plans), total(plan.usd for plan in plans))}")


def _run(sandbox: Sandbox, recorder: Recorder, *, confirm: bool) -> str | None:
    """Gives the experiment's name. A variant that fails is not recorded, so it can show no other run's metrics."""
    try:
        dvc(sandbox.project.root, "repro", "--quiet", "compare" if confirm else "probe")
        if not confirm:
            sandbox.mark_as_not_compared()
        name = recorder.record(sandbox)
    except GradelineError as error:
        say(f"{in_words(sandbox.settings)} failed. {error}")
        return None
    say(f"Ran {in_words(sandbox.settings)} as {name}.")
    return name


def _run_all(project: Project, grid: list[Settings], scratch: Path, *, ask: bool, confirm: bool) -> list[str | None]:
    project.require_suite()
    workspace, dvc_cache = Tree(project), dvc(project.root, "cache", "dir").strip()
    recorder = Recorder(workspace)
    sandboxes = [Sandbox(workspace, scratch / str(number), each, dvc_cache) for number, each in enumerate(grid)]
    counted: set[str] = set()
    plans = [_plan(sandbox, counted, confirm=confirm) for sandbox in sandboxes]
    _show_plans(sandboxes, plans)
    if ask and any(plan.calls for plan in plans):
        confirm_at_terminal("Run the sweep?")
    settings.open_shared_account()
    os.environ["DVC_ROOT"] = str(project.folder)  # by which stages find the call store and `.env`
    # Own code may share files or ports, and models on one machine would change each other's times.
    at_once = (os.cpu_count() or 1) if all(plan.is_all_hosted for plan in plans) else 1
    with ThreadPoolExecutor(at_once) as pool:
        return list(pool.map(lambda sandbox: _run(sandbox, recorder, confirm=confirm), sandboxes))


def sweep(project: Project, arguments: Sequence[str], display: Display, *, ask: bool, confirm: bool) -> None:
    grid = read_grid(arguments)
    progress = sys.stdout if display.form == "text" else sys.stderr
    with tempfile.TemporaryDirectory(prefix="gradeline-sweep-") as scratch, redirect_stdout(progress):
        names = _run_all(project, grid, Path(scratch).resolve(), ask=ask, confirm=confirm)
        say()
    finished = list(filter(None, names))
    if len(finished) < len(names):
        rest = f" `gradeline rank {' '.join(finished)}` ranks the others." if len(finished) > 1 else ""
        raise GradelineError(
            f"{len(names) - len(finished)} of {len(names)} variants failed, so nothing is ranked. "
            f"What was paid for is kept, and the same command goes on from here.{rest}"
        )
    show_ranking(project, finished, display)
    if display.form == "text":
        say("To use a variant, put its values into params.yaml and run `dvc repro`. Its calls are not paid again.")
