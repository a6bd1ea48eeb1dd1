"""How a teammate and CI install the very gradeline that made a suite."""

import json
import re
from importlib.metadata import distribution
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit
from urllib.request import url2pathname

from gradeline.calls.urls import without_credentials
from gradeline.common.git import git

HEADER = "# Teammates and CI install this gradeline. Another version may give other results.\n"


def _from_checkout(folder: Path) -> str:
    commit = git(folder, "rev-parse", "HEAD")
    remote = git(folder, "remote", "get-url", "origin") or ""
    if scp := re.fullmatch(r"(\w+@[\w.-]+):(.+)", remote):
        remote = f"ssh://{scp[1]}/{scp[2]}"
    elif remote.startswith("http"):
        remote = without_credentials(remote)
    return f"git+{remote if '://' in remote else folder.as_uri()}@{commit}" if commit else folder.as_uri()


class Requirement(NamedTuple):
    line: str  # for requirements.txt
    files: dict[str, bytes]  # what must stand in the suite for that line to install


def own_requirement() -> Requirement:
    """How to install the gradeline that is running. A wheel from a local file is copied into the suite."""
    installed = distribution("gradeline")
    origin = json.loads(installed.read_text("direct_url.json") or "{}")
    url = origin.get("url", "")
    local = Path(url2pathname(urlsplit(url).path)) if url.startswith("file:") else None
    if "vcs_info" in origin:
        # Older pips refuse "NAME @" before a file URL.
        return Requirement(f"git+{url}@{origin['vcs_info']['commit_id']}", {})
    if local and local.is_dir():
        return Requirement(_from_checkout(local), {})
    if local and local.is_file():
        return Requirement(f"./vendor/{local.name}", {f"vendor/{local.name}": local.read_bytes()})
    return Requirement(url or f"gradeline=={installed.version}", {})


def pinned_files(starter: Path) -> dict[str, bytes]:
    requirement = own_requirement()
    return requirement.files | {
        "constraints.txt": (starter / "constraints.txt").read_bytes(),
        "requirements.txt": f"{HEADER}-c constraints.txt\n{requirement.line}\n".encode(),
    }
