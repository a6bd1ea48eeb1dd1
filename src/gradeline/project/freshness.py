"""Whether results match the inputs on disk.

`dvc.lock` cannot say: DVC hashes deps after a stage ends, and `dvc commit -f` or `dvc exp save` rewrite it without
a run. So each stage leaves a stamp of what it read, taken before it read it, and of what it wrote. The stamp
also has what own code was seen to read. A fingerprint holds what else `dvc.yaml` cannot list: files that cases name,
and endpoints.
"""

from collections.abc import Iterable, Mapping
from functools import cache, cached_property
from pathlib import Path

from gradeline.common.errors import GradelineError
from gradeline.common.file_digests import content_digest
from gradeline.common.hashes import digest, digest_in_any_order, digest_path
from gradeline.core.reads import Input, Reads
from gradeline.core.stamp import Digests, Fingerprint, Stamp, Stamps
from gradeline.parsing.documents import read_document
from gradeline.parsing.values import plain
from gradeline.project import layout
from gradeline.project.conflicts import refuse_conflicts
from gradeline.project.current import CurrentInputs
from gradeline.project.pins import RepositoryPins
from gradeline.project.project import Project
from gradeline.project.revisions import Revision
from gradeline.project.runs import Run
from gradeline.project.stamps import editing_stamps, read_stamps
from gradeline.project.trusting import check_in_clone

FINGERPRINT = "an endpoint, a named file or gradeline's version"  # its name in a stamp, and so in messages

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
        self._pins = RepositoryPins(self._current.tree)
        self._digest = cache(lambda path: digest_path(project.root / path))

    @cached_property
    def stamps(self) -> Stamps:
        return read_stamps(self.project.files)

    def fingerprint(self, files: Iterable[str], endpoints: Iterable[str]) -> Fingerprint:
        digests = {file: content_digest(self.project.root / file) for file in sorted(set(files))}
        return Fingerprint(digests, sorted(set(endpoints)))

    def write_fingerprints(self, fingerprints: Mapping[str, Fingerprint]) -> None:
        with editing_stamps(self.project.files) as stamps:
            stamps.rules = current_rules()
            stamps.fingerprints = dict(fingerprints)
        self.stamps = stamps

    def inputs(self, stage: str) -> Digests:
        """Hashes the params and files that `dvc.yaml` lists for a stage, and its fingerprint."""
        params = self.pipeline.params(stage)
        digests: Digests = {param_name(name): digest_in_any_order(value) for name, value in params.items()}
        digests |= {path.as_posix(): self._digest(path) for path in self.pipeline.deps(stage)}
        if stage != "prepare":
            digests[FINGERPRINT] = digest(self.stamps.rules, self.stamps.fingerprint(stage))
        return digests

    def write_stamp(self, stage: str, read: Digests, observed: Reads, to_retry: int) -> None:
        wrote = {path.as_posix(): digest_path(self.project.root / path) for path in self._outputs(stage)}
        stamp = Stamp(read, wrote, to_retry, observed, self._current.left_behind(), self._pins.of_imported(observed))
        with editing_stamps(self.project.files) as stamps:
            stamps.stages[stage] = stamp

    def require_current(self, stages: Iterable[str] = layout.STAGES) -> None:
        """Raises an error that names the first change since these stages ran."""
        refuse_conflicts(self.project)
        self._require_current_rules()
        for stage in stages:
            if change := self._change(stage):
                pull = "`dvc pull`, or " if "missing" in change and self.pipeline.private else ""
                raise GradelineError(f"The results are stale: {change}. Run {pull}`dvc repro`.")

    def require_new_pins_installed(self) -> None:
        for stamp in self.stamps.stages.values():
            for name in self._pins.changed(stamp.pins):
                self._pins.require_installed(name)

    def make_stale_stages_run(self) -> None:
        """DVC runs a stage that lacks an out, whatever `dvc.lock` claims. Headlines only repeat the detail files."""
        for stage, headlines in layout.HEADLINES.items():
            if self._change(stage) or self.stamps.stages[stage].to_retry:
                (self.project.root / headlines).unlink(missing_ok=True)

    def _outputs(self, stage: str) -> list[Path]:
        return [path for path in self.pipeline.outs(stage) if path != layout.STAMPS]

    def _require_current_rules(self) -> None:
        is_of_format_1 = self.project.files.exists(layout.OLD_STAMPS) and not self.stamps.rules
        if is_of_format_1 or self.stamps.rules not in ("", current_rules()):
            raise GradelineError(
                "The results are stale: another version of gradeline made them, and this one may give others. "
                "Run `gradeline upgrade`."
            )

    def _change(self, stage: str) -> str | None:
        """Inputs come first, since a change to one of them is the cause of whatever else differs."""
        if (stamp := self.stamps.stages.get(stage)) is None:
            return f"{stage} has not finished"
        change = (
            _difference(stamp.read, self.inputs(stage))
            or self._change_to_named_files(stage)
            or self._change_to_observed(stamp.observed)
            or next((f"the repository's pin of {name} changed" for name in self._pins.changed(stamp.pins)), None)
            or _difference(stamp.wrote, {path.as_posix(): self._digest(path) for path in self._outputs(stage)})
        )
        return change and f"{change} since {stage} ran"

    def _change_to_named_files(self, stage: str) -> str | None:
        then = self.stamps.fingerprint(stage).files
        return _difference(then, {file: content_digest(self.project.root / file) for file in then})

    def _change_to_observed(self, observed: Reads) -> str | None:
        if self.in_any_clone:
            changed, trusted = check_in_clone(self._current, observed)
            self.trusted.update(dict.fromkeys(trusted))
        else:
            changed = [name for name, recorded in observed.items() if not self._current.holds(name, recorded)]
        return f"{Input.named(changed[0]).describe()} changed" if changed else None


def _difference(then: Digests, now: Digests) -> str | None:
    for name in now | then:
        if now.get(name) != then.get(name):
            return f"{name} {'changed' if now.get(name) else 'is missing'}"
    return None


def current_run(project: Project, name: str = "workspace") -> Run | None:
    """The run in `workspace` (never a stale one), `baseline` or a revision. None where there is none."""
    if name == "workspace":
        Freshness(project, in_any_clone=True).require_current()
        return project.run()
    if name == "baseline":
        return project.baseline()
    revision = Revision(project.root, name)
    return Run(revision) if revision.exists(layout.detail("grade")) else None
