"""Reading what earlier releases stored. Old commits keep their rows for good, so this happens on every read."""

from collections.abc import Callable
from typing import Any

from gradeline.common.errors import GradelineError
from gradeline.core.case import Case
from gradeline.core.label import Calibration
from gradeline.core.reply import Reply
from gradeline.core.row import FORMAT
from gradeline.core.sample import OutputRow
from gradeline.parsing.thinking import split_leading_block

Json = dict[str, Any]


class NewerFormatError(GradelineError):
    pass


def require_format(found: int, what: object) -> None:
    if found > FORMAT:
        raise NewerFormatError(f"{what} has format {found}; this gradeline reads up to {FORMAT}. Upgrade gradeline.")


def _case_from_1(row: Json) -> None:
    """Its stored output was a text."""
    if "output" in row:
        text, thinking = split_leading_block(row.pop("output"))
        row["trials"] = [{"output": {"text": text, "thinking": thinking, "called_no_tool": True}}]


def _output_from_1(row: Json) -> None:
    """An output was its own reply, and its cost was from the price list. With no actions, it had called no tool."""
    row["called_no_tool"] = not row.get("actions")
    if row.get("key"):
        row["replies"] = [{name: row[name] for name in Reply.__struct_encode_fields__ if name in row}]
        row["replies"][0].pop("cost_usd", None)


def _calibration_from_1(row: Json) -> None:
    """Only a text was labelled."""
    row["answer"] = {"text": row.pop("output", None)}


# For each format, what brings a row to the next one. Other kinds of row only gained fields.
STEPS: dict[int, dict[type, Callable[[Json], None]]] = {
    1: {Case: _case_from_1, OutputRow: _output_from_1, Calibration: _calibration_from_1},
}


def migrate(row: Json, kind: type) -> Json:
    """Brings a row of an earlier format to the current one."""
    while row["format"] in STEPS:
        if step := STEPS[row["format"]].get(kind):
            step(row)
        row["format"] += 1
    return row
