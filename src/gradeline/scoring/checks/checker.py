"""Runs a case's checks on an output."""

from functools import cache

from gradeline.calls.caller import Caller
from gradeline.calls.drivers import Driver, together
from gradeline.calls.model import Model
from gradeline.common.errors import CAUSES, SetupError
from gradeline.common.hashes import digest, digest_path
from gradeline.core.case import Case, CheckSpec
from gradeline.core.grade import CheckResult
from gradeline.core.sample import OutputRow
from gradeline.scoring.checks.base import CHECKS, Check, Subject, build, run_check
from gradeline.scoring.checks.compound import all_checks
from gradeline.scoring.checks.resources import Resources
from gradeline.scoring.scorer import Findings

# Raise this when a check comes to grade the same output in another way. Baselines are then graded again, so that the
# difference is not laid at the target's door.
CHECKS_VERSION = 3


def _has_resources(spec: CheckSpec) -> bool:
    """Whether its kind of check can name a file or a model. Most cannot, and need not be built to find that out."""
    return CHECKS[spec["type"]].validate is not Check.validate


def _needs_embeddings(case: Case) -> bool:
    return any(spec["type"] == "similar" for spec in all_checks(case.checks))


class Checker:
    def __init__(self, caller: Caller) -> None:
        self.resources = Resources(caller)
        self._digest = cache(lambda file: digest_path(caller.project.root / file))

    def validate(self, case: Case) -> None:
        """Raises ValueError if a check names a file or a model that cannot be used."""
        for spec in case.checks:
            try:
                if _has_resources(spec):
                    build(spec).validate(self.resources)
            except SetupError:
                raise
            except CAUSES as cause:
                raise ValueError(f"check '{spec.get('name') or spec['type']}': {cause}") from None

    def files(self, case: Case) -> list[str]:
        return [file for spec in case.checks if _has_resources(spec) for file in build(spec).files()]

    def models(self, case: Case) -> list[Model]:
        return [self.resources.require_embeddings().model] if _needs_embeddings(case) else []

    def runs_own_code(self, case: Case) -> bool:
        return any(
            spec["type"] in ("python", "promptfoo:script", "promptfoo:transform") for spec in all_checks(case.checks)
        )

    def identity(self, case: Case) -> str:
        """A hash of everything that could make the case's checks find something else in the same output."""
        files = [self._digest(file) for file in self.files(case)]
        models = [model.identity for model in self.models(case)]
        return digest(CHECKS_VERSION, case.checks, files, models)

    def checks_to_run(self, case: Case) -> list[CheckSpec]:
        return case.checks

    def score(self, case: Case, output: OutputRow) -> Driver[Findings]:
        subject = Subject(case, output, self.resources, replies=[])
        results = yield from together([run_check(spec, subject) for spec in self.checks_to_run(case)])
        if output.leaked:
            # The value has been taken out by now, so no check of the case's own could see it.
            results.append(CheckResult("secret", "fail", f"holds the value of {' and '.join(output.leaked)}"))
        return Findings(checks=tuple(results), replies=tuple(subject.replies))


class CallCounter(Checker):
    """For a plan. It runs only the checks that make calls, since a team's own must not get made-up outputs."""

    def checks_to_run(self, case: Case) -> list[CheckSpec]:
        return [spec for spec in all_checks(case.checks) if spec["type"] == "similar"]
