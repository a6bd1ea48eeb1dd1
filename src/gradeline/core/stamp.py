"""The records by which stale results are caught."""

from msgspec import Struct

from gradeline.core.reads import LeftBehind, Reads
from gradeline.core.row import Row

Digests = dict[str, str | None]
Pins = dict[str, str]  # the versions of each distribution that the repository asks for


class Fingerprint(Struct):
    """What a stage depends on that `dvc.yaml` cannot list. `prepare` finds it."""

    files: Digests = {}
    endpoints: list[str] = []  # hashes; `verify` takes them on trust, since it has none of the author's environment


class Stamp(Struct, omit_defaults=True):
    """What a stage read and wrote."""

    read: Digests = {}
    wrote: Digests = {}
    to_retry: int = 0  # errors that were not billed, for which the stage should run again
    observed: Reads = {}  # watched files, and what own code read
    left_behind: list[LeftBehind] = []
    pins: Pins = {}  # of the packages that own code imported


class Stamps(Row, kw_only=True):
    """All of a run's fingerprints and stamps, by stage."""

    rules: str = ""  # gradeline's own, as `prepare` last had them
    fingerprints: dict[str, Fingerprint] = {}
    stages: dict[str, Stamp] = {}

    def fingerprint(self, stage: str) -> Fingerprint:
        return self.fingerprints.get(stage, Fingerprint())

    def observed(self, stage: str) -> Reads:
        return self.stages.get(stage, Stamp()).observed
