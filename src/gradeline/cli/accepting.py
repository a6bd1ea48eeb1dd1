"""`gradeline accept`."""

import sys

import click

from gradeline.calls.caller import Caller, Planner
from gradeline.cli.planning import Bill
from gradeline.cli.programs import dvc
from gradeline.common.errors import GradelineError
from gradeline.common.files import WORKSPACE
from gradeline.common.terminal import say
from gradeline.common.wording import counted, named
from gradeline.core.rows import Label, by_case
from gradeline.gate.baseline import take_samples, write_baseline
from gradeline.gate.pairing import passes
from gradeline.gate.rules import standing_reasons
from gradeline.project import layout
from gradeline.project.freshness import Freshness, fingerprint_of
from gradeline.project.params import read_params
from gradeline.project.runs import Run
from gradeline.reports.figures import pass_rate
from gradeline.scoring.measures import tally
from gradeline.suite import Suite


def _refuse_unfit(suite: Suite, run: Run) -> None:
    if not run.cases:
        raise GradelineError("There are no cases to accept. Add some to data/cases, then run `dvc repro`.")
    judges = suite.judge.members if any(map(suite.rubrics.of, run.cases.values())) else []
    here = {model.endpoint_hash for model in (suite.target.model, *judges) if model}
    if here != set(fingerprint_of("compare").endpoints):
        raise GradelineError("The results are stale: they came from another endpoint than is set now. Run `dvc repro`.")
    if reasons := [f"- {reason['text']}" for reason in standing_reasons(suite.params.gate, run, None)]:
        advice = "Mend that, or change the gate in params.yaml, and run `dvc repro`."
        raise GradelineError("\n".join(["Not accepted: the wire would trip against any baseline.", *reasons, advice]))


def _list_regressions(run: Run) -> None:
    gate = run.gate
    lines = [reason["text"] for reason in gate["reasons"]]
    lines += [f"{kind.title()}: {named(gate[kind])}." for kind in ("broke", "unconfirmed", "removed") if gate.get(kind)]
    if lines:
        say("This accepts:\n" + "\n".join(f"- {line}" for line in lines) + "\n")


def accept_run(*, ask: bool) -> None:
    freshness = Freshness()
    freshness.require_current()
    run, params, labels, planner = Run(), read_params(), WORKSPACE.rows(layout.LABELS, Label), Planner()
    suite, bill = Suite(params, run.cases, planner), Bill(planner)
    _refuse_unfit(suite, run)
    _list_regressions(run)
    say(f"The baseline takes {params.gate.samples} fresh samples of each case and labelled text.")
    take_samples(suite, labels)
    bill.step("accept")
    bill.show()
    costly = any(cost != 0 for cost in bill.costs)
    if ask and (costly or run.gate["reasons"]) and sys.stdin.isatty() and sys.stdout.isatty():
        click.confirm("Go on?", default=True, abort=True)
    suite.caller = Caller(planner.store)
    samples = take_samples(suite, labels)
    grades = by_case(samples.grades)
    unbilled = sum(output.to_retry for output in samples.outputs)
    if unbilled > params.gate.max_errors * len(samples.outputs) + run.metrics["grade"]["errors"] * params.gate.samples:
        cause = next(output.error for output in samples.outputs if output.to_retry)
        raise GradelineError(f"Not accepted: {counted(unbilled, 'sample')} failed ({cause}). Try again.")
    Freshness().require_current()  # an edit while sampling would have gone into the baseline
    write_baseline(suite, run, samples)
    if private := freshness.pipeline.private:
        dvc("add", "--quiet", str(layout.BASELINE_ROWS))
    dvc("repro")
    flaky = sum(len(set(passes(own))) > 1 for own in grades.values())
    say(f"Accepted. Its samples pass {pass_rate(tally(grades.values()))}, with {counted(flaky, 'flaky case')}.")
    say(f"Commit it: git add -A && git commit{' && dvc push' * private}")
