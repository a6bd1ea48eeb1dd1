"""The commands that read results and make no call: `verify`, `diff`, `report` and `export`."""

import json
import sys
from pathlib import Path

from gradeline.common.errors import GradelineError
from gradeline.common.files import write_text
from gradeline.common.terminal import say
from gradeline.common.wording import code, counted
from gradeline.project import layout
from gradeline.project.freshness import Freshness, current_run
from gradeline.project.project import Project
from gradeline.project.runs import Run, read_baseline
from gradeline.reports.figures import inputs_in_words
from gradeline.stages.tripwire import TRIPPED_ADVICE

FAILURES = {
    "TRIPPED": TRIPPED_ADVICE,
    "NO_BASELINE": "There is no baseline. Run `gradeline accept`, and commit it.",
}


def verify_run(project: Project, junit_file: Path | None) -> None:
    from gradeline.calls.caller import Caller
    from gradeline.gate.baseline import load_baseline
    from gradeline.gate.verdict import decide_again
    from gradeline.reports.summary import summary
    from gradeline.suite import Suite

    freshness = Freshness(project, in_any_clone=True)
    freshness.require_current()
    run, baseline = project.run(), load_baseline(project)
    run.gate = decide_again(Suite(Caller(project), run.cases), run, baseline)
    say(summary(run, baseline, private=project.pipeline.private))
    if freshness.trusted:
        say(f"Taken on trust, since git does not hold them: {inputs_in_words(freshness.trusted, 15)}.")
    if junit_file:
        from gradeline.reports.junit import junit

        write_text(junit_file, junit(run, private=project.pipeline.private))
    sys.exit(FAILURES.get(run.gate.verdict))


def show_diff(project: Project, before: str, after: str, form: str, limit: int) -> None:
    from gradeline.reports.diff import DiffReport

    private = project.pipeline.private
    old, new = current_run(project, before), current_run(project, after)
    if new is None:
        raise GradelineError(f"'{after}' holds no run.")
    if old is None:
        note = f"{code(before)} holds no run, so there is no baseline to compare with."
        say(json.dumps({"before": None, "note": note}) if form == "json" else note)
        return
    report = DiffReport(old, new, (before, after))
    if form == "json":
        say(report.as_json())
    elif form == "md":
        say(report.as_markdown(limit, with_text=not private))
    else:
        say(report.as_text(limit))


def _out_of_git(project: Project, name: str) -> Path:
    """Pages and exports hold case text, so their default folder ignores itself."""
    write_text(project.root / layout.REPORTS / ".gitignore", "*\n")
    return project.root / layout.REPORTS / name


def write_report(project: Project, name: str, out: Path | None, against: str) -> None:
    from gradeline.reports.page import report_page

    if (run := current_run(project, name)) is None:
        raise GradelineError(f"'{name}' holds no run.")
    if against == "baseline":  # the one that the run's verdict is about
        before: Run | None = None if name == "baseline" else read_baseline(run.files)
    elif (before := current_run(project, against)) is None:
        raise GradelineError(f"'{against}' holds no run to compare with.")
    out = out or _out_of_git(project, "report.html")
    write_text(out, report_page(project, run, name, before, against))
    say(f"Wrote {out.resolve().as_uri()}")


def write_export(project: Project, out: Path | None) -> None:
    from gradeline.reports.export import export

    Freshness(project, in_any_clone=True).require_current()
    out = out or _out_of_git(project, "grades.csv")
    say(f"Wrote {counted(export(project.run(), out), 'row')} to {out}")
