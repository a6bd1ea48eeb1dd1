"""Checking what own code read on another machine, which has only what git holds."""

from gradeline.core.reads import Input, Reads
from gradeline.project.current import CurrentInputs

_OF_THE_AUTHOR = ("variable", "variables", "package")
_LISTS = ("listing", "tree", "modules")


def _in_every_clone(digest: str | None) -> str:
    return (digest or "").partition("/")[2]


def check_in_clone(current: CurrentInputs, reads: Reads) -> tuple[list[str], list[str]]:
    """Returns the inputs that have changed, and those that can only be taken on trust here."""
    changed, trusted, missing = list[str](), list[str](), list[str]()
    for name, recorded in reads.items():
        kind, subject = Input.named(name)
        if kind in _OF_THE_AUTHOR:
            if recorded is not None:
                trusted.append(name)
        elif current.holds(name, recorded):
            continue
        elif kind in _LISTS and _in_every_clone(current.digest(name)) == _in_every_clone(recorded):
            trusted.append(name)  # it differs only in files that git ignores
        elif kind == "file" and current.digest(name) is None and subject.startswith("../"):
            trusted.append(name)  # it is outside the repository
        elif kind == "file" and current.digest(name) is None:
            missing.append(name)
        else:
            changed.append(name)
    ignored = current.tree.ignored(Input.named(name).subject for name in missing) if missing else set()
    trusted += [name for name in missing if Input.named(name).subject in ignored]
    changed += [name for name in missing if Input.named(name).subject not in ignored]
    return changed, trusted
