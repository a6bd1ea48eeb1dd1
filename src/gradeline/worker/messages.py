"""What gradeline and a worker send each other, as pickles over pipes."""

from typing import Any, NamedTuple


class Start(NamedTuple):
    """The first message to a new process."""

    file: str
    function: str
    import_roots: list[str]
    repositories: list[str]  # the one in use first; in an experiment, also the real checkout
    control_socket: int | None  # on which it is asked for forks
    reseed: bool
    is_old_copy: bool  # then it must not write to the real checkout


class Request(NamedTuple):
    number: int
    arguments: list[Any]
    options: dict[str, Any]
    timeout: float


class MakeForks(NamedTuple):
    """Asks a worker to take no more calls and make forks instead, if that is safe."""

    number: int


class Observed(NamedTuple):
    """What the process has read since its last message."""

    files: dict[str, str | None]  # each input's name, with its digest from before it was read
    names: list[str]  # other inputs, which gradeline hashes itself
    written: list[str]
    unobserved: list[tuple[str, list[str]]]  # what it started or loaded that cannot be watched, with its command line
    variables: dict[str, str]  # those that it has set, among which may be secrets


class Response(NamedTuple):
    number: int  # 0 for the first message, which says that the hook is loaded
    observed: Observed
    value: str = "null"  # as JSON
    error: str | None = None
    status_code: int | None = None  # of the HTTP error that the hook raised, if it was one
    ms: int = 0
    cpu_ms: int = 0
    is_spent: bool = False  # the process should get no further call
    pid: int = 0
    is_async: bool = False
    can_fork: bool = False
