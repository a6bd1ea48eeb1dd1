"""Settings from the environment. None of them can change a stored result."""

import os

from gradeline.common.errors import GradelineError
from gradeline.project.params import Concurrency
from gradeline.project.project import Project

ACCOUNT = "GRADELINE_ACCOUNT"


def _number(name: str, default: float, least: float) -> float:
    text = os.environ.get(name, "").strip()
    try:
        if not text or float(text) >= least:
            return float(text) if text else default
    except ValueError:
        pass
    raise GradelineError(f"{name} is '{text}'. Set it to a number of at least {least:g}.")


def max_usd() -> float:
    return _number("GRADELINE_MAX_USD", 10, 0)


def account() -> str:
    """Runs that are given the same name share one cap."""
    return os.environ.get(ACCOUNT, "").strip()


def open_shared_account() -> None:
    """From now on, this process and all that it starts share one cap."""
    os.environ[ACCOUNT] = account() or os.urandom(8).hex()


def timeout() -> float:
    return min(_number("GRADELINE_TIMEOUT", 600, 0.01), 86_400)


def concurrency(project: Project, section: str) -> Concurrency | None:
    """The calls in flight that GRADELINE_CONCURRENCY, or else a section of the params, asks for."""
    if os.environ.get("GRADELINE_CONCURRENCY", "").strip() == "auto":
        return "auto"
    in_params: Concurrency | None = getattr(project.params, section).concurrency
    return int(min(_number("GRADELINE_CONCURRENCY", 0, 1), 1000)) or in_params


def batch() -> bool:
    return os.environ.get("GRADELINE_BATCH", "").lower() in ("1", "true", "yes")


def dask_scheduler() -> str | None:
    return os.environ.get("GRADELINE_DASK")
