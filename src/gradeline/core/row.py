"""The base of every stored row."""

from msgspec import Struct

FORMAT = 2


class Row(Struct, tag_field="format", tag=FORMAT, omit_defaults=True):
    """A line of a result file. It carries the version of its format."""
