"""The record of what own code changed among its own inputs. It is kept beside the call store, and in stamps."""

from collections.abc import Iterable
from contextlib import suppress

import msgspec

from gradeline.core.reads import LeftBehind
from gradeline.project import layout
from gradeline.project.project import Project

FILE = "left-behind.jsonl"


class _Stamp(msgspec.Struct):
    left_behind: list[LeftBehind] = []


def known_left_behind(project: Project) -> set[LeftBehind]:
    """What this machine saw, and what the committed stamps say that others did."""
    known: set[LeftBehind] = set()
    for stamp in (project.root / layout.STAMPS).glob("*.json"):
        with suppress(msgspec.DecodeError):
            known.update(msgspec.json.decode(stamp.read_bytes(), type=_Stamp).left_behind)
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
