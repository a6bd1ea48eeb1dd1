"""Cases and labels that DVC keeps. Git sees only a pointer to each folder, and cannot merge that."""

from contextlib import suppress
from pathlib import Path

from gradeline.cli.programs import dvc
from gradeline.cli.resolving.sides import stage_files
from gradeline.common.errors import GradelineError
from gradeline.common.git import git_bytes, git_names
from gradeline.common.terminal import say
from gradeline.project.conflicts import unmerged_files
from gradeline.project.project import Project

_IN_INDEX = {"ancestor": 1, "our": 2, "their": 3}


def _merge_pointer(suite: Project, name: str) -> None:
    """DVC joins two versions of a folder if no file was changed in both."""
    pointer = suite.root / name
    content = pointer.read_bytes()
    # DVC reads a pointer's paths from the folder that it stands in.
    versions = {side: pointer.with_name(f".{side}-version") for side in _IN_INDEX}
    try:
        for side, number in _IN_INDEX.items():
            version = git_bytes(suite.root, "cat-file", "blob", f":{number}:./{name}") or b""
            for path in (versions[side], pointer):
                path.write_bytes(version)
            with suppress(GradelineError):  # there may be no remote, and no need of one
                dvc(suite.root, "fetch", name)
        dvc(suite.root, "git-hook", "merge-driver", *(f"--{side}={path.resolve()}" for side, path in versions.items()))
        content = versions["our"].read_bytes()
    finally:
        pointer.write_bytes(content)
        for path in versions.values():
            path.unlink(missing_ok=True)
    stage_files(suite.root, [Path(name)])


def merge_data(suite: Project) -> None:
    for name in unmerged_files(suite.root):
        if name.endswith(".dvc") and (suite.root / name).exists():
            try:
                _merge_pointer(suite, name)
                say(f"Joined both sides' files in {name.removesuffix('.dvc')}.")
            except GradelineError:
                say(
                    f"DVC could not join {name}. Take one side with `git checkout --ours {name}` and `dvc checkout`, "
                    "make the other side's edits again, and `dvc add` the folder."
                )


def check_out_data(suite: Project) -> None:
    """A merge moves the pointers and not the data. Left so, `dvc repro` would point them back at the old data."""
    if pointers := git_names(suite.root, "ls-files", paths=["data/*.dvc", "metrics/*.dvc"]):
        with suppress(GradelineError):
            dvc(suite.root, "fetch", *pointers)
        dvc(suite.root, "checkout", *pointers)
