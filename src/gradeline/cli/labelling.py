"""`gradeline label`."""

import getpass
import secrets
import sys
import webbrowser
from pathlib import Path

from waitress.server import create_server

from gradeline.common.errors import Faults, GradelineError
from gradeline.common.git import git
from gradeline.common.terminal import say
from gradeline.common.wording import counted
from gradeline.labelling.server import labelling_app
from gradeline.labelling.session import Labelling, pick_texts
from gradeline.labelling.sheets import LabelSheet
from gradeline.loaders.labels import load_labels
from gradeline.loaders.rubrics import Rubrics
from gradeline.project.freshness import Freshness
from gradeline.project.params import read_params
from gradeline.project.runs import Run

LOOPBACK = "127.0.0.1"


def serve_labelling(rater: str | None, pick: str, count: int, port: int, *, browse: bool) -> None:
    # New labels make the later stages stale, and must not stop anyone from adding more.
    Freshness().require_current(["generate", "grade"] if pick in ("fails", "splits") else ["generate"])
    params, run, faults = read_params(), Run(), Faults()
    folder, rubrics = Path(params.data.labels), Rubrics(params.judge.rubric)
    if not folder.is_dir():
        raise GradelineError(f"Each rater gets a file, so data.labels must be a folder, and {folder} is not.")
    labels = load_labels(folder, run.cases, rubrics, faults)
    faults.raise_any()
    rater = (rater or git("config", "user.name") or getpass.getuser()).strip()
    texts, draw = pick_texts(pick, run, rubrics, labels, rater)
    labelling = Labelling(texts[:count], draw, labels, LabelSheet(folder, rater))
    token = secrets.token_urlsafe(16)
    try:
        server = create_server(labelling_app(labelling, token), host=LOOPBACK, port=port, threads=1)
    except OSError as error:
        raise GradelineError(f"Cannot listen on port {port}: {error.strerror}. Leave out --port.") from None
    url = f"http://{LOOPBACK}:{server.effective_port}/{token}/"  # type: ignore[union-attr]
    say(f"Label as {rater} at {url}\nEach label is saved at once to {labelling.sheet.path}. Ctrl-C stops.")
    if browse and sys.stdout.isatty():
        webbrowser.open(url)
    server.run()
    say(f"\nSaved {counted(len(labelling.given), 'label')}. `dvc repro` measures the judge against them.")
