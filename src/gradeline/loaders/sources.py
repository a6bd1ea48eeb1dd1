"""Finds the cases in a file or folder, whatever their format."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from gradeline.common.errors import CAUSES, Faults, GradelineError
from gradeline.common.files import read_text
from gradeline.common.hashes import files_under
from gradeline.loaders import promptfoo, tables, tasks
from gradeline.loaders.columns import table_entries
from gradeline.loaders.entries import Entry
from gradeline.parsing.documents import item_lines, parse_json
from gradeline.parsing.values import as_json_text
from gradeline.parsing.yaml_files import line_of, read_documents

LIST_KEYS = ("cases", "tasks", "tests")
TEXT_SUFFIXES = (".txt", ".md")


def written_files(root: Path) -> Iterator[Path]:
    if not root.exists():
        raise GradelineError(f"{root}: does not exist. Check params.yaml, or run `dvc pull` if DVC keeps it")
    return (file for file in files_under(root) if file.stem.lower() != "readme" and file.suffix != ".dvc")


def _entries(place: str, written: Any, faults: Faults, default_test: Any = None) -> Iterator[Entry]:
    if not isinstance(written, dict):
        faults.add(place, f"a case must be a mapping, not {as_json_text(written)[:60]}")
        return
    try:
        if tasks.is_task(written):
            yield Entry(place, tasks.from_task(written))
        elif default_test or promptfoo.is_test(written):
            yield from (Entry(place, case) for case in promptfoo.from_test(written, default_test or {}))
        else:
            yield Entry(place, written)
    except CAUSES as cause:
        name = written.get("id") or written.get("description")
        faults.add(place, f"case '{as_json_text(name)}': {cause}" if name else cause)


def _list_key(document: Any) -> str | None:
    return next((key for key in LIST_KEYS if isinstance(document, dict) and key in document), None)


def _document_entries(path: Path, document: Any, lines: list[int] | None, faults: Faults) -> Iterator[Entry]:
    key = _list_key(document)
    listed = document[key] if key else document if isinstance(document, list) else [document]
    default_test = document.get("defaultTest") if key else None
    if not isinstance(listed, list) or not isinstance(default_test or {}, dict):
        raise GradelineError(f"{path}:{line_of(document)}: '{key}' must be a list, and 'defaultTest' a mapping")
    if key and "scenarios" in document:
        raise GradelineError(f"{path}:{line_of(document)}: promptfoo's 'scenarios' cannot be honoured")
    line = line_of(document)
    for index, written in enumerate(listed):
        line = lines[index] if lines else line_of(written, line)
        yield from _entries(f"{path}:{line}", written, faults, default_test)


def _file_entries(path: Path, root: Path, prompt_vars: Collection[str], faults: Faults) -> Iterator[Entry]:
    suffix = path.suffix.lower()
    if suffix in (".jsonl", ".ndjson"):
        for number, line in enumerate(read_text(path).split("\n"), 1):
            try:
                if line.strip():
                    yield from _entries(f"{path}:{number}", parse_json(line, path, number), faults)
            except GradelineError as cause:
                faults.add("", cause)
    elif suffix == ".json":
        text = read_text(path)
        document = parse_json(text, path)
        yield from _document_entries(path, document, item_lines(text, _list_key(document)), faults)
    elif suffix in (".yaml", ".yml"):
        for document in read_documents(path):
            yield from _document_entries(path, document, None, faults)
    elif suffix in tables.SUFFIXES:
        yield from table_entries(path, prompt_vars, faults)
    elif suffix in TEXT_SUFFIXES:
        name = path.relative_to(root if root.is_dir() else root.parent).with_suffix("").as_posix()
        yield Entry(f"{path}:1", {"id": name, "output": read_text(path)})
    else:
        raise GradelineError(f"{path}: not a format for cases; use jsonl, json, yaml, csv, tsv, xlsx, txt or md")


def find_entries(root: Path, prompt_vars: Collection[str], faults: Faults) -> Iterator[Entry]:
    for path in written_files(root):
        with faults.at():
            yield from _file_entries(path, root, prompt_vars, faults)
