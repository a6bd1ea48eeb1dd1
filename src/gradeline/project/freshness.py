"""Whether results match the inputs on disk.

`dvc.lock` cannot say: DVC hashes deps after a stage ends, and `dvc commit -f` or `dvc exp save` rewrite it without
a run. So each stage leaves a stamp of what it read, taken before it read it, and of what it wrote. A fingerprint
holds what `dvc.yaml` cannot list: local code, files that cases name, endpoints and the package itself.
"""

import time
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from gradeline.calls.local.imports import source_digest
from gradeline.common.errors import GradelineError
from gradeline.common.files import WORKSPACE, NewerFormatError, write_json
from gradeline.common.hashes import digest, digest_in_any_order, digest_path, files_under
from gradeline.core.rows import Row
from gradeline.project import layout
from gradeline.project.pipeline import Pipeline
from gradeline.project.revisions import Revision
from gradeline.project.runs import Run, read_baseline

STAGES = ("prepare", "generate", "grade", "agree", "probe", "compare")


class Fingerprint(Row):
    package: str
    files: dict[str, str | None]
    endpoints: list[str]  # hashes; `verify` takes them on trust, since it has none of the author's environment


class Stamp(Row):
    read: dict[str, str | None]
    wrote: dict[str, str | None]
    to_retry: int = 0  # errors that were not billed, for which the stage should run again


@cache
def package_digest() -> str:
    """Of the code, not the version number, which two installs from git can share."""
    root = Path(__file__).parents[1]
    files = [
        file
        for file in files_under(root)
        if file.suffix in (".py", ".yaml") and "starter" not in file.parts[len(root.parts) :]
    ]
    return digest([(file.relative_to(root).as_posix(), file.read_text(encoding="utf-8")) for file in files])[:16]


def stamp_path(stage: str) -> Path:
    return layout.STAMPS / f"{stage}.json"


def fingerprint_path(stage: str) -> Path:
    return layout.FINGERPRINTS / f"{stage}.json"


def fingerprint_of(stage: str) -> Fingerprint:
    return WORKSPACE.record(fingerprint_path(stage), Fingerprint)


class Freshness:
    """One look at the disk: each file is hashed once."""

    def __init__(self) -> None:
        self.pipeline = Pipeline()
        self._digest = cache(digest_path)
        self._source = cache(source_digest)

    def fingerprint(self, files: Iterable[str], endpoints: Iterable[str]) -> Fingerprint:
        hashed = {file: self._source(Path(file)) for file in sorted(set(files))}
        return Fingerprint(package_digest(), hashed, sorted(set(endpoints)))

    def inputs(self, stage: str) -> dict[str, str | None]:
        params = {f"{layout.PARAMS}: {name}": digest_in_any_order(v) for name, v in self.pipeline.params(stage).items()}
        return params | {path.as_posix(): self._digest(path) for path in self.pipeline.deps(stage)}

    def _outputs(self, stage: str) -> list[Path]:
        return [path for path in self.pipeline.outs(stage) if path != stamp_path(stage)]

    def stamp(self, stage: str, read: dict[str, str | None], to_retry: int) -> None:
        wrote = {path.as_posix(): digest_path(path) for path in self._outputs(stage)}
        write_json(stamp_path(stage), Stamp(read, wrote, to_retry))

    def _stamp_of(self, stage: str) -> Stamp | None:
        try:
            return WORKSPACE.record(stamp_path(stage), Stamp)
        except NewerFormatError:
            raise
        except GradelineError:
            return None

    def _what_changed(self, stage: str) -> str | None:
        if (stamp := self._stamp_of(stage)) is None:
            return f"{stage} has not finished"
        now = self.inputs(stage) | {path.as_posix(): self._digest(path) for path in self._outputs(stage)}
        then = stamp.read | stamp.wrote
        for name in now | then:
            if now.get(name) != then.get(name):
                return f"{name} {'changed' if now.get(name) else 'is missing'} since {stage} ran"
        return None

    def _what_changed_unseen(self, stage: str) -> str | None:
        if stage == "prepare":
            return None
        then = fingerprint_of(stage)
        if then.package != package_digest():
            return "they were made by another version of gradeline"
        changed = (file for file, was in then.files.items() if self._source(Path(file)) != was)
        return next((f"{file}, or code that it imports, changed since {stage} ran" for file in changed), None)

    def require_current(self, stages: Iterable[str] = STAGES) -> None:
        for stage in stages:
            if change := self._what_changed(stage) or self._what_changed_unseen(stage):
                pull = "`dvc pull`, or " if "missing" in change and self.pipeline.private else ""
                raise GradelineError(f"The results are stale: {change}. Run {pull}`dvc repro`.")

    def refuse_newer_results(self) -> None:
        for stage in STAGES:
            self._stamp_of(stage)

    def void_stale_stamps(self) -> None:
        """A stamp is an out of its stage, so once it has new content DVC runs the stage, whatever `dvc.lock` claims."""
        for stage in STAGES[1:]:
            if (stamp := self._stamp_of(stage)) is None or stamp.to_retry or self._what_changed(stage):
                write_json(stamp_path(stage), {"void": time.time_ns()})


def current_run(name: str = "workspace") -> Run | None:
    """The run in `workspace` (never a stale one), `baseline` or a revision. None where there is none."""
    if name == "workspace":
        Freshness().require_current()
        return Run()
    if name == "baseline":
        return read_baseline()
    revision = Revision(name)
    return Run(revision) if revision.exists(layout.DETAIL / "grade.json") else None
