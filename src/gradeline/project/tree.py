"""The files of the repository around a suite."""

import os
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

from gradeline.common.errors import GradelineError
from gradeline.common.git import git
from gradeline.common.hashes import files_under
from gradeline.project import layout
from gradeline.project.params import Params, read_params
from gradeline.project.project import Project

CLUTTER = {"__pycache__", ".DS_Store", "Thumbs.db", "desktop.ini", ".git"}
_CLUTTER_ENDINGS = (".pyc", ".swp", ".draft", "~")
RESULTS = (
    *(layout.LOCK, layout.RUN, layout.DETAIL, layout.SUMMARY, layout.TAGS_PLOT.parent, *layout.HEADLINES.values()),
    *(layout.BASELINE.parent, layout.INCOMING_BASELINE, layout.REPORTS),
    *map(Path, (".dvc", "dvc_plots")),
)
_INPUTS = (layout.PIPELINE, layout.PARAMS, layout.PRICES, layout.RUBRICS, Path("data/prompts"), Path(".dvcignore"))
_STAGE_COMMAND = b"run.py prepare"


def is_clutter(name: str) -> bool:
    """Whether editors, systems or Python left a file of this name."""
    return name in CLUTTER or name.endswith(_CLUTTER_ENDINGS) or name.startswith("~$")


def is_under(path: str, folders: Iterable[str]) -> bool:
    return any(path == folder or path.startswith(f"{folder}/") for folder in folders)


def _input_paths(params: Params) -> Iterator[Path]:
    yield from _INPUTS
    named = (params.data.cases, params.data.labels, params.generate.prompt, params.judge.prompt, params.judge.rubric)
    for name in filter(None, named):
        yield from (Path(name), Path(f"{name}.dvc"))


class Tree:
    """Paths are POSIX, and start from the repository's root. Git is asked once."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.root = project.repository

    def name_of(self, path: Path | str) -> str:
        """For a path that starts from the suite's folder."""
        return Path(os.path.relpath(self.project.folder / path, self.root)).as_posix()

    @cached_property
    def not_ignored(self) -> list[str]:
        """Every file that git does not ignore, committed or not."""
        listed = git(self.root, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
        names: set[str] = set()
        for name in ["."] if listed is None else filter(None, listed.split("\0")):
            path = self.root / name
            if path.is_dir():  # a submodule, a link to a folder, or no repository at all
                names.update(file.relative_to(self.root).as_posix() for file in files_under(path))
            elif path.exists():
                names.add(name)
        return sorted(name for name in names if not any(map(is_clutter, name.split("/"))))

    @cached_property
    def in_every_clone(self) -> set[str]:
        """The files that git does not ignore, and their folders."""
        names = set(self.not_ignored)
        for name in self.not_ignored:
            while (name := name.rpartition("/")[0]) and name not in names:
                names.add(name)
        return names

    def ignored(self, names: Iterable[str]) -> set[str]:
        """Which of these git ignores, whether or not they exist."""
        found = git(self.root, "check-ignore", "-z", "--stdin", given="\0".join(names)) or ""
        return set(found.split("\0"))

    @cached_property
    def suites(self) -> list[Path]:
        """The folder of every suite in the repository."""
        pipelines = (self.root / name for name in self.not_ignored if Path(name).name == layout.PIPELINE.name)
        others = (path.parent for path in pipelines if _STAGE_COMMAND in path.read_bytes())
        return list(dict.fromkeys([self.project.folder, *others]))

    @cached_property
    def results(self) -> list[str]:
        """What suites write. It changes with every run, so it can be no input."""
        return [self.name_of(suite / path) for suite in self.suites for path in RESULTS]

    @cached_property
    def application_files(self) -> list[str]:
        """Every file that git does not ignore, less every suite's own inputs and results."""
        left_out = list(self.results)
        for suite in self.suites:
            left_out += [self.name_of(suite / path) for path in _input_paths(self._params_of(suite))]
        return [
            name
            for name in self.not_ignored
            if not (is_under(name, left_out) or name.startswith(".github/workflows/gradeline"))
            and Path(name).name not in (".gitkeep", ".gitignore")
        ]

    def _params_of(self, suite: Path) -> Params:
        try:
            return self.project.params if suite == self.project.folder else read_params(suite)
        except GradelineError:
            return Params()  # a fault in another suite must not stop this one
