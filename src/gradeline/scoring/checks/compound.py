"""Checks made of checks. An error in a part counts only where the other parts leave the result open."""

import json
from collections.abc import Iterator

from gradeline.core.case import CheckSpec
from gradeline.core.grade import CheckResult, Status
from gradeline.scoring.checks.base import Check, Finding, Subject, UndecidedError, build, check, normalise, run_check
from gradeline.scoring.checks.resources import Resources


def _reasons(results: list[CheckResult], status: Status) -> str:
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

    def run_parts(self, subject: Subject, decisive: Status) -> list[CheckResult]:
        """Runs every part. Raises UndecidedError if one erred and none has the status that would decide."""
        results = [run_check(part, subject) for part in self.value]
        statuses = {result.status for result in results}
        if "error" in statuses and (decisive not in statuses or self.negated):
            raise UndecidedError(_reasons(results, "error"))
        return results


@check("all")
class All(Compound):
    def test(self, subject: Subject) -> Finding:
        results = self.run_parts(subject, decisive="fail")
        if all(result.status == "pass" for result in results):
            return Finding(True, "passes all of its checks")
        return Finding(False, _reasons(results, "fail"))


@check("any")
class AnyOf(Compound):
    def test(self, subject: Subject) -> Finding:
        results = self.run_parts(subject, decisive="pass")
        if any(result.status == "pass" for result in results):
            return Finding(True, "passes one of its checks")
        return Finding(False, _reasons(results, "fail"))
