"""Making and running real suites, through the real commands."""

import json
import subprocess
from collections.abc import Iterable
from pathlib import Path

import yaml


def command(folder: Path, *argv: object, check: bool = True) -> subprocess.CompletedProcess[str]:
    done = subprocess.run([*map(str, argv)], cwd=folder, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    if check and done.returncode:
        raise SystemExit(f"{argv} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return done


def set_params(folder: Path, **sections: dict) -> None:
    params = yaml.safe_load((folder / "params.yaml").read_text())
    for name, values in sections.items():
        params.setdefault(name, {}).update(values)
    (folder / "params.yaml").write_text(yaml.safe_dump(params))


def blank_suite(folder: Path, **sections: dict) -> Path:
    command(Path(), "gradeline", "init", folder, "--example", "blank")
    set_params(folder, **sections)
    return folder


def write_cases(folder: Path, cases: Iterable[dict]) -> None:
    with (folder / "data/cases/cases.jsonl").open("w") as file:
        file.writelines(json.dumps(case) + "\n" for case in cases)


def detail(folder: Path, name: str) -> dict:
    return json.loads((folder / f"metrics/detail/{name}.json").read_text())


def save_as(folder: Path, tag: str) -> None:
    command(folder, "git", "add", "-A")
    command(
        folder, "git", "-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.invalid", "commit", "-m", tag
    )
    command(folder, "git", "tag", tag)
