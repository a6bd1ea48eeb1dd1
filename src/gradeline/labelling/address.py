"""Where the page is served. The same command comes back at the same address, so that an open tab goes on."""

import os
import secrets
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from gradeline.common.hashes import digest

FIRST_PORT, PORTS, PORTS_TO_TRY = 20_000, 10_000, 20  # below those that systems hand out for outgoing connections


class Address(NamedTuple):
    token: str
    ports: range


def _secret(folder: Path) -> str:
    path = folder / "labelling.secret"
    folder.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError), os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
        file.write(secrets.token_urlsafe(32))
    return path.read_text()


def address_for(folder: Path, *command: str) -> Address:
    """`folder` is one that git does not share."""
    secret = _secret(folder)
    first = FIRST_PORT + int(digest("port", secret, command), 16) % PORTS
    return Address(digest("token", secret, command), range(first, first + PORTS_TO_TRY))
