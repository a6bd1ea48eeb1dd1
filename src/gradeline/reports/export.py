"""A run as a table."""

from pathlib import Path
from typing import Any

from gradeline.common.errors import GradelineError
from gradeline.common.files import replacing, write_csv
from gradeline.common.wording import cut, printable
from gradeline.project.runs import Run

COLUMNS = ("id", "sample", "status", "score", "tags", "input", "output", "reasons", "ms", "cost_usd")
CELL_LIMIT = 32_700  # Excel's is 32,767


def grade_table(run: Run) -> tuple[list[str], list[list[Any]]]:
    """A header, and a row for each case (for each sample, with repeats)."""
    criteria = list({name: None for grades in run.grades.values() for grade in grades for name in grade.criteria})
    fields = ("level", "evidence", "quote_found")
    rows = []
    for name, case in run.cases.items():
        for output, grade in zip(run.outputs[name], run.grades[name], strict=True):
            row = [name, grade.sample, grade.status, grade.score, ", ".join(case.tags), case.input_text, output.text]
            row += ["; ".join(grade.reasons()), output.ms, output.cost_usd]
            rows.append(row + [getattr(grade.criteria.get(c), field, None) for c in criteria for field in fields])
    return [*COLUMNS, *(f"{name}_{field}" for name in criteria for field in fields)], rows


def _write_workbook(path: Path, header: list[str], rows: list[list[Any]]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    book = Workbook(write_only=True)
    sheet = book.create_sheet("grades")
    sheet.freeze_panes = "B2"

    def cell(value: object) -> object:
        if not isinstance(value, str):
            return value
        text = WriteOnlyCell(sheet, cut(printable(value.replace("\r\n", "\n")), CELL_LIMIT))
        text.data_type = "s"  # never a formula
        return text

    for row in (header, *rows):
        sheet.append([cell(value) for value in row])
    with replacing(path) as file:
        book.save(file)


def export(run: Run, path: Path) -> int:
    """Returns the number of rows."""
    if path.suffix.lower() not in (".csv", ".xlsx"):
        raise GradelineError(f"{path}: name a .csv or an .xlsx file")
    header, rows = grade_table(run)
    if path.suffix.lower() == ".csv":
        write_csv(path, header, rows, "utf-8-sig")  # the mark tells Excel the encoding
    else:
        _write_workbook(path, header, rows)
    return len(rows)
