"""Getting replies back from rows and from a damaged store. Only those whose seal holds are believed."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

import msgspec

from gradeline.common.files import FORMAT, require_format
from gradeline.core.rows import Reply
from gradeline.project import layout

_JUDGED = [layout.GRADES, layout.CALIBRATION]
ROW_FILES = {
    "target": [layout.in_baseline(layout.OUTPUTS), layout.RECHECKS, layout.OUTPUTS],
    "judge": [*map(layout.in_baseline, _JUDGED), layout.RECHECKS, layout.PROBES, *_JUDGED],
}
_WHOLE_REPLY = re.compile(rb'\{"key":"[0-9a-f]{32}","text":[^\x00-\x1f]*?,"seal":"[0-9a-f]{16}"\}')
_UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, TypeError)
_decode_reply = msgspec.json.Decoder(Reply).decode


class _AnyRow(msgspec.Struct):
    format: int = FORMAT
    seal: str = ""
    replies: list[msgspec.Raw] = []


def unseal(data: bytes | msgspec.Raw) -> Reply | None:
    try:
        reply = _decode_reply(data)
    except _UNREADABLE:
        return None
    return reply if reply.seal == reply.checksum() else None


def replies_in_rows(path: Path) -> Iterator[Reply]:
    """Passes over lines that are no rows, such as a merge's conflict markers."""
    decode = msgspec.json.Decoder(_AnyRow).decode
    with path.open("rb") as file:
        for line in file:
            try:
                row = decode(line)
            except _UNREADABLE:
                continue
            require_format(row.format, path)
            yield from filter(None, map(unseal, [line] if row.seal else row.replies))


def salvage(store: Path) -> list[Reply]:
    """What SQLite can still read, and whatever stands whole in the file's bytes."""
    found: list[bytes] = []
    for file in store.parent.glob(f"{store.name}*"):
        found += _WHOLE_REPLY.findall(file.read_bytes())
    for order in ("ASC", "DESC"):
        with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(store)) as connection:
            for (data,) in connection.execute(f"SELECT reply FROM calls ORDER BY rowid {order}"):
                found.append(data)
    return list({reply.key: reply for reply in map(unseal, found) if reply}.values())
