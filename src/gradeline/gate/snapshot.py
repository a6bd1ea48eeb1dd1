"""Records what it takes to run the accepted target, checks and rubrics again."""

import os
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

import msgspec

from gradeline.calls.secrets import Secrets
from gradeline.common.file_digests import content_digest, is_env_file
from gradeline.common.git import git, git_names
from gradeline.core.gate import Acceptance, RecordedFile, Snapshot
from gradeline.core.reads import Input
from gradeline.project.tree import Tree, is_under
from gradeline.suite import Suite

# Copies make the files part of the baseline's own commit, so that they outlast a squash or a shallow clone.
# Past these limits, a file that has changed is looked for in git's history.
MOST_COPIES, MOST_COPIED_BYTES = 1000, 5_000_000
_CREDENTIAL_WORDS = ("credential", "secret", "token", "password", ".pem", ".key", "id_rsa", "netrc")


def folder_of(name: str) -> str:
    return str(PurePosixPath(name).parent)


def looks_like_credentials(name: str) -> bool:
    return any(word in name.lower() for word in _CREDENTIAL_WORDS)


def files_named_by_target(suite: Suite) -> list[str]:
    generate = suite.params.generate
    return [file for file in (generate.prompt, generate.tools) if file]


def _subjects(acceptance: Acceptance, *kinds: str) -> set[str]:
    inputs = map(Input.named, [*acceptance.target_reads, *acceptance.grading_reads])
    return {subject for kind, subject in inputs if kind in kinds and not subject.startswith("..")}


def take_snapshot(suite: Suite, acceptance: Acceptance, copies: Path) -> Snapshot:
    """Also puts copies of the files that were read into the folder `copies`, each named by its digest.

    The files beside those are recorded too, since an added case or another sample may lead the old code to them.
    """
    tree = Tree(suite.project)
    named = {*files_named_by_target(suite), *suite.files_of_grading(), *filter(None, [suite.params.judge.prompt])}
    read = _subjects(acceptance, "file") | {tree.name_of(file) for file in named}
    folders = _subjects(acceptance, "listing") | set(map(folder_of, read))
    in_folders = {n for n in tree.in_every_clone if folder_of(n) in folders and not is_under(n, tree.results)}
    names = sorted(name for name in read | in_folders if _can_be_recorded(tree.root, name))
    shareable = [name for name in names if name in tree.in_every_clone and "\n" not in name]
    blobs = (git(tree.root, "hash-object", "--stdin-paths", given="\n".join(shareable)) or "").split()
    blob_of = dict(zip(shareable, blobs, strict=False))
    files = {name: _recorded(tree.root / name, blob_of.get(name, "")) for name in names}
    copies.mkdir(parents=True)
    for name in _to_copy(tree, (name for name in shareable if name in read), suite.caller.secrets):
        shutil.copyfile(tree.root / name, copies / files[name].digest)
    return Snapshot(
        generate=msgspec.to_builtins(suite.params.generate),
        providers=msgspec.to_builtins(suite.params.providers_of_target()),
        rubric=suite.params.judge.rubric,
        judge_prompt=suite.params.judge.prompt,
        files=files,
        folders=sorted(folder for folder in folders if not folder.startswith("..") and (tree.root / folder).is_dir()),
        subfolders=sorted(name for name in in_folders if (tree.root / name).is_dir()),
    )


def _can_be_recorded(root: Path, name: str) -> bool:
    return (root / name).is_file() and not (name.startswith("..") or is_env_file(Path(name).name))


def _recorded(path: Path, blob: str) -> RecordedFile:
    return RecordedFile(content_digest(path) or "", blob, is_executable=os.access(path, os.X_OK))


def _to_copy(tree: Tree, names: Iterable[str], secrets: Secrets) -> Iterator[str]:
    """The smallest files first. What may hold a secret is not copied, since it may be kept out of git by hand."""
    tracked = set(git_names(tree.root, "ls-files"))
    room = MOST_COPIED_BYTES
    for size, name in sorted(((tree.root / name).stat().st_size, name) for name in names)[:MOST_COPIES]:
        if (room := room - size) < 0:
            return
        looks_private = name not in tracked and looks_like_credentials(name)
        if not (looks_private or secrets.in_text((tree.root / name).read_text(encoding="utf-8", errors="replace"))):
            yield name
