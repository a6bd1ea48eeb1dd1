"""Printing."""

import gc
import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from gradeline.common.errors import GradelineError
from gradeline.common.log import start_logging
from gradeline.common.wording import printable


def say(text: str = "") -> None:
    print(printable(text), flush=True)


@contextmanager
def run_as_program() -> Iterator[None]:
    """Sets a stage or command up, and ends it with a message instead of a traceback if it fails."""
    # A run makes many rows and few cycles, so the collector's frequent scans would find nothing.
    gc.set_threshold(100_000, 50, 100)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        start_logging()
        yield
    except GradelineError as error:
        sys.exit(printable(str(error)))
    except BrokenPipeError:
        raise
    except OSError as error:
        sys.exit(printable(f"{error.filename or 'gradeline'}: {error.strerror or error}"))
    except KeyboardInterrupt:
        print("Stopped. What was paid for is kept, and the same command goes on from here.", file=sys.stderr)
        sys.exit(130)
