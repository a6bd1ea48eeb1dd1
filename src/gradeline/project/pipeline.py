"""What `dvc.yaml` says that each stage reads and writes."""

import re
from pathlib import Path
from typing import Any

from gradeline.common.errors import GradelineError
from gradeline.parsing.documents import read_document
from gradeline.parsing.values import plain
from gradeline.project import layout
from gradeline.project.params import read_raw_params


class Pipeline:
    def __init__(self, root: Path) -> None:
        self.raw_params = read_raw_params(root)
        self.stages: dict[str, Any] = read_document(root / layout.PIPELINE).get("stages") or {}
        if "grade" not in self.stages:
            raise GradelineError(f"{layout.PIPELINE} is not gradeline's. Make a suite in a folder of its own.")

    def param(self, name: str) -> Any:
        value: Any = self.raw_params
        for key in name.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        return plain(value)

    def params(self, stage: str) -> dict[str, Any]:
        """The values of the params that a stage reads."""
        names = [name for name in self.stages[stage].get("params", []) if isinstance(name, str)]
        if stage == "prepare":
            names.append("data")  # even if dvc.yaml does not say so, or `verify` would miss an edit to data.checks
            if self.raw_params.get("providers"):
                names.append("providers")  # dvc.yaml cannot list what may be absent; fingerprints pass it on
        return {name: self.param(name) for name in names}

    def _path(self, text: str) -> Path:
        return Path(re.sub(r"\$\{(.+?)\}", lambda found: str(self.param(found[1])), text))

    def deps(self, stage: str) -> list[Path]:
        return [self._path(dep) for dep in self.stages[stage].get("deps", [])]

    def outs(self, stage: str) -> dict[Path, dict[str, Any]]:
        """Each out with its flags."""
        entries = [entry for kind in ("outs", "metrics") for entry in self.stages[stage].get(kind, [])]
        flagged = [entry if isinstance(entry, dict) else {entry: {}} for entry in entries]
        return {self._path(name): flags for entry in flagged for name, flags in entry.items()}

    @property
    def private(self) -> bool:
        """Whether rows go to DVC's cache, in which case no case text may reach git."""
        return bool(self.outs("grade")[layout.GRADES].get("cache", True))
