"""How a teammate and CI install the very gradeline that made a suite."""

import hashlib
import io
import json
import zipfile
from base64 import urlsafe_b64encode
from importlib.metadata import Distribution, distribution
from typing import NamedTuple

from gradeline.calls.urls import without_credentials
from gradeline.cli import starter

HEADER = "# Teammates and CI install this gradeline. Another version may give other results.\n"
_ABOUT_THE_PACKAGE = ("METADATA", "WHEEL", "entry_points.txt", "licenses/LICENSE")


class Requirement(NamedTuple):
    line: str  # for requirements.txt
    files: dict[str, bytes]  # what must stand in the suite for that line to install


def _record_line(name: str, content: bytes) -> str:
    checksum = urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
    return f"{name},sha256={checksum},{len(content)}\n"


def _as_wheel(installed: Distribution) -> bytes:
    """Packs the code that is running. Building it from its source would need that source, and a network."""
    about = f"gradeline-{installed.version}.dist-info"
    files = starter.read_files(starter.PACKAGE.parent, ["gradeline"])
    to_copy = starter.read_files(starter.starter_folder(), starter.ALL)
    files |= {f"gradeline/starter/{name}": content for name, content in to_copy.items()}
    files |= {f"{about}/{name}": (installed.read_text(name) or "").encode() for name in _ABOUT_THE_PACKAGE}
    record = "".join(_record_line(name, content) for name, content in files.items())
    files[f"{about}/RECORD"] = f"{record}{about}/RECORD,,\n".encode()
    wheel = io.BytesIO()
    with zipfile.ZipFile(wheel, "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)  # undated, so the bytes repeat
    return wheel.getvalue()


def own_requirement() -> Requirement:
    """The suite gets a copy, unless gradeline came from an address that a runner can reach with no credentials."""
    installed = distribution("gradeline")
    origin = json.loads(installed.read_text("direct_url.json") or "{}")
    url = origin.get("url", "")
    if url.startswith("https://") and url == without_credentials(url) and "subdirectory" not in origin:
        return Requirement(f"git+{url}@{origin['vcs_info']['commit_id']}" if "vcs_info" in origin else url, {})
    name = f"vendor/gradeline-{installed.version}-py3-none-any.whl"
    return Requirement(f"./{name}", {name: _as_wheel(installed)})


def pinned_files() -> dict[str, bytes]:
    requirement = own_requirement()
    return requirement.files | {
        "constraints.txt": (starter.starter_folder() / "constraints.txt").read_bytes(),
        "requirements.txt": f"{HEADER}-c constraints.txt\n{requirement.line}\n".encode(),
    }
