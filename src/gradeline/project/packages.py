"""What is installed under an import name."""

import importlib.util
from functools import cache
from pathlib import Path

from gradeline.common.file_digests import content_digest
from gradeline.common.hashes import digest, files_under

_SITE_FOLDERS = ("site-packages", "dist-packages")


def _places(name: str) -> list[Path] | None:
    """The folders or the file of an import name. None if nothing has that name."""
    try:
        spec = importlib.util.find_spec(name)
    except (ImportError, ValueError):
        return None
    if spec is None:
        return None
    return [Path(place) for place in spec.submodule_search_locations or [spec.origin or ""] if place]


def package_digest(name: str) -> str | None:
    """Changes when the package does, and is the same wherever one version of it is installed."""
    if (places := _places(name)) is None:
        return None
    return digest(sorted({part for place in places for part in _identify(name, place)}))[:16]


def distributions_of(name: str) -> list[str]:
    """The names under which pip installed what provides an import name."""
    folders = (folder for place in _places(name) or () for folder in _distributions(place.parent, name))
    return [folder.name.partition("-")[0] for folder in folders]


def _identify(name: str, place: Path) -> list[str]:
    distributions = _distributions(place.parent, name) if place.parent.name in _SITE_FOLDERS else []
    if distributions:
        return [_identify_distribution(folder) for folder in distributions]
    # An editable install, or a folder on PYTHONPATH: its code can change under the same version.
    versions = [folder.name for folder in _distributions(place.parent, name)]
    sources = (file for file in files_under(place) if file.suffix == ".py")
    return [*versions, *(f"{file.relative_to(place.parent).as_posix()} {content_digest(file)}" for file in sources)]


def _identify_distribution(folder: Path) -> str:
    if not (folder / "direct_url.json").exists():
        return folder.name.lower()
    # It came from a folder or from git, so only the hashes of its files tell two builds of one version apart.
    lines = _record(folder).splitlines()
    own_files = [line for line in lines if not line.startswith((folder.name, "..")) and ".pyc," not in line]
    return f"{folder.name.lower()} {digest(sorted(own_files))}"


@cache
def _metadata_folders(site: Path) -> list[Path]:
    return sorted(site.glob("*.dist-info"))


@cache
def _record(folder: Path) -> str:
    record = folder / "RECORD"
    return "\n" + record.read_text(encoding="utf-8") if record.is_file() else ""


def _distributions(site: Path, name: str) -> list[Path]:
    """The metadata folders of what provides an import name. Most have that name, which spares reading every record."""
    folders = _metadata_folders(site)
    same_name = [folder for folder in folders if folder.name.lower().startswith(f"{name.lower()}-")]
    return same_name or [f for f in folders if f"\n{name}/" in _record(f) or f"\n{name}." in _record(f)]
