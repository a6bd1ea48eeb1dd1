"""All of a suite's cases, each with an id of its own."""

from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from gradeline.common.errors import Faults, GradelineError
from gradeline.common.hashes import digest
from gradeline.core.rows import Case
from gradeline.loaders.entries import read_case
from gradeline.loaders.sources import find_entries

MAX_CASES = 1_000_000


class Placed(NamedTuple):
    place: str
    case: Case

    def __str__(self) -> str:
        return f"{self.place}: case '{self.case.id}'"


def _derive_ids(cases: list[Case]) -> None:
    """From what is asked, so that an edit to a check keeps the id. Twins are told apart by the rest."""
    short = [digest(case.input or case.output, case.vars, case.name) for case in cases]
    uses = Counter(short)
    for case, name in zip(cases, short, strict=True):
        rest = (name, case.output, case.expected, case.checks, case.rubric, case.rubric_file, case.tags)
        case.id = f"case-{(name if uses[name] == 1 else digest(rest))[:12]}"


def load_cases(root: Path, faults: Faults, prompt_vars: Collection[str] = ()) -> list[Placed]:
    """The sound cases, in the order of their files. The faults of the others are added to `faults`."""
    read: list[tuple[Placed, list[str], bool]] = []
    for place, written in find_entries(root, prompt_vars, faults):
        if len(read) == MAX_CASES:
            raise GradelineError(f"{place}: more than the limit of {MAX_CASES:,} cases; split the suite")
        case, causes = read_case(written)
        read.append((Placed(place, case), causes, bool(case.id)))
    _derive_ids([placed.case for placed, _, named in read if not named])
    first_place: dict[str, str] = {}
    for placed, causes, named in read:
        if placed.case.id in first_place:
            causes.append(f"duplicate {'id' if named else 'case'}, first at {first_place[placed.case.id]}")
        first_place.setdefault(placed.case.id, placed.place)
        for cause in causes:
            faults.add(str(placed), cause)
    return [placed for placed, causes, _ in read if not causes]
