"""`gradeline label`."""

import getpass
import logging
import socket
import sys
import webbrowser
from collections.abc import Sequence

from waitress.server import create_server

from gradeline.calls.caller import Caller
from gradeline.common.errors import Faults, GradelineError
from gradeline.common.git import git
from gradeline.common.terminal import say
from gradeline.common.wording import counted
from gradeline.core.label import Label, rater_key
from gradeline.inputs import read_inputs
from gradeline.labelling.address import address_for
from gradeline.labelling.own_labels import OwnLabels
from gradeline.labelling.picking import Picked, pick_items
from gradeline.labelling.rounds import ADVICE, Round
from gradeline.labelling.server import labelling_app
from gradeline.labelling.sheets import LabelSheet
from gradeline.loaders.labels import load_labels
from gradeline.project.freshness import Freshness
from gradeline.project.project import Project
from gradeline.trust.calibration import whole_labels

LOOPBACK = "127.0.0.1"


def _start_round(project: Project, rater: str, pick: str, count: int) -> Round:
    # New labels make the later stages stale, and must not stop anyone from adding more.
    needed = ["generate", "grade"] if pick in ("fails", "splits") else ["generate"]
    Freshness(project, in_any_clone=True).require_current(needed)
    run, folder = project.run(), project.root / project.params.data.labels
    if not folder.is_dir():
        raise GradelineError(f"Each rater gets a file, so data.labels must be a folder, and {folder} is not.")
    suite, written_labels, *_ = read_inputs(Caller(project))

    def of_this_run(labels: Sequence[Label]) -> list[Label]:
        return whole_labels([label for label in labels if label.id in run.cases], run.outputs, last_run=run)

    def read_files() -> list[Label]:
        faults = Faults()
        labels = load_labels(folder, (), suite.cases, suite.rubrics, faults)
        faults.raise_any()
        return of_this_run(labels)

    items, draw = pick_items(pick, run, suite.rubrics, of_this_run(written_labels), rater)
    labels = OwnLabels(LabelSheet(folder, rater), read_files, project.local_folder / "labelling.lock")
    return Round(suite, Picked(items[:count], draw), labels, on_finish=lambda: say(f"The round is done. {ADVICE}"))


def _listen(ports: Sequence[int]) -> socket.socket:
    for port in ports:
        try:
            return socket.create_server((LOOPBACK, port))
        except OSError as error:
            cause = error.strerror
    raise GradelineError(f"Cannot listen on port {ports[0]}: {cause}. Choose another with --port.")


def serve_labelling(project: Project, rater: str | None, pick: str, count: int, port: int, *, browse: bool) -> None:
    rater = (rater or git(project.root, "config", "user.name") or getpass.getuser()).strip()
    token, ports = address_for(project.local_folder, str(project.folder), rater_key(rater), pick)
    labelling = _start_round(project, rater, pick, count)
    listener = _listen([port] if port else ports)
    logging.getLogger("waitress.queue").disabled = True  # it warns whenever one request waits for another
    server = create_server(labelling_app(labelling, token), sockets=[listener], threads=1)
    url = f"http://{LOOPBACK}:{listener.getsockname()[1]}/{token}/"
    say(f"Label as {rater} at {url}")
    say(f"Each label is saved at once to {labelling.labels.sheet.path}. Ctrl-C stops.")
    if browse and sys.stdout.isatty():
        webbrowser.open(url)
    server.run()
    progress = labelling.page().progress
    say(f"\nYou have labelled {progress.labelled:,} of {counted(progress.total, 'text')}.")
    if progress.left:
        say(f"The same command goes on with the {progress.left:,} that are left.")
    say(ADVICE)
