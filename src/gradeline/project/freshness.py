"""Whether results match the inputs on disk.

`dvc.lock` cannot say: DVC hashes deps after a stage ends, and `dvc commit -f` or `dvc exp save` rewrite it without
a run. So each stage leaves a stamp of what it read, taken before it read it, and of what it wrote. The stamp
also has what own code was seen to read. A fingerprint holds what else `dvc.yaml` cannot list: files that cases name,
endpoints, and gradeline's own rules.
"""

import time
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from gradeline.common.errors import GradelineError
from gradeline.common.file_digests import content_digest
from gradeline.common.files import write_json
from gradeline.common.hashes import digest, digest_in_any_order, digest_path
from gradeline.core.reads import Input, Reads
from gradeline.core.stamp import Digests, Fingerprint, Stamp
from gradeline.parsing.documents import read_document
from gradeline.parsing.values import plain
from gradeline.project import layout
from gradeline.project.current import CurrentInputs
from gradeline.project.migrations import NewerFormatError
from gradeline.project.project import Project
from gradeline.project.revisions import Revision
from gradeline.project.runs import Run
from gradeline.project.trusting import check_in_clone

STAGES = ("prepare", "generate", "grade", "agree", "probe", "compare")

# Raise this when a change to gradeline makes any stage write other results from the same inputs. Results stay current
# across all other changes. tests/test_stored_formats.py fails when results differ under the same number.
RULES_VERSION = 3


@cache
def current_rules() -> str:
    """Names what gradeline itself adds to results: its rules, and its list of prices."""
    prices = plain(read_document(layout.BUILT_IN_PRICES))
    return f"{RULES_VERSION}-{digest(prices)[:8]}"


def param_name(name: str) -> str:
    """As a stamp has it."""
    return f"{layout.PARAMS}: {name}"


class Freshness:
    """One look at the disk, in which each file is hashed once.

    With `in_any_clone`, what only the author's machine has is taken on trust: variables, packages and ignored files.
    """

    def __init__(self, project: Project, *, in_any_clone: bool = False) -> None:
        self.project = project
        self.pipeline = project.pipeline
        self.in_any_clone = in_any_clone
        self.trusted: dict[str, None] = {}  # the inputs that were taken on trust
        self._current = CurrentInputs(project)
        self._digest = cache(lambda path: digest_path(project.root / path))

    def write_fingerprint(self, stage: str, files: Iterable[str], endpoints: Iterable[str]) -> None:
        digests = {file: content_digest(self.project.root / file) for file in sorted(set(files))}
        fingerprint = Fingerprint(rules=current_rules(), files=digests, endpoints=sorted(set(endpoints)))
        write_json(self.project.root / layout.fingerprint(stage), fingerprint)

    def read_fingerprint(self, stage: str) -> Fingerprint:
        return self.project.files.record(layout.fingerprint(stage), Fingerprint)

    def inputs(self, stage: str) -> Digests:
        """Hashes the params and files that `dvc.yaml` lists for a stage."""
        params = self.pipeline.params(stage)
        digests: Digests = {param_name(name): digest_in_any_order(value) for name, value in params.items()}
        return digests | {path.as_posix(): self._digest(path) for path in self.pipeline.deps(stage)}

    def write_stamp(self, stage: str, read: Digests, observed: Reads, to_retry: int) -> None:
        wrote = {path.as_posix(): digest_path(self.project.root / path) for path in self._outputs(stage)}
        write_json(
            self.project.root / layout.stamp(stage), Stamp(read, wrote, to_retry, observed, self._current.left_behind())
        )

    def require_current(self, stages: Iterable[str] = STAGES) -> None:
        """Raises an error that names the first change since these stages ran."""
        self._require_current_rules()
        for stage in stages:
            if change := self._listed_change(stage) or self._unlisted_change(stage) or self._observed_change(stage):
                pull = "`dvc pull`, or " if "missing" in change and self.pipeline.private else ""
                raise GradelineError(f"The results are stale: {change}. Run {pull}`dvc repro`.")

    def refuse_newer_results(self) -> None:
        for stage in STAGES:
            self._read_stamp(stage)

    def void_stale_stamps(self) -> None:
        """A stamp is an out of its stage, so once it has new content DVC runs the stage, whatever `dvc.lock` claims."""
        for stage in STAGES[1:]:
            stamp = self._read_stamp(stage)
            if stamp is None or stamp.to_retry or self._listed_change(stage) or self._observed_change(stage):
                void = {"void": time.time_ns(), "left_behind": stamp.left_behind if stamp else []}
                write_json(self.project.root / layout.stamp(stage), void)

    def _outputs(self, stage: str) -> list[Path]:
        return [path for path in self.pipeline.outs(stage) if path != layout.stamp(stage)]

    def _read_stamp(self, stage: str) -> Stamp | None:
        try:
            return self.project.files.record(layout.stamp(stage), Stamp)
        except NewerFormatError:
            raise
        except GradelineError:
            return None

    def _require_current_rules(self) -> None:
        has_run = self.project.files.exists(layout.fingerprint("generate"))
        if has_run and self.read_fingerprint("generate").rules != current_rules():
            raise GradelineError(
                "The results are stale: another version of gradeline made them, and this one may give others. "
                "Run `gradeline upgrade`."
            )

    def _listed_change(self, stage: str) -> str | None:
        stamp = self._read_stamp(stage)
        if stamp is None:
            return f"{stage} has not finished"
        now = self.inputs(stage) | {path.as_posix(): self._digest(path) for path in self._outputs(stage)}
        then = stamp.read | stamp.wrote
        for name in now | then:
            if now.get(name) != then.get(name):
                return f"{name} {'changed' if now.get(name) else 'is missing'} since {stage} ran"
        return None

    def _unlisted_change(self, stage: str) -> str | None:
        if stage == "prepare":
            return None
        for file, was in self.read_fingerprint(stage).files.items():
            if content_digest(self.project.root / file) != was:
                return f"{file} changed since {stage} ran"
        return None

    def _observed_change(self, stage: str) -> str | None:
        observed = self.project.files.record(layout.stamp(stage), Stamp).observed
        if self.in_any_clone:
            changed, trusted = check_in_clone(self._current, observed)
            self.trusted.update(dict.fromkeys(trusted))
        else:
            changed = [name for name, recorded in observed.items() if not self._current.holds(name, recorded)]
        return f"{Input.named(changed[0]).describe()} changed since {stage} ran" if changed else None


def current_run(project: Project, name: str = "workspace") -> Run | None:
    """The run in `workspace` (never a stale one), `baseline` or a revision. None where there is none."""
    if name == "workspace":
        Freshness(project, in_any_clone=True).require_current()
        return project.run()
    if name == "baseline":
        return project.baseline()
    revision = Revision(project.root, name)
    return Run(revision) if revision.exists(layout.detail("grade")) else None
