"""Finds the rows of cases in a file or folder, whatever their format."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gradeline.common.errors import CAUSES, Faults, GradelineError
from gradeline.common.files import read_text
from gradeline.common.hashes import files_under
from gradeline.loaders import promptfoo, tables, tasks
from gradeline.loaders.columns import table_entries
from gradeline.loaders.entries import Entry
from gradeline.loaders.fields import FieldMap
from gradeline.parsing.documents import item_lines, parse_json
from gradeline.parsing.values import as_json_text
from gradeline.parsing.yaml_files import line_of, read_documents

LIST_KEYS = ("cases", "tasks", "tests")
TEXT_SUFFIXES = (".txt", ".md")


def written_files(root: Path) -> Iterator[Path]:
    """The files that people wrote under a path, less READMEs and DVC's pointers."""
    if not root.exists():
        raise GradelineError(f"{root}: does not exist. Check params.yaml, or run `dvc pull` if DVC keeps it")
    return (file for file in files_under(root) if file.stem.lower() != "readme" and file.suffix != ".dvc")


def _list_key(document: Any) -> str | None:
    return next((key for key in LIST_KEYS if isinstance(document, dict) and key in document), None)


@dataclass
class Sources:
    root: Path
    field_map: FieldMap | None
    prompt_vars: Collection[str]
    faults: Faults

    def entries(self) -> Iterator[Entry]:
        for path in written_files(self.root):
            with self.faults.at():
                yield from self._in_file(path)

    def _in_file(self, path: Path) -> Iterator[Entry]:
        suffix = path.suffix.lower()
        if suffix in (".jsonl", ".ndjson"):
            yield from self._in_json_lines(path)
        elif suffix == ".json":
            text = read_text(path)
            document = parse_json(text, path)
            yield from self._in_document(path, document, item_lines(text, _list_key(document)))
        elif suffix in (".yaml", ".yml"):
            for document in read_documents(path):
                yield from self._in_document(path, document, lines=None)
        elif suffix in tables.SUFFIXES:
            yield from table_entries(path, self.field_map, self.prompt_vars, self.faults)
        elif suffix in TEXT_SUFFIXES:
            folder = self.root if self.root.is_dir() else self.root.parent
            name = path.relative_to(folder).with_suffix("").as_posix()
            yield Entry(f"{path}:1", {"id": name, "output": read_text(path)})
        else:
            raise GradelineError(f"{path}: not a format for cases; use jsonl, json, yaml, csv, tsv, xlsx, txt or md")

    def _in_json_lines(self, path: Path) -> Iterator[Entry]:
        for number, line in enumerate(read_text(path).split("\n"), 1):
            try:
                if line.strip():
                    yield from self._in_row(f"{path}:{number}", parse_json(line, path, number))
            except GradelineError as cause:
                self.faults.add("", cause)

    def _in_document(self, path: Path, document: Any, lines: list[int] | None) -> Iterator[Entry]:
        line, default_test = line_of(document), None
        rows = document if isinstance(document, list) else [document]
        if key := _list_key(document):
            rows, default_test = document[key], document.get("defaultTest")
            if not isinstance(rows, list) or not isinstance(default_test or {}, dict):
                raise GradelineError(f"{path}:{line}: '{key}' must be a list, and 'defaultTest' a mapping")
            if "scenarios" in document:
                raise GradelineError(f"{path}:{line}: promptfoo's 'scenarios' cannot be honoured")
        for index, row in enumerate(rows):
            line = lines[index] if lines else line_of(row, line)
            yield from self._in_row(f"{path}:{line}", row, default_test)

    def _in_row(self, place: str, row: Any, default_test: Any = None) -> Iterator[Entry]:
        if not isinstance(row, dict):
            self.faults.add(place, f"a case must be a mapping, not {as_json_text(row)[:60]}")
            return
        try:
            if self.field_map and self.field_map.applies_to(row):
                yield self.field_map.entry(place, row)
            elif tasks.is_task(row):
                yield Entry(place, tasks.from_task(row))
            elif default_test or promptfoo.is_test(row):
                yield from (Entry(place, case) for case in promptfoo.from_test(row, default_test or {}))
            else:
                yield Entry(place, row)
        except CAUSES as cause:
            name = row.get("id") or row.get("description")
            self.faults.add(place, f"case '{as_json_text(name)}': {cause}" if name else cause)
