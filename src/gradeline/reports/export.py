"""A run as a table."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from gradeline.common.errors import GradelineError
from gradeline.common.files import replacing, write_csv
from gradeline.common.wording import cut, printable
from gradeline.core.case import Case
from gradeline.core.grade import Grade
from gradeline.core.message import json_text
from gradeline.core.output import Output
from gradeline.project.runs import Run

FIRST_COLUMNS = ("id", "sample", "status", "score", "tags", "input", "output", "reasons", "ms", "cost_usd")
CRITERION_COLUMNS = ("level", "evidence", "quote_found")
OUTPUT_COLUMNS = ("messages", "actions", "context", "metadata", "thinking", "turns", "tokens_in", "tokens_out")
CELL_LIMIT = 32_700  # Excel's is 32,767
Cell = str | float | None


def _output_cells(output: Output) -> list[Cell]:
    structured = (output.messages, output.actions or None, output.context, output.metadata or None)
    as_json: list[Cell] = [None if part is None else json_text(part) for part in structured]
    return [*as_json, output.thinking or None, output.turns, output.tokens_in, output.tokens_out]


class GradeTable:
    """A row for each sample of each case."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.criteria: dict[str, None] = {}
        self.scored_checks: dict[str, None] = {}
        self.length = 0
        for grades in run.grades.values():
            for grade in grades:
                self.length += 1
                self.criteria.update(dict.fromkeys(grade.criteria))
                self.scored_checks.update((check.name, None) for check in grade.checks if check.score is not None)

    @property
    def header(self) -> list[str]:
        of_criteria = [f"{name}_{column}" for name in self.criteria for column in CRITERION_COLUMNS]
        return [*FIRST_COLUMNS, *of_criteria, *(f"{name}_score" for name in self.scored_checks), *OUTPUT_COLUMNS]

    def rows(self) -> Iterator[list[Cell]]:
        for case in self.run.cases.values():
            for output, grade in self.run.samples(case.id):
                yield self._row(case, output, grade)

    def _row(self, case: Case, output: Output, grade: Grade) -> list[Cell]:
        row: list[Cell] = [case.id, grade.sample, grade.status, grade.score, ", ".join(case.tags), case.input_text]
        row += [output.text, "; ".join(grade.reasons()), output.ms, output.cost_usd]
        for name in self.criteria:
            score = grade.criteria.get(name)
            row += [score.level, score.evidence, score.quote_found] if score else [None, None, None]
        check_scores = {check.name: check.score for check in reversed(grade.checks)}
        row += [check_scores.get(name) for name in self.scored_checks]
        return row + _output_cells(output)


def _write_workbook(path: Path, header: list[str], rows: Iterable[list[Cell]]) -> None:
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

    sheet.append([cell(name) for name in header])
    for row in rows:
        sheet.append([cell(value) for value in row])
    with replacing(path) as file:
        book.save(file)


def export(run: Run, path: Path) -> int:
    """Writes the run as CSV or xlsx, and returns the number of rows."""
    suffix = path.suffix.lower()
    if suffix not in (".csv", ".xlsx"):
        raise GradelineError(f"{path}: name a .csv or an .xlsx file")
    table = GradeTable(run)
    if suffix == ".csv":
        write_csv(path, table.header, table.rows(), "utf-8-sig")  # the mark tells Excel the encoding
    else:
        _write_workbook(path, table.header, table.rows())
    return table.length
