"""A suite's folder."""

import os
from functools import cached_property
from pathlib import Path

from gradeline.common.errors import GradelineError
from gradeline.common.files import write_text
from gradeline.common.git import git, repository_root
from gradeline.project.params import Params, read_params
from gradeline.project.pipeline import Pipeline
from gradeline.project.results import Files
from gradeline.project.runs import Baseline, Run, read_baseline
from gradeline.project.variables import read_env_file


class Project:
    """The folder that holds `dvc.yaml`. Every path is taken from `root`, never from the current folder.

    Commands pass the relative root `.`, so that the paths in their messages are short.
    """

    def __init__(self, root: Path, params: Params | None = None) -> None:
        self.root = root
        self.files = Files(root)
        self.is_old_copy = False  # True for a scratch copy of the suite as the baseline recorded it
        if params:
            self.params = params

    @cached_property
    def params(self) -> Params:
        return read_params(self.root)

    @cached_property
    def pipeline(self) -> Pipeline:
        return Pipeline(self.root)

    @cached_property
    def folder(self) -> Path:
        """The root as an absolute path."""
        return self.root.resolve()

    @cached_property
    def repository(self) -> Path:
        """The root of the git repository, or the suite's own folder if there is none."""
        return repository_root(self.folder) or self.folder

    @cached_property
    def checkout(self) -> Path:
        """The root of the real repository. In a temporary or queued experiment, `repository` is a copy of it."""
        dvc_root = Path(os.environ.get("DVC_ROOT", self.folder)).resolve()
        return repository_root(dvc_root) or self.repository

    @cached_property
    def store_folder(self) -> Path:
        """Where what was paid for is kept."""
        if not (chosen := os.environ.get("GRADELINE_STORE", "").strip()):
            return self.local_folder
        folder = self.checkout / Path(chosen).expanduser()
        if not folder.exists():
            write_text(folder / ".gitignore", "*\n")  # it holds case text, and may be inside a repository
        return folder

    @cached_property
    def local_folder(self) -> Path:
        """One that git never shares. All of a repository's suites, experiments and worktrees have the same."""
        shared = git(self.checkout, "rev-parse", "--path-format=absolute", "--git-common-dir")
        if shared is None:
            from platformdirs import user_cache_path

            return user_cache_path("gradeline")
        return Path(shared, "gradeline")

    @property
    def env_files(self) -> list[Path]:
        """Where an application's `.env` usually is, whether or not there is one."""
        return list(dict.fromkeys([self.folder / ".env", self.repository / ".env"]))

    @property
    def env_files_with_checkouts(self) -> list[Path]:
        """An experiment's copy of the repository lacks what git ignores, so the real checkout's files count too."""
        pairs = [(path, self.checkout / path.relative_to(self.repository)) for path in self.env_files]
        return list(dict.fromkeys(path for pair in pairs for path in pair))

    def load_env_files(self) -> list[str]:
        """Sets the variables of `.env` files that the shell has not set, and returns their names."""
        added = []
        for path in self.env_files_with_checkouts:
            for name, value in read_env_file(path, expand=True).items():
                if name not in os.environ:
                    try:
                        os.environ[name] = value
                    except ValueError:
                        raise GradelineError(
                            f"{path}: holds a character that no variable can; save it as UTF-8"
                        ) from None
                    added.append(name)
        return added

    def require_suite(self) -> Pipeline:
        """Raises an error that says what to do, if this folder is no suite."""
        return self.pipeline

    def run(self) -> Run:
        """The run on disk, whether or not it is current."""
        return Run(self.files)

    def baseline(self) -> Baseline | None:
        return read_baseline(self.files)
