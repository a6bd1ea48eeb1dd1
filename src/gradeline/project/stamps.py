"""The file of stamps, to which every stage adds its own."""

from collections.abc import Iterator
from contextlib import contextmanager

from gradeline.common.errors import GradelineError
from gradeline.common.files import write_json
from gradeline.core.stamp import Stamps
from gradeline.project import layout
from gradeline.project.migrations import NewerFormatError
from gradeline.project.results import Files


def read_stamps(files: Files) -> Stamps:
    """A file that is missing or damaged vouches for nothing, so it reads as empty. Format 1 had no such file."""
    try:
        return files.record(layout.STAMPS, Stamps)
    except NewerFormatError:
        raise
    except GradelineError:
        return Stamps()


def refuse_newer_results(files: Files) -> None:
    """Reading the stamps raises an error if a later release wrote them."""
    read_stamps(files)


@contextmanager
def editing_stamps(files: Files) -> Iterator[Stamps]:
    stamps = read_stamps(files)
    yield stamps
    # The same run must give the same bytes, in whatever order its stages ran.
    stamps.stages = {stage: stamps.stages[stage] for stage in layout.STAGES if stage in stamps.stages}
    write_json(files.root / layout.STAMPS, stamps)
