"""Replacing the baseline's folder, so that a killed `accept` leaves the old baseline or the new one, whole."""

import shutil

from gradeline.project import layout
from gradeline.project.project import Project

FOLDER = layout.BASELINE.parent
INCOMING = layout.INCOMING_BASELINE
OUTGOING = FOLDER.with_name(".old-baseline.draft")


def swap_in(project: Project) -> None:
    """The incoming folder must be whole."""
    (project.root / FOLDER).mkdir(exist_ok=True)
    (project.root / FOLDER).rename(project.root / OUTGOING)
    finish_swap(project)


def finish_swap(project: Project) -> None:
    """Does nothing unless the old folder has been moved aside."""
    folder, incoming, outgoing = (project.root / path for path in (FOLDER, INCOMING, OUTGOING))
    if outgoing.exists():
        if incoming.exists() and not folder.exists():
            incoming.rename(folder)
        shutil.rmtree(outgoing)
