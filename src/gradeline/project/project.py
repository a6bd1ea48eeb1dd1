"""A suite's folder."""

from functools import cached_property
from pathlib import Path

from gradeline.common.git import repository_root
from gradeline.project.params import Params, read_params
from gradeline.project.pipeline import Pipeline
from gradeline.project.results import Files
from gradeline.project.runs import Baseline, Run, read_baseline


class Project:
    """The folder that holds `dvc.yaml`. Every path is taken from `root`, never from the current folder.

    Commands pass the relative root `.`, so that the paths in their messages are short.
    """

    def __init__(self, root: Path, params: Params | None = None) -> None:
        self.root = root
        self.files = Files(root)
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

    def run(self) -> Run:
        """The run on disk, whether or not it is current."""
        return Run(self.files)

    def baseline(self) -> Baseline | None:
        return read_baseline(self.files)
