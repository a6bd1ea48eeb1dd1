"""Getting replies back from rows. Only those whose checksum holds are believed."""

from collections.abc import Iterator
from pathlib import Path

import msgspec

from gradeline.common.errors import GradelineError
from gradeline.core.reply import Reply
from gradeline.core.sample import OutputRow
from gradeline.project import layout
from gradeline.project.migrations import NewerFormatError, require_format
from gradeline.project.results import decode

_GENERATED = [layout.in_baseline(layout.OUTPUTS), layout.RECHECKS, layout.OUTPUTS]
_JUDGED = [layout.GRADES, layout.CALIBRATION]
ROW_FILES = {
    "target": _GENERATED,
    "user": _GENERATED,
    "judge": [*map(layout.in_baseline, _JUDGED), layout.RECHECKS, layout.PROBES, *_JUDGED],
}
_decode_reply = msgspec.json.Decoder(Reply).decode


class _RowWithReplies(msgspec.Struct):
    format: int
    replies: list[Reply] = []


def can_be_replayed(reply: Reply) -> bool:
    return reply.checksum == reply.compute_checksum() and not reply.is_provider_fault


def verified_reply(data: bytes) -> Reply | None:
    try:
        reply = _decode_reply(data)
    except (msgspec.DecodeError, UnicodeDecodeError, TypeError):
        return None
    return reply if can_be_replayed(reply) else None


def _replies_in_line(line: bytes, path: Path) -> list[Reply]:
    if path.name == layout.OUTPUTS.name:
        return decode(line, OutputRow, path).whole_replies()
    row = decode(line, _RowWithReplies, path)
    require_format(row.format, path)
    return row.replies


def replies_in_rows(path: Path) -> Iterator[Reply]:
    """Reads the replies in a file of rows. It passes over lines that are no rows, such as conflict markers."""
    with path.open("rb") as file:
        for line in file:
            try:
                yield from filter(can_be_replayed, _replies_in_line(line, path))
            except NewerFormatError:
                raise
            except GradelineError:
                continue
