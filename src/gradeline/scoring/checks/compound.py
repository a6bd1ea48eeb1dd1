"""Checks made of checks. An error in a part counts only where the other parts leave the result open."""

import json
from collections.abc import Iterator
from typing import ClassVar

from gradeline.core.rows import Case, Reply, Status
from gradeline.scoring.checks.base import Check, Finding, Spec, UndecidedError, build, check, normalise, run_check


class Compound(Check):
    value: list[Spec]
    decisive: ClassVar[Status]
    if_passed: ClassVar[str]

    @classmethod
    def read(cls, options: Spec) -> Spec:
        options = {"value" if key == "checks" else key: value for key, value in options.items()}
        parts = json.loads(value) if isinstance(value := options.get("value"), str) else value
        if not (isinstance(parts, list) and parts):
            raise ValueError("needs a list of checks as its value")
        return options | {"value": [normalise(part) for part in parts]}

    def files(self) -> Iterator[str]:
        for part in self.value:
            yield from build(part).files()

    def test(self, case: Case, output: Reply) -> Finding:
        results = [run_check(part, case, output) for part in self.value]
        statuses = {result.status for result in results}
        if "error" in statuses and (self.decisive not in statuses or self.negated):
            raise UndecidedError("; ".join(f"{r.type}: {r.reason}" for r in results if r.status == "error"))
        if "pass" in statuses and (self.decisive == "pass" or "fail" not in statuses):
            return True, self.if_passed
        return False, "; ".join(f"{result.type}: {result.reason}" for result in results if result.status == "fail")


@check("all")
class All(Compound):
    decisive = "fail"
    if_passed = "passes all of its checks"


@check("any")
class AnyOf(Compound):
    decisive = "pass"
    if_passed = "passes one of its checks"
