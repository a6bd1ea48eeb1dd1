"""The record of what own code changed among its own inputs. It is kept beside the call store, and in stamps."""

from collections.abc import Iterable
from contextlib import suppress

import msgspec

from gradeline.core.reads import LeftBehind
from gradeline.project.project import Project
from gradeline.project.stamps import read_stamps

FILE = "left-behind.jsonl"


def known_left_behind(project: Project) -> set[LeftBehind]:
    """What this machine saw, and what the committed stamps say that others did."""
    known = {change for stamp in read_stamps(project.files).stages.values() for change in stamp.left_behind}
    with suppress(FileNotFoundError):
        for line in (project.store_folder / FILE).read_bytes().splitlines():
            with suppress(msgspec.DecodeError):  # a line that a killed run did not finish
                known.add(msgspec.json.decode(line, type=LeftBehind))
    return known


def record_left_behind(project: Project, changes: Iterable[LeftBehind]) -> None:
    if lines := [b"\n" + msgspec.json.encode(change) for change in changes]:
        project.store_folder.mkdir(parents=True, exist_ok=True)
        with (project.store_folder / FILE).open("ab") as file:
            file.write(b"".join(lines))
