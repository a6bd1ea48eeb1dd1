"""The rubrics by which a run was graded, which for an old run are not those on disk."""

import tempfile
from contextlib import suppress
from pathlib import Path

from gradeline.common.errors import GradelineError
from gradeline.core.case import Case
from gradeline.core.rubric import Criterion, Rubric
from gradeline.loaders.rubrics import Rubrics, read_rubric
from gradeline.parsing.documents import read_document
from gradeline.project import layout
from gradeline.project.project import Project
from gradeline.project.runs import Baseline, Run
from gradeline.project.tree import Tree


class RunRubrics(Rubrics):
    """A run's grades can be read without their rubric, so one that is lost is no error."""

    def __init__(self, project: Project, run: Run) -> None:
        self._run, self._tree = run, Tree(project)
        self._snapshot = run.acceptance.snapshot if isinstance(run, Baseline) else None
        self._scratch = tempfile.TemporaryDirectory(prefix="gradeline-")
        super().__init__(project.root, self._default())

    def criteria_of(self, case: Case) -> dict[str, Criterion]:
        with suppress(GradelineError):
            if rubric := self.of(case):
                return {criterion.name: criterion for criterion in rubric.criteria}
        return {}

    def read(self, file: str) -> Rubric:
        if not isinstance(self._run, Baseline):
            return read_rubric(self._copy(Path(file), file))
        recorded = self._snapshot.files.get(self._tree.name_of(file)) if self._snapshot else None
        if recorded is None:
            raise GradelineError(f"The baseline did not record {file}.")
        return read_rubric(self._copy(layout.BASELINE_FILES / recorded.digest, file))

    def _default(self) -> str:
        if isinstance(self._run, Baseline):
            return self._snapshot.rubric if self._snapshot else "none"
        params = read_document(self._copy(layout.PARAMS, layout.PARAMS.name))
        return str(params["judge"].get("rubric") or "none")

    def _copy(self, stored: Path, name: str) -> Path:
        """Readers take a path, and go by its ending."""
        copy = Path(self._scratch.name, Path(name).name)
        with self._run.files.open(stored) as file:
            copy.write_bytes(file.read())
        return copy
