"""How a teammate and CI install the very gradeline that made a suite."""

import json
import re
from importlib.metadata import distribution
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from gradeline.calls.web import without_secrets
from gradeline.common.git import git

HEADER = "# Results count as current only under the gradeline that made them, so everyone installs this one.\n"


def _from_checkout(folder: Path) -> str:
    commit = git("rev-parse", "HEAD", folder=folder)
    remote = git("remote", "get-url", "origin", folder=folder) or ""
    if scp := re.fullmatch(r"(\w+@[\w.-]+):(.+)", remote):
        remote = f"ssh://{scp[1]}/{scp[2]}"
    elif remote.startswith("http"):
        remote = without_secrets(remote)
    return f"git+{remote if '://' in remote else folder.as_uri()}@{commit}" if commit else folder.as_uri()


def pinned_files(starter: Path) -> dict[str, bytes]:
    """`requirements.txt` and its constraints, and the wheel itself if gradeline came from one."""
    installed = distribution("gradeline")
    origin = json.loads(installed.read_text("direct_url.json") or "{}")
    url = origin.get("url", "")
    local = Path(url2pathname(urlsplit(url).path)) if url.startswith("file:") else None
    files = {"constraints.txt": (starter / "constraints.txt").read_bytes()}
    if "vcs_info" in origin:
        requirement = f"git+{url}@{origin['vcs_info']['commit_id']}"  # older pips refuse "NAME @" before a file URL
    elif local and local.is_dir():
        requirement = _from_checkout(local)
    elif local and local.is_file():
        requirement, files[f"vendor/{local.name}"] = f"./vendor/{local.name}", local.read_bytes()
    else:
        requirement = url or f"gradeline=={installed.version}"
    return files | {"requirements.txt": f"{HEADER}-c constraints.txt\n{requirement}\n".encode()}
