"""`gradeline label`."""

import getpass
import secrets
import sys
import webbrowser

from waitress.server import create_server

from gradeline.calls.caller import Caller
from gradeline.common.errors import GradelineError
from gradeline.common.git import git
from gradeline.common.terminal import say
from gradeline.common.wording import counted
from gradeline.inputs import read_inputs
from gradeline.labelling.picking import pick_items
from gradeline.labelling.server import labelling_app
from gradeline.labelling.session import Labelling
from gradeline.labelling.sheets import LabelSheet
from gradeline.project.freshness import Freshness
from gradeline.project.project import Project
from gradeline.trust.calibration import whole_labels

LOOPBACK = "127.0.0.1"


def _start_labelling(project: Project, rater: str | None, pick: str, count: int) -> Labelling:
    # New labels make the later stages stale, and must not stop anyone from adding more.
    Freshness(project, in_any_clone=True).require_current(
        ["generate", "grade"] if pick in ("fails", "splits") else ["generate"]
    )
    run, folder = project.run(), project.root / project.params.data.labels
    if not folder.is_dir():
        raise GradelineError(f"Each rater gets a file, so data.labels must be a folder, and {folder} is not.")
    suite, written_labels, *_ = read_inputs(Caller(project))
    labels = whole_labels([label for label in written_labels if label.id in run.cases], run.outputs, last_run=run)
    rater = (rater or git(project.root, "config", "user.name") or getpass.getuser()).strip()
    items, draw = pick_items(pick, run, suite.rubrics, labels, rater)
    return Labelling(items[:count], draw, labels, LabelSheet(folder, rater))


def serve_labelling(project: Project, rater: str | None, pick: str, count: int, port: int, *, browse: bool) -> None:
    labelling = _start_labelling(project, rater, pick, count)
    token = secrets.token_urlsafe(16)
    try:
        server = create_server(labelling_app(labelling, token), host=LOOPBACK, port=port, threads=1)
    except OSError as error:
        raise GradelineError(f"Cannot listen on port {port}: {error.strerror}. Leave out --port.") from None
    url = f"http://{LOOPBACK}:{server.effective_port}/{token}/"  # type: ignore[union-attr]
    say(f"Label as {labelling.sheet.rater} at {url}")
    say(f"Each label is saved at once to {labelling.sheet.path}. Ctrl-C stops.")
    if browse and sys.stdout.isatty():
        webbrowser.open(url)
    server.run()
    say(f"\nSaved {counted(len(labelling.given), 'label')}. `dvc repro` measures the judge against them.")
