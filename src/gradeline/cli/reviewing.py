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
from gradeline.project.pipeline import Pipeline
from gradeline.project.runs import Run
from gradeline.stages.tripwire import TRIPPED_ADVICE

REPORTS = Path("gradeline-reports")
FAILURES = {
    "TRIPPED": TRIPPED_ADVICE,
    "NO_BASELINE": "There is no baseline. Run `gradeline accept`, and commit it.",
}


def verify_run(junit_file: Path | None) -> None:
    freshness = Freshness()
    freshness.require_current()
    run = Run()
    say(layout.SUMMARY.read_text(encoding="utf-8"))
    if junit_file:
        from gradeline.reports.junit import junit

        write_text(junit_file, junit(run, private=freshness.pipeline.private))
    sys.exit(FAILURES.get(run.gate["verdict"]))


def show_diff(before: str, after: str, form: str, limit: int) -> None:
    from gradeline.experiments.diff import Diff
    from gradeline.reports.markdown import document

    private = Pipeline().private
    old, new = current_run(before), current_run(after)
    if new is None:
        raise GradelineError(f"'{after}' holds no run.")
    if old is None:
        note = f"{code(before)} holds no run, so there is no baseline to compare with."
        say(json.dumps({"before": None, "note": note}) if form == "json" else note)
        return
    diff = Diff(old, new, (before, after))
    if form == "json":
        say(json.dumps(diff.as_json(), indent=2))
    elif form == "md":
        say(document(diff.parts(as_markdown=True, with_text=not private, most_cases=limit)))
    else:
        say("\n\n".join(diff.parts(as_markdown=False, with_text=True, most_cases=limit)))


def _out_of_git(name: str) -> Path:
    """Pages and exports hold case text, so their default folder ignores itself."""
    write_text(REPORTS / ".gitignore", "*\n")
    return REPORTS / name


def write_report(out: Path | None, against: str) -> None:
    from gradeline.reports.page import report_page

    Freshness().require_current()
    if (before := current_run(against)) is None and against != "baseline":
        raise GradelineError(f"'{against}' holds no run to compare with.")
    out = out or _out_of_git("report.html")
    write_text(out, report_page(Run(), before, against))
    say(f"Wrote {out.resolve().as_uri()}")


def write_export(out: Path | None) -> None:
    from gradeline.reports.export import export

    Freshness().require_current()
    out = out or _out_of_git("grades.csv")
    say(f"Wrote {counted(export(Run(), out), 'row')} to {out}")
