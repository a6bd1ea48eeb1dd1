"""Printing."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from gradeline.common.errors import GradelineError
from gradeline.common.wording import printable


def say(text: str = "") -> None:
    print(printable(text), flush=True)


@contextmanager
def plain_errors() -> Iterator[None]:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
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
