"""What one call gave. Replies belong to the cache, and rows carry copies so that a teammate need not pay again."""

from typing import Any

from msgspec import Struct, field

from gradeline.common.hashes import digest
from gradeline.core.message import Action, RawMessage
from gradeline.core.output import Passage
from gradeline.core.reads import ReadSet


class Extras(Struct, omit_defaults=True):
    """What own code or an endpoint returned that a model's reply has no place for."""

    messages: list[RawMessage] | None = None
    context: list[Passage] | None = None
    metadata: dict[str, Any] = {}
    called_no_tool: bool = False


class Turn(Struct):
    """A turn with tool calls, as its provider needs it back."""

    message: RawMessage
    call_ids: list[str]


class Reply(Struct, omit_defaults=True, kw_only=True):
    key: str = ""

    # What came back.
    text: str = ""
    thinking: str = ""
    actions: list[Action] = []
    error: str | None = None

    # The bill. `tokens_in` includes the cached tokens.
    turns: int | None = None
    tokens_in: int | None = None
    tokens_out: int | None = None
    tokens_cache_read: int = 0
    tokens_cache_write: int = 0
    batch: bool = False
    ms: int | None = None

    # Where and when it was asked.
    day: str = field(default="", name="at")
    model: str = ""
    role: str = ""
    endpoint: str = ""
    request_bytes: int = 0

    # Since format 2. They enter the checksum only when set, so that the checksums of format 1 still hold.
    extras: Extras | None = None
    cost_usd: float | None = None  # as own code or a gateway reported it
    leaked: list[str] | None = None  # the variables whose values the assistant said; None in format 1
    redacted: list[str] | None = None  # the variables whose values were taken out anywhere
    read_set: str | None = None  # the id of all that own code had read when it replied
    concurrent: bool | None = None  # True if own code may have had other calls at the same time
    failed_tries: int | None = None  # how often own code or an endpoint failed on this call before it replied
    served_model: str | None = None  # as the provider named it, which may be a version of the one asked for
    fingerprint: str | None = None  # of the provider's set-up, where it gives one
    turn: Turn | None = None  # kept only where the tools are run

    content_in_row: bool = False  # what came back is left out of this copy, since the row's output holds the same
    read_sets: list[ReadSet] = []  # in a row: the links of its chain that no row above it holds
    checksum: str = field(default="", name="seal")  # only stored replies have one; it keeps edited rows out

    def compute_checksum(self) -> str:
        values = [getattr(self, name) for name in _FORMAT_1_FIELDS]
        values += [(name, value) for name in _LATER_FIELDS if (value := getattr(self, name)) is not None]
        return digest(values)[:16]

    @property
    def storage_key(self) -> str:
        """Own code can have a reply under one key for each state of what it reads."""
        return self.key + (self.read_set or "")

    @property
    def served_by(self) -> str | None:
        if self.served_model and self.fingerprint:
            return f"{self.served_model} ({self.fingerprint})"
        return self.served_model or self.fingerprint

    @property
    def has_usage(self) -> bool:
        return self.cost_usd is not None or (self.tokens_in is not None and self.tokens_out is not None)

    @property
    def is_provider_fault(self) -> bool:
        """Whether it says nothing of the model. 0.1 stored such replies, and they are passed over."""
        return self.error in _PROVIDER_FAULTS

    @property
    def will_be_retried(self) -> bool:
        """Whether it is an error that was not billed, and so was not stored."""
        return self.error is not None and not self.checksum


_PROVIDER_FAULTS = [
    f"the reply stopped with '{stop}'"
    for stop in ("error", "insufficient_system_resource", "schema_enforcement_failed")
]
_FIELDS = Reply.__struct_fields__
_FORMAT_1_FIELDS = _FIELDS[: _FIELDS.index("extras")]
_LATER_FIELDS = _FIELDS[_FIELDS.index("extras") : _FIELDS.index("content_in_row")]
