"""Standard logging, under the logger `gradeline`."""

import logging
import os

from gradeline.common.errors import GradelineError
from gradeline.common.wording import printable

LEVELS = {"debug": logging.DEBUG, "info": logging.INFO, "warning": logging.WARNING}


class _PrintableFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(super().format(record))


def start_logging() -> None:
    """Sends the log to standard error, at the level that GRADELINE_LOG names."""
    name = os.environ.get("GRADELINE_LOG", "").strip().lower() or "warning"
    if name not in LEVELS:
        raise GradelineError(f"GRADELINE_LOG is '{name}'. Set it to one of {', '.join(LEVELS)}.")
    handler = logging.StreamHandler()
    handler.setFormatter(_PrintableFormatter("%(message)s" if name == "warning" else "%(asctime)s %(message)s"))
    logger = logging.getLogger("gradeline")
    logger.addHandler(handler)
    logger.setLevel(LEVELS[name])
    logger.propagate = False
