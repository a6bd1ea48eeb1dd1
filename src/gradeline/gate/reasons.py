"""The wording that several of the gate's reasons share."""

from gradeline.common.wording import named
from gradeline.core.gate import Reason, ReasonKind


def naming_cases(kind: ReasonKind, text: str, case_ids: list[str]) -> Reason:
    """A sentence that ends with the first few of its cases."""
    return Reason(kind, f"{text}: {named(case_ids)}.", case_ids)
