"""People's choices between two runs' outputs."""

from collections.abc import Collection
from pathlib import Path

from gradeline.common.errors import Faults, GradelineError, unknown
from gradeline.loaders import tables

COLUMNS = ("id", "winner")
WINNERS = ("a", "b", "tie")


def load_preferences(path: Path, case_ids: Collection[str]) -> list[tuple[str, str]]:
    """Gives each label's case and winner. A case may have several labels."""
    if path.suffix.lower() not in tables.SUFFIXES:
        raise GradelineError(f"{path}: not a format for labels; use csv, tsv or xlsx")
    faults, labels = Faults(), []
    for table in tables.read_tables(path, COLUMNS.__contains__, "Name the columns id and winner", faults):
        names = list(map(tables.column_name, table.header))
        if any(names.count(name) != 1 for name in COLUMNS):
            faults.add(f"{table.source}:{table.header_line}", "needs the columns id and winner, once each")
            continue
        for line, row in table.rows:
            case_id, winner = row[names.index("id")].strip(), row[names.index("winner")].strip().lower()
            with faults.at(f"{table.source}:{line}"):
                if case_id not in case_ids:
                    raise ValueError(f"the runs do not share a case '{case_id}'")
                if winner and winner not in WINNERS:
                    raise ValueError(unknown("winner", winner, WINNERS))
                if winner:  # or else it is not labelled yet
                    labels.append((case_id, winner))
    faults.raise_any()
    if not labels:
        raise GradelineError(f"{path}: names no winner for any case")
    return labels
