"""What own code had read when it gave a reply.

Each input has a name, such as `file:docs/returns.md` or `variable:SHOP_MODEL`, and a digest of its value, which is
None if it was absent. Paths start from the repository's root.
"""

from typing import Literal, NamedTuple

from msgspec import Struct

from gradeline.common.hashes import digest

Reads = dict[str, str | None]
Kind = Literal[
    "file",
    "listing",  # the names in a folder
    "tree",  # the names of all files under a watched folder
    "repository",  # the names of all files that git does not ignore
    "modules",  # which of some module names a folder provides: `FOLDER|NAME,NAME`
    "variable",
    "variables",  # all that start with a prefix
    "package",  # by the name under which it is imported
]


class Input(NamedTuple):
    kind: str
    subject: str

    @classmethod
    def named(cls, name: str) -> "Input":
        kind, _, subject = name.partition(":")
        return cls(kind, subject)

    def describe(self) -> str:
        """Names it for people."""
        words = {
            "file": "{}",
            "listing": "the list of files in {}/",
            "tree": "the list of files under {}/",
            "repository": "the list of the repository's files",
            "modules": "the list of modules in {}/",
            "variable": "the variable {}",
            "variables": "the variables {}*",
            "package": "the package {}",
        }
        return words[self.kind].format(self.subject.partition("|")[0] if self.kind == "modules" else self.subject)


def input_name(kind: Kind, subject: str = "") -> str:
    return f"{kind}:{subject}"


class ReadSet(Struct, omit_defaults=True):
    """What a worker read since `parent`, its previous set. As a chain, a thousand lazy reads take linear space."""

    reads: Reads
    parent: str = ""

    @property
    def id(self) -> str:
        return digest(self.parent, sorted(self.reads.items()))[:16]


class LeftBehind(Struct, frozen=True, order=True):
    """Own code changed an input that it also reads, such as a database that it logs to. That is no edit."""

    name: str
    before: str  # "" stands for an absent file
    after: str
