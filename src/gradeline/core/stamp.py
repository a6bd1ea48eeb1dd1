"""The records by which stale results are caught."""

from gradeline.core.reads import LeftBehind, Reads
from gradeline.core.row import Row

Digests = dict[str, str | None]


class Fingerprint(Row, kw_only=True):
    """What a stage depends on that `dvc.yaml` cannot list. `prepare` writes it, and the stage has it as a dep."""

    rules: str = ""
    files: Digests
    endpoints: list[str]  # hashes; `verify` takes them on trust, since it has none of the author's environment


class Stamp(Row):
    """What a stage read and wrote."""

    read: Digests
    wrote: Digests
    to_retry: int = 0  # errors that were not billed, for which the stage should run again
    observed: Reads = {}  # watched files, and what own code read
    left_behind: list[LeftBehind] = []
