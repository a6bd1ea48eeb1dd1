"""Finds the rows of cases in a file or folder, whatever their format."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gradeline.common.errors import CAUSES, Faults, GradelineError
from gradeline.common.files import read_text
from gradeline.common.hashes import files_under
from gradeline.loaders import foreign, promptfoo, tables, tasks
from gradeline.loaders.columns import table_entries
from gradeline.loaders.context import Context
from gradeline.loaders.entries import Entry
from gradeline.parsing.documents import item_lines, parse_json
from gradeline.parsing.values import as_json_text
from gradeline.parsing.yaml_files import line_of, read_documents

LIST_KEYS = ("cases", "tasks", "tests")
TEXT_SUFFIXES = (".txt", ".md")
FORMATS = "jsonl, json, yaml, csv, tsv, xlsx, parquet, txt or md"


def written_files(root: Path) -> Iterator[Path]:
    """The files that people wrote under a path, less READMEs and DVC's pointers."""
    if not root.exists():
        raise GradelineError(f"{root}: does not exist. Check params.yaml, or run `dvc pull` if DVC keeps it")
    return (file for file in files_under(root) if file.stem.lower() != "readme" and file.suffix != ".dvc")


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _list_key(document: Any) -> str | None:
    return next((key for key in LIST_KEYS if isinstance(document, dict) and key in document), None)


@dataclass
class Source:
    """One file. `config` is set if a config of promptfoo's names it as a file of tests."""

    path: Path
    top: Path  # the file or folder of all cases
    context: Context
    faults: Faults
    config: promptfoo.Config | None = None
    named_by: tuple[Path, ...] = ()

    def entries(self) -> Iterator[Entry]:
        with self.faults.at():
            yield from self._by_format()

    def _by_format(self) -> Iterator[Entry]:
        path, suffix = self.path, self.path.suffix.lower()
        if suffix in (".jsonl", ".ndjson"):
            yield from self._in_rows(self._json_lines(), self.config)
        elif suffix == ".json":
            text = read_text(path)
            document = parse_json(text, path)
            yield from self._in_document(document, item_lines(text, _list_key(document)))
        elif suffix in (".yaml", ".yml"):
            for document in read_documents(path):
                yield from self._in_document(document, lines=None)
        elif suffix in tables.SUFFIXES:
            yield from table_entries(path, self.context, self.faults, self.config)
        elif suffix == ".parquet":
            from gradeline.loaders.parquet import read_rows

            yield from self._in_rows(enumerate(read_rows(path), 1), self.config)
        elif suffix in TEXT_SUFFIXES and not self.config:
            folder = self.top if self.top.is_dir() else self.top.parent
            name = path.relative_to(folder).with_suffix("").as_posix()
            yield Entry(f"{path}:1", {"id": name, "output": read_text(path)})
        else:
            raise GradelineError(f"{path}: not a format for cases; use {FORMATS}")

    def _json_lines(self) -> Iterator[tuple[int, Any]]:
        for number, line in enumerate(read_text(self.path).split("\n"), 1):
            try:
                if line.strip():
                    yield number, parse_json(line, self.path, number)
            except GradelineError as cause:
                self.faults.add("", cause)

    def _in_document(self, document: Any, lines: list[int] | None) -> Iterator[Entry]:
        line, config, key = line_of(document), self.config, _list_key(document)
        rows = document[key] if key else _listed(document)
        try:
            if promptfoo.is_config(document) or (key == "tests" and not self.config and not _has_own_cases(rows)):
                config = promptfoo.Config(document, self.path.parent, self.context)
                rows = _listed(rows) if key and rows else [{}]
            elif not isinstance(rows, list):
                raise ValueError(f"'{key}' must be a list")
            elif any(map(promptfoo.is_test, rows)):
                config = config or self._bare_config(document if key else {})
        except ValueError as cause:
            raise GradelineError(f"{self.path}:{line}: {cause}") from None
        numbered = []
        for index, row in enumerate(rows):
            line = lines[index] if lines else line_of(row, line)
            numbered.append((line, row))
        yield from self._in_rows(numbered, config)

    def _bare_config(self, document: dict[str, Any]) -> promptfoo.Config:
        return promptfoo.Config(document, self.path.parent, self.context)

    def _in_rows(self, rows: Iterable[tuple[int, Any]], config: promptfoo.Config | None) -> Iterator[Entry]:
        folder = self.path.parent
        for line, row in rows:
            place = f"{self.path}:{line}"
            try:
                yield from self._in_row(place, row, config, folder)
            except foreign.ForeignError:
                raise
            except CAUSES as cause:
                name = isinstance(row, dict) and (row.get("id") or row.get("description"))
                self.faults.add(place, f"case '{as_json_text(name)}': {cause}" if name else cause)

    def _in_row(self, place: str, row: Any, config: promptfoo.Config | None, folder: Path) -> Iterable[Entry]:
        context = self.context
        if config and (isinstance(row, str) or (isinstance(row, dict) and "path" in row)):
            return self._in_test_files(config.test_files(row), config)
        if not isinstance(row, dict):
            raise ValueError(f"a case must be a mapping, not {as_json_text(row)[:60]}")
        if context.field_map and context.field_map.applies_to(row):
            return [context.field_map.entry(place, row)]
        if tasks.is_task(row):
            return [Entry(place, tasks.from_task(row, context.graders))]
        if promptfoo.is_test(row) or (config and config.takes(row)):
            return (config or self._bare_config({})).entries(place, row)
        if foreign.is_foreign_row(row):
            raise foreign.how_to_load(place, row, context)
        return [Entry(place, context.references.read_into(row, folder))]

    def _in_test_files(self, paths: list[Path], config: promptfoo.Config) -> Iterator[Entry]:
        named_by = (*self.named_by, self.path.resolve())
        for path in paths:
            if path.resolve() in named_by:
                self.context.references.files.discard(path.resolve())
                raise ValueError(f"{path} names itself as a file of tests")
            yield from Source(path, self.top, self.context, self.faults, config, named_by).entries()


def _has_own_cases(rows: Any) -> bool:
    """Whether the rows under `tests` are gradeline's own cases, and not promptfoo's."""
    if not isinstance(rows, list):
        return False
    return all(isinstance(row, dict) and not row.keys() & {"assert", "description"} for row in rows)
