"""Runs a case's checks on an output."""

from functools import cache

from gradeline.calls.drivers import Driver, without_calls
from gradeline.calls.own_code.context import OwnCode
from gradeline.common.errors import CAUSES
from gradeline.common.hashes import digest_path
from gradeline.core.case import Case
from gradeline.core.grade import CheckResult
from gradeline.core.sample import OutputRow
from gradeline.scoring.checks.base import CHECKS, Check, Subject, build, run_check
from gradeline.scoring.checks.resources import Resources
from gradeline.scoring.scorer import Findings


def _checks_with_files(case: Case) -> list[tuple[str, Check]]:
    """Most kinds of check name no file, and need not be built to find that out."""
    return [(spec["type"], build(spec)) for spec in case.checks if CHECKS[spec["type"]].files is not Check.files]


class Checker:
    def __init__(self, own_code: OwnCode) -> None:
        self.resources = Resources(own_code)
        self._digest = cache(lambda file: digest_path(own_code.project.root / file))

    def validate(self, case: Case) -> None:
        """Raises ValueError if a check names a file that cannot be used."""
        for type_name, unit in _checks_with_files(case):
            try:
                unit.validate(self.resources)
            except CAUSES as cause:
                raise ValueError(f"check '{type_name}': {cause}") from None

    def files(self, case: Case) -> list[str]:
        return [file for _, unit in _checks_with_files(case) for file in unit.files()]

    def file_digests(self, case: Case) -> list[str | None]:
        return [self._digest(file) for file in self.files(case)]

    def score(self, case: Case, output: OutputRow) -> Driver[Findings]:
        subject = Subject(case, output, self.resources)
        results = [run_check(spec, subject) for spec in case.checks]
        if output.leaked:
            # The value has been taken out by now, so no check of the case's own could see it.
            results.append(CheckResult("secret", "fail", f"holds the value of {' and '.join(output.leaked)}"))
        return without_calls(Findings(checks=tuple(results)))
