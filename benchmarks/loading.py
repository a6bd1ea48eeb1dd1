"""How the time to read cases grows, for each format: `python -m benchmarks.loading`."""

import csv
import gc
import json
import tempfile
import time
from pathlib import Path

import openpyxl
import yaml

from gradeline.common.errors import Faults
from gradeline.loaders.cases import load_cases
from gradeline.project.params import Data

SIZES = (1000, 10_000, 100_000)
HEADER = ["id", "input", "tags", "contains", "max_words"]


def write(folder: Path, form: str, count: int) -> None:
    rows = [
        [f"c{n}", f"Can I return order {n} after six weeks?", f"tag{n % 10}", "30 days", "40"] for n in range(count)
    ]
    checks = [{"type": "contains", "value": "30 days"}, {"type": "max_words", "value": 40}]
    cases = json.loads(json.dumps([{"id": r[0], "input": r[1], "tags": [r[2]], "checks": checks} for r in rows]))
    path = folder / f"cases.{form}"
    if form in ("csv", "tsv"):
        with path.open("w", newline="") as file:
            csv.writer(file, delimiter="," if form == "csv" else "\t").writerows([HEADER, *rows])
    elif form == "xlsx":
        book = openpyxl.Workbook()
        for row in (HEADER, *rows):
            book.active.append(row)
        book.save(path)
    elif form == "txt":
        for name, text, *_ in rows:
            (folder / f"{name}.txt").write_text(text)
    elif form == "yaml":
        path.write_text(yaml.dump(cases, Dumper=yaml.CSafeDumper))
    else:
        path.write_text(json.dumps(cases, indent=1) if form == "json" else "\n".join(map(json.dumps, cases)))


def main() -> None:
    gc.set_threshold(100_000, 50, 100)  # as in a stage
    print("seconds for", *SIZES)
    for form in ("jsonl", "json", "yaml", "csv", "tsv", "xlsx", "txt"):
        seconds = []
        for count in SIZES:
            with tempfile.TemporaryDirectory() as folder:
                write(Path(folder), form, count)
                faults, started = Faults(), time.perf_counter()
                loaded = len(load_cases(Path(folder), Data(cases="."), faults).cases)
                seconds.append(time.perf_counter() - started)
                faults.raise_any()
                assert loaded == count
        print(form, *(f"{each:.2f}" for each in seconds), flush=True)


if __name__ == "__main__":
    main()
