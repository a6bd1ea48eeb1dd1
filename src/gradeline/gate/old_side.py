"""Runs the baseline's target, checks and rubrics again, and refuses wherever today's could leak into them."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

import msgspec
from msgspec import structs

from gradeline.calls.caller import Caller
from gradeline.common.errors import GradelineError
from gradeline.common.file_digests import content_digest, is_env_file
from gradeline.core.case import Case
from gradeline.core.gate import Snapshot
from gradeline.core.reads import Input
from gradeline.core.rubric import Rubric
from gradeline.core.sample import OutputRow
from gradeline.gate.old_copy import OldCopy
from gradeline.gate.reading import ChangedReads
from gradeline.gate.snapshot import files_named_by_target
from gradeline.parsing.templates import Prompt
from gradeline.project.params import Generate, Provider
from gradeline.project.runs import Baseline
from gradeline.scoring.grader import Grader
from gradeline.scoring.panel import Panel
from gradeline.suite import Suite
from gradeline.targets.base import CallingTarget

_CANNOT_RUN_AGAIN = {
    "stored": "its outputs were stored ones",
    "http": "it is an endpoint",
    "https": "it is an endpoint",
}
_NOT_RECORDED = ("variable", "variables", "package")


def _without_run_settings(params: Generate) -> Generate:
    """Blanks the params that say how a run is made, and not what the target does."""
    return structs.replace(params, seed=0, repeats=1, concurrency=None, ignore=[], not_secret=[])


def _addresses(providers: Mapping[str, Provider]) -> list[tuple[str | None, str]]:
    return [(provider.api, provider.base_url) for provider in providers.values() if provider.base_url]


class OldSide:
    def __init__(self, today: Suite, baseline: Baseline, changed: ChangedReads) -> None:
        self.today, self.baseline, self.changed = today, baseline, changed
        self.snapshot = baseline.acceptance.snapshot
        self.tree = today.caller.current.tree
        self._copy: OldCopy | None = None
        self._suite: Suite | None = None

    def why_not(self) -> str | None:
        """Why the old target cannot be run, as far as that shows without running it."""
        if not self.today.params.gate.old_side:
            return "gate.old_side is off"
        if self.snapshot is None:
            return "the baseline was accepted before targets were recorded"
        old = msgspec.convert(self.snapshot.generate, Generate)
        if cause := _CANNOT_RUN_AGAIN.get(old.model.partition(":")[0]):
            return cause
        for name in self.changed.of_target:
            kind, subject = changed = Input.named(name)
            if kind in _NOT_RECORDED or (kind == "file" and self._is_not_recorded(self.snapshot, name, subject)):
                return f"{changed.describe()} has changed, and the baseline holds no copy of it"
        if self._has_same_params(self.snapshot, old) and self._has_same_files():
            return "its files and params are the same as today's"
        return None

    def _has_same_params(self, snapshot: Snapshot, old: Generate) -> bool:
        today = self.today.params
        old_providers = msgspec.convert(snapshot.providers, dict[str, Provider])
        has_same_server = _addresses(old_providers) == _addresses(today.providers_of_target())
        return has_same_server and _without_run_settings(old) == _without_run_settings(today.generate)

    def _has_same_files(self) -> bool:
        return not self.changed.of_target and not any(map(self._has_changed, files_named_by_target(self.today)))

    def _is_not_recorded(self, snapshot: Snapshot, name: str, file: str) -> bool:
        if is_env_file(file.rpartition("/")[2]):
            return True
        was_there = self.baseline.acceptance.target_reads[name] is not None
        return was_there and not (file in snapshot.files and snapshot.files[file].blob)

    def _has_changed(self, file: str) -> bool:
        recorded = self.snapshot.files.get(self.tree.name_of(file)) if self.snapshot else None
        return recorded is not None and recorded.digest != content_digest(self.today.project.root / file)

    @property
    def copy(self) -> OldCopy:
        assert self.snapshot
        self._copy = self._copy or OldCopy(self.tree, self.snapshot, self.baseline.reads)
        return self._copy

    @property
    def suite(self) -> Suite:
        """The baseline's suite, in the copy. It shares today's call store, spend cap and secrets."""
        if self._suite is None:
            today, caller = self.today.caller, Caller(self.copy.project, self.today.caller.cache)
            caller.budget, caller.prices, caller.secrets = today.budget, today.prices, today.secrets
            caller.may_batch = False
            self._suite = Suite(caller, self.baseline.cases)
        return self._suite

    def close(self) -> None:
        self._end_processes()
        if self._copy:
            self._copy.remove()

    def _end_processes(self) -> None:
        if self._suite:
            self._suite.caller.close()
            self.today.caller.made += self._suite.caller.made
            self.today.caller.replayed += self._suite.caller.replayed
        self._suite = None

    def describe(self, error: Exception) -> str:
        """The cause of a failure, the same on every machine."""
        text = self.today.caller.secrets.redact_error(error)
        for folder in (self._copy.root if self._copy else None, self.tree.root, self.today.project.checkout):
            text = text.replace(f"{folder}/", "") if folder else text
        return text.removesuffix(".")

    # The target

    def generate(self, wanted: Sequence[tuple[Case, int, str]]) -> list[OutputRow]:
        """Gets an output for each case, sample number and series. Raises an error if they cannot be believed."""
        try:
            self._require_same_target()
            target = self.suite.target
            outputs = list(self.suite.caller.run((target.sample(*each) for each in wanted), "Confirming", len(wanted)))
            self._require_recorded_reads()
        except (GradelineError, ValueError):
            self._end_processes()  # what they have read could reach later answers
            raise
        return outputs

    def _require_same_target(self) -> None:
        self._require_restored(self.baseline.acceptance.target_reads)
        target, case = self.suite.target, next(iter(self.baseline.cases.values()))
        assert isinstance(target, CallingTarget)
        if target.request(case) != self.baseline.outputs[case.id][0].request:
            raise GradelineError("its requests would go to another endpoint, or differ from the baseline's")

    def _require_restored(self, reads: dict[str, str | None]) -> None:
        for name, value in reads.items():
            kind, subject = Input.named(name)
            if kind == "file" and value is not None and subject not in self.copy.restored:
                if not (self.copy.root / subject).is_symlink():
                    raise GradelineError(f"{subject} is not to be had as it was, in the workspace or in git")
            elif kind == "listing" and name in self.changed.of_target:
                names_then, names_here = (value or "", self.suite.caller.current.digest(name) or "")
                if names_then.partition("/")[0] != names_here.partition("/")[0]:
                    raise GradelineError(f"{Input(kind, subject).describe()} has changed in files that git ignores")

    def _require_recorded_reads(self) -> None:
        recorded = self.baseline.acceptance.target_reads
        for name, value in self.suite.caller.own_code("target").tracker.first_values().items():
            kind, subject = found = Input.named(name)
            if name in recorded or self.copy.is_as_recorded(name, value):
                continue
            if subject.startswith(".."):
                path = (self.copy.root / subject).resolve()
                raise GradelineError(f"it read {Input(kind, str(path)).describe()} from outside its copy")
            raise GradelineError(f"it read {found.describe()}, which the baseline did not record")

    # The grading

    def former_grader(self, case_ids: Iterable[str]) -> Grader:
        """The baseline's checks, rubrics and judge's prompt, with today's judge. Raises an error if they cannot run."""
        cases = [self.baseline.cases[case_id] for case_id in case_ids]
        former = self._former
        for case in cases:
            files = former.checker.files(case)
            if self._grading_files_changed and not self.today.params.gate.old_side and files:
                raise GradelineError(f"{files[0]} may have changed, and gate.old_side is off")
            former.checker.validate(case)
            self._rubric(case)
        for hook in former.checker.resources.hooks.values():
            hook.load()
        return Grader(former.checker, self.former_panel())

    def former_panel(self) -> Panel:
        file = self.snapshot.judge_prompt if self.snapshot else self.today.params.judge.prompt
        prompt = Prompt.read(self._former.project.root, file)
        return self.today.panel.instructed(self._rubric, prompt)

    @property
    def _former(self) -> Suite:
        return self.suite if self._grading_files_changed else self._in_place

    def _rubric(self, case: Case) -> Rubric | None:
        """None where today's case has no judge. It has then lost its criteria, which is a rule of its own."""
        return self._former.rubrics.of(case) if self.today.rubrics.has_one(self.today.cases[case.id]) else None

    @cached_property
    def _grading_files_changed(self) -> bool:
        if self.snapshot is None:
            return False
        files = [self.snapshot.judge_prompt, *self._in_place.files_of_grading()]
        return bool(self.changed.of_grading) or any(map(self._has_changed, files))

    @cached_property
    def _in_place(self) -> Suite:
        """The baseline's cases with today's files."""
        default = self.snapshot.rubric if self.snapshot else None
        return Suite(self.today.caller, self.baseline.cases, default_rubric=default)
