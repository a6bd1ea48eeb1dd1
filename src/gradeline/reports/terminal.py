"""Printing."""

import io
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from gradeline.records.errors import GradelineError

# Escape codes, other controls, and the marks that reorder text.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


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
