"""Settings from the environment. None of them can change a stored result."""

import os
from contextlib import suppress

from gradeline.common.errors import GradelineError
from gradeline.project.params import Concurrency
from gradeline.project.project import Project

ACCOUNT = "GRADELINE_ACCOUNT"


def _number(name: str, default: float, least: float) -> float:
    text = os.environ.get(name, "").strip()
    if not text:
        return default
    with suppress(ValueError):
        if float(text) >= least:
            return float(text)
    raise GradelineError(f"{name} is '{text}'. Set it to a number of at least {least:g}.")


def max_usd() -> float:
    return _number("GRADELINE_MAX_USD", default=10, least=0)


def account() -> str:
    """The name of the account to spend from, if one is set. Runs that are given the same name share one cap."""
    return os.environ.get(ACCOUNT, "").strip()


def open_shared_account() -> None:
    """From now on, this process and all that it starts share one cap."""
    os.environ[ACCOUNT] = account() or os.urandom(8).hex()


def timeout() -> float:
    return min(_number("GRADELINE_TIMEOUT", default=600, least=0.01), 86_400)


def concurrency(project: Project, section: str) -> Concurrency | None:
    """The calls in flight that GRADELINE_CONCURRENCY, or else a section of the params, asks for."""
    if os.environ.get("GRADELINE_CONCURRENCY", "").strip() == "auto":
        return "auto"
    in_params: Concurrency | None = getattr(project.params, section).concurrency
    in_environment = int(min(_number("GRADELINE_CONCURRENCY", default=0, least=1), 1000))
    return in_environment or in_params


def batch() -> bool:
    return os.environ.get("GRADELINE_BATCH", "").lower() in ("1", "true", "yes")


def dask_scheduler() -> str | None:
    return os.environ.get("GRADELINE_DASK")
