"""What calls cost. An unknown price gives None, never 0."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import fmean
from typing import Annotated

from msgspec import Meta, Struct

from gradeline.calls.model import Model
from gradeline.common.errors import Faults, GradelineError
from gradeline.core.reply import Reply
from gradeline.parsing.documents import read_document
from gradeline.parsing.values import convert
from gradeline.parsing.yaml_files import line_of
from gradeline.project import layout

Dollars = Annotated[float, Meta(ge=0)]
CACHE_WRITE_FACTOR, BATCH_FACTOR = 1.25, 0.5
GUESSED_BYTES_A_TOKEN, GUESSED_TOKENS_OUT = 3, 1000


class Price(Struct):
    """Dollars a million tokens. Cached tokens with no price of their own count in full, as an upper bound."""

    input: Dollars
    output: Dollars
    cache_read: Dollars | None = None
    long_prompt: int | None = None
    long_factor: Dollars = 1

    @property
    def is_free(self) -> bool:
        return not (self.input or self.output)

    def of(self, reply: Reply) -> float | None:
        if self.is_free:
            return 0.0
        if reply.tokens_in is None or reply.tokens_out is None:
            return 0.0 if reply.will_be_retried else None
        read, written = reply.tokens_cache_read, reply.tokens_cache_write
        usd = (reply.tokens_in - read - written + CACHE_WRITE_FACTOR * written) * self.input
        usd += read * (self.input if self.cache_read is None else self.cache_read) + reply.tokens_out * self.output
        if self.long_prompt and reply.tokens_in > self.long_prompt:
            usd *= self.long_factor
        return round(usd * (BATCH_FACTOR if reply.batch else 1) / 1e6, 10)


class Prices:
    def __init__(self, root: Path) -> None:
        self.table: dict[str, Price] = {}
        faults = Faults()
        for path in filter(Path.exists, (layout.BUILT_IN_PRICES, root / layout.PRICES)):
            entries = read_document(path)
            if not isinstance(entries, dict):
                raise GradelineError(f"{path}:1: needs a mapping from each model to its input and output price")
            for name, entry in entries.items():
                with faults.at(f"{path}:{line_of(entry)}: {name}"):
                    self.table[name] = convert(entry, Price)
        faults.raise_any()

    def of(self, model: Model) -> Price | None:
        """By its provider's name, or else by its API's."""
        price = self.table.get(model.name) or self.table.get(model.stored_name)
        return price or (Price(0, 0) if model.free else None)

    def cost(self, model: Model, reply: Reply) -> float | None:
        if reply.cost_usd is not None:
            return reply.cost_usd
        price = self.of(model)
        return price.of(reply) if price else None

    def estimate(self, model: Model, size: float, recorded: Sequence[Reply], *, batch: bool = False) -> float | None:
        """The cost of a call of `size` bytes, going by the model's recorded usage, or by a guess if there is none."""
        if reported := [reply.cost_usd for reply in recorded if reply.cost_usd is not None]:
            return fmean(reported)
        usage = [reply for reply in recorded if reply.tokens_in is not None and reply.request_bytes]
        tokens_in, tokens_out = size / GUESSED_BYTES_A_TOKEN, float(GUESSED_TOKENS_OUT)
        if usage:
            tokens_in = size * sum(r.tokens_in or 0 for r in usage) / sum(r.request_bytes for r in usage)
            tokens_out = fmean(reply.tokens_out or 0 for reply in usage)
        return self.cost(model, Reply(tokens_in=round(tokens_in), tokens_out=round(tokens_out), batch=batch))


def total(amounts: Iterable[float | None]) -> float | None:
    """The sum, or None if any amount is unknown."""
    listed = list(amounts)
    return None if None in listed else round(sum(amount or 0.0 for amount in listed), 8) + 0.0
