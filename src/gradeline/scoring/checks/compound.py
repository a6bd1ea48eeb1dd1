"""Checks made of checks. An error in a part counts only where the other parts leave the result open."""

import json
from collections.abc import Iterator

from gradeline.calls.drivers import Driver, together
from gradeline.core.case import CheckSpec
from gradeline.core.grade import CheckResult, Status
from gradeline.scoring.checks.base import (
    CHECKS,
    Check,
    Finding,
    Subject,
    UndecidedError,
    build,
    check,
    normalise,
    run_check,
)
from gradeline.scoring.checks.resources import Resources


def reasons_of(results: list[CheckResult], status: Status) -> str:
    return "; ".join(f"{result.name}: {result.reason}" for result in results if result.status == status)


class Compound(Check):
    value: list[CheckSpec]

    @classmethod
    def read(cls, options: CheckSpec) -> CheckSpec:
        options = {"value" if key == "checks" else key: value for key, value in options.items()}
        parts = options.get("value")
        if isinstance(parts, str):
            parts = json.loads(parts)
        if not (isinstance(parts, list) and parts):
            raise ValueError("needs a list of checks as its value")
        if "in" in options:
            default = {"in": options.pop("in")}
            parts = [default | part if isinstance(part, dict) else part for part in parts]
        return options | {"value": [normalise(part) for part in parts]}

    def files(self) -> Iterator[str]:
        for part in self.value:
            yield from build(part).files()

    def validate(self, resources: Resources) -> None:
        for part in self.value:
            build(part).validate(resources)

    def run_parts(self, subject: Subject, decisive: Status | None) -> Driver[list[CheckResult]]:
        """Runs every part. Raises UndecidedError if one erred and none has the status that would decide."""
        subject = subject._replace(is_negated=subject.is_negated or self.negated)
        results = yield from together([run_check(part, subject) for part in self.value])
        statuses = {result.status for result in results}
        if "error" in statuses and (decisive not in statuses or self.negated):
            raise UndecidedError(reasons_of(results, "error"))
        return results


def all_checks(specs: list[CheckSpec]) -> Iterator[CheckSpec]:
    """Some checks, and the checks that they are made of."""
    for spec in specs:
        yield spec
        if issubclass(CHECKS[spec["type"]], Compound):
            yield from all_checks(spec["value"])


@check("all")
class All(Compound):
    def find(self, subject: Subject) -> Driver[Finding]:
        results = yield from self.run_parts(subject, decisive="fail")
        if all(result.status == "pass" for result in results):
            return Finding(True, "passes all of its checks")
        return Finding(False, reasons_of(results, "fail"))


@check("any")
class AnyOf(Compound):
    def find(self, subject: Subject) -> Driver[Finding]:
        results = yield from self.run_parts(subject, decisive="pass")
        if any(result.status == "pass" for result in results):
            return Finding(True, "passes one of its checks")
        return Finding(False, reasons_of(results, "fail"))
