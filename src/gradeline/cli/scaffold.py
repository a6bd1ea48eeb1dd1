"""`gradeline init`."""

import re
import shlex
import shutil
from pathlib import Path

from gradeline.cli.pinning import pinned_files
from gradeline.cli.programs import dvc
from gradeline.common.errors import GradelineError
from gradeline.common.git import git, repository_root
from gradeline.common.hashes import files_under
from gradeline.common.terminal import say
from gradeline.project import layout

SHARED = ("dvc.yaml", "src/run.py", "data/prompts/judge.md", ".gitattributes", ".gitignore", ".dvcignore")
SUPPORT = ("params.yaml", "prices.yaml", "data/cases", "data/labels", "data/prompts", "rubrics")
SUPPORT_CODE = ("src/assistant.py", "src/stand_in.py")
FOLDERS = ("data/cases", "data/labels", "rubrics", "metrics/baseline")
WORKFLOW = ".github/workflows/gradeline.yml"
ROWS_IN_GIT, ROWS_IN_DVC = b"&rows {cache: false", b"&rows {cache: true"
DVC_CONFIG = "[core]\n    analytics = false\n    check_update = false\n"


def starter_folder() -> Path:
    """A wheel holds the repository's own files here. In a checkout they are where they always are."""
    package = Path(__file__).parents[1]
    return package / "starter" if (package / "starter").is_dir() else package.parents[1]


def _read(root: Path, names: tuple[str, ...]) -> dict[str, bytes]:
    return {file.relative_to(root).as_posix(): file.read_bytes() for name in names for file in files_under(root / name)}


def _suite_files(example: str, private: bool) -> dict[str, bytes]:
    root = starter_folder()
    files = _read(root, SHARED) | _read(root / "examples", ("README.md",))
    files |= _read(root, SUPPORT + SUPPORT_CODE) if example == "support" else _read(root / "examples" / example, (".",))
    files |= {f"{folder}/.gitkeep": b"" for folder in FOLDERS}
    if private:
        files["dvc.yaml"] = files["dvc.yaml"].replace(ROWS_IN_GIT, ROWS_IN_DVC)
        # DVC ignores an out only once its stage has finished, and a failed run leaves rows too.
        files[f"{layout.RUN.as_posix()}/.gitignore"] = b"/*.jsonl\n/*.csv\n/.*.draft\n"
        files[f"{layout.BASELINE.parent.as_posix()}/.gitignore"] = b"/rows\n"
    return files | pinned_files(root)


def _workflow(suite: Path) -> tuple[str, bytes]:
    """GitHub reads workflows at the repository's root alone, so each suite gets one of its own there."""
    text = (starter_folder() / WORKFLOW).read_text(encoding="utf-8")
    if suite == Path():
        return WORKFLOW, text.encode()
    if "${{" in suite.as_posix():
        raise GradelineError(f"GitHub would read the folder name '{suite}' as an expression. Choose another.")
    slug = re.sub(r"\W+", "-", suite.as_posix()).strip("-")
    quoted = "'" + suite.as_posix().replace("'", "''") + "'"
    text = text.replace("SUITE: .", f"SUITE: {quoted}").replace("name: gradeline\n", f"name: gradeline-{slug}\n", 1)
    return WORKFLOW.replace("gradeline", f"gradeline-{slug}"), text.encode()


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


def scaffold(given: Path, example: str, *, private: bool) -> None:
    if not shutil.which("git"):
        raise GradelineError("gradeline needs git. Install it, then run the same command.")
    folder = given.resolve()
    root = repository_root(folder) or folder
    files = {folder / name: content for name, content in _suite_files(example, private).items()}
    if private and (folder / layout.PIPELINE).exists() and ROWS_IN_DVC not in (folder / layout.PIPELINE).read_bytes():
        raise GradelineError(f"{given / layout.PIPELINE} is already there and keeps rows in git. Use a new folder.")
    name, workflow = _workflow(folder.relative_to(root))
    kept = _write_new(files | {root / name: workflow})
    if not (root / ".git").exists():
        git(root, "init", "--quiet", "--initial-branch=main")
    if not any((parent / ".dvc").is_dir() for parent in (folder, *folder.parents) if parent.is_relative_to(root)):
        dvc(folder, "init", "--quiet", *([] if folder == root else ["--subdir"]))
        (folder / ".dvc/config").write_text(DVC_CONFIG)
    if private:
        dvc(folder, "add", "--quiet", "data/cases", "data/labels")
    elif ignored := git(folder, "check-ignore", layout.GRADES.as_posix(), layout.BASELINE.as_posix()):
        say(f"Git ignores {ignored.split()[0]}. Results must be committed, so lift that rule in .gitignore.")
    for path in kept:
        say(f"Kept {path.relative_to(root)}, which was already there.")
    first = "# put cases in data/cases and name your models in params.yaml\n  " if example == "blank" else ""
    say(f"Made the {example} suite in {given}. Next:\n\n  cd {shlex.quote(str(given))}\n  {first}dvc repro")
    say("  gradeline accept\n  git add -A && git commit -m 'Add the eval suite'")
    if private:
        say("  dvc remote add -d storage URL && dvc push")
