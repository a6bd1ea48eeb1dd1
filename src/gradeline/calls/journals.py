"""How a new SQLite file keeps its journal."""

import sqlite3
from contextlib import suppress
from pathlib import Path

_NETWORK_KINDS = ("nfs", "cifs", "smb", "afp", "afs", "9p", "ceph", "lustre", "gpfs", "beegfs", "webdav", "drvfs")
_THROUGH_A_HOST = ("fuse", "virtiofs", "vboxsf")  # such as sshfs, a mounted bucket, or a virtual machine's share


def is_on_network_drive(path: Path) -> bool:
    import psutil

    path = path.resolve()
    if path.drive.startswith("\\\\"):  # Windows resolves a mapped drive to its server's name
        return True
    mounts = [mount for mount in psutil.disk_partitions(all=True) if path.is_relative_to(mount.mountpoint)]
    nearest = max(reversed(mounts), key=lambda mount: len(mount.mountpoint), default=None)
    return nearest is not None and nearest.fstype.lower().startswith(_NETWORK_KINDS + _THROUGH_A_HOST)


def choose_journal(connection: sqlite3.Connection, path: Path) -> None:
    """The write-ahead log is quicker, but rests on shared memory, which machines that share a drive do not have."""
    mode = "DELETE" if is_on_network_drive(path) else "WAL"
    # Two first runs can race for this switch, which does not wait its turn. One is enough.
    with suppress(sqlite3.OperationalError):
        connection.execute(f"PRAGMA journal_mode = {mode}")
