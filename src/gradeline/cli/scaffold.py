"""`gradeline init`."""

import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path

from gradeline.cli import starter
from gradeline.cli.pinning import pinned_files
from gradeline.cli.programs import dvc
from gradeline.common.errors import GradelineError
from gradeline.common.files import read_text
from gradeline.common.git import git, repository_root
from gradeline.common.terminal import say
from gradeline.project import layout

FOLDERS = ("data/cases", "data/labels", "rubrics", "metrics/baseline")
ROWS_IN_GIT, ROWS_IN_DVC = b"&rows {cache: false", b"&rows {cache: true"
DVC_CONFIG = "[core]\n    analytics = false\n    check_update = false\n"
LISTS_OF_RULES = (".gitattributes", ".gitignore", ".dvcignore")
_NOT_TO_ADD = ("* -text", "dist/", ".*_cache/", ".hypothesis/")  # these would reach an application's own files


def _suite_files(example: str, private: bool) -> dict[str, bytes]:
    root = starter.starter_folder()
    files = starter.read_files(root, starter.SHARED) | starter.read_files(root / "examples", ["README.md"])
    if example == "support":
        files |= starter.read_files(root, starter.SUPPORT + starter.SUPPORT_CODE)
    else:
        files |= starter.read_files(root / "examples" / example, ["."])
    files |= {f"{folder}/.gitkeep": b"" for folder in FOLDERS}
    if private:
        files["dvc.yaml"] = files["dvc.yaml"].replace(ROWS_IN_GIT, ROWS_IN_DVC)
        # DVC ignores an out only once its stage has finished, and a failed run leaves rows too.
        files[f"{layout.RUN.as_posix()}/.gitignore"] = b"/*.jsonl\n/*.csv\n/.*.draft\n"
        files[f"{layout.BASELINE.parent.as_posix()}/.gitignore"] = b"/rows\n"
    return files | pinned_files()


def _workflows(root: Path, suite: Path) -> dict[Path, bytes]:
    workflows = {}
    for template in (starter.WORKFLOW, starter.DRIFT_WORKFLOW):
        text = starter.with_this_python(starter.workflow_text(template, root, suite))
        workflows[root / starter.workflow_path(template, suite)] = text.encode()
    return workflows


def _write_new(files: dict[Path, bytes]) -> list[Path]:
    """Returns the files that were already there with other content."""
    kept = []
    for path, content in files.items():
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("xb") as file:
                file.write(content)
        except FileExistsError:
            if not path.is_file() or path.read_bytes() != content:
                kept.append(path)
    return kept


def add_missing_rules(folder: Path) -> Iterator[str]:
    """Adds gradeline's lines to the end of git's and DVC's lists of rules. Gives the names of those that it changed."""
    for name in LISTS_OF_RULES:
        path = folder / name
        present = read_text(path) if path.exists() else ""
        ours = read_text(starter.starter_folder() / name).splitlines()
        known = {*present.splitlines(), *_NOT_TO_ADD, ""}
        if missing := [line for line in ours if line not in known and not line.startswith("#")]:
            with path.open("a", encoding="utf-8") as file:
                file.write("\n".join(["", "# For gradeline", *missing, ""]))
            yield name


def _say_next_steps(given: Path, example: str, private: bool) -> None:
    steps = [f"cd {shlex.quote(str(given))}"]
    if example == "blank":
        steps.append("# put cases in data/cases and name your models in params.yaml")
    steps += ["dvc repro", "gradeline accept", "git add -A && git commit -m 'Add the eval suite'"]
    if private:
        steps.insert(1, "dvc remote add -d storage URL")
        steps.append("dvc push")
    say(f"Made the {example} suite in {given}. Next:\n")
    say("\n".join(f"  {step}" for step in steps))


def scaffold(given: Path, example: str, *, private: bool) -> None:
    if not shutil.which("git"):
        raise GradelineError("gradeline needs git. Install it, then run the same command.")
    folder = given.resolve()
    root = repository_root(folder) or folder
    files = {folder / name: content for name, content in _suite_files(example, private).items()}
    if private and (folder / layout.PIPELINE).exists() and ROWS_IN_DVC not in (folder / layout.PIPELINE).read_bytes():
        raise GradelineError(f"{given / layout.PIPELINE} is already there and keeps rows in git. Use a new folder.")
    kept = _write_new(files | _workflows(root, folder.relative_to(root)))
    extended = list(add_missing_rules(folder))
    if not (root / ".git").exists():
        git(root, "init", "--quiet", "--initial-branch=main")
    if not any((parent / ".dvc").is_dir() for parent in (folder, *folder.parents) if parent.is_relative_to(root)):
        dvc(folder, "init", "--quiet", *([] if folder == root else ["--subdir"]))
        (folder / ".dvc/config").write_text(DVC_CONFIG)
    if private:
        dvc(folder, "add", "--quiet", "data/cases", "data/labels")
    for path in kept:
        name = path.relative_to(root)
        say(
            f"Added gradeline's lines to {name}." if path.name in extended else f"Kept {name}, which was already there."
        )
    _say_next_steps(given, example, private)
