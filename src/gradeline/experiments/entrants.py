"""What ranking needs of a run. It holds no text, so many large runs fit in memory."""

import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.json import Encoder

from gradeline.common.errors import GradelineError
from gradeline.common.hashes import digest_in_any_order
from gradeline.core.case import Case
from gradeline.core.grade import Status
from gradeline.core.message import json_text
from gradeline.core.stamp import Stamp
from gradeline.parsing.values import plain
from gradeline.project import layout
from gradeline.project.freshness import param_name
from gradeline.project.params import by_dotted_name, read_raw_params
from gradeline.project.runs import Baseline, Run
from gradeline.project.stamps import read_stamps

_in_order = Encoder(order="sorted").encode


class BriefOutput(Struct, gc=False):
    id: str
    request: str = ""
    ms: int | None = None
    cost_usd: float | None = None


class BriefGrade(Struct, gc=False):
    id: str
    status: Status
    grader: str = ""
    score: float | None = None


class Result(Struct, gc=False):
    """One case in one run."""

    question: int  # a hash
    tags: list[str]
    outputs: list[BriefOutput]
    grades: list[BriefGrade]


@dataclass
class Entrant:
    rev: str
    run: Run

    @cached_property
    def results(self) -> dict[str, Result]:
        run = self.run
        cases = (case for case in run.files.rows(run.locate(layout.CASES), Case) if not case.is_ungraded)
        results = {case.id: Result(hash(_in_order(case.question)), case.tags, [], []) for case in cases}
        for output in run.files.rows(run.locate(layout.OUTPUTS), BriefOutput):
            results[output.id].outputs.append(output)
        for grade in run.files.rows(run.locate(layout.GRADES), BriefGrade):
            results[grade.id].grades.append(grade)
        return results

    @cached_property
    def params(self) -> dict[str, Any] | None:
        """By dotted name. A baseline does not keep them all."""
        if isinstance(self.run, Baseline):
            return None
        with tempfile.TemporaryDirectory() as folder, self.run.files.open(layout.PARAMS) as original:
            with Path(folder, layout.PARAMS).open("wb") as copy:
                shutil.copyfileobj(original, copy)
            raw = plain(read_raw_params(Path(folder)))
        self._require_results_of(raw)
        return dict(by_dotted_name(raw))

    def _require_results_of(self, params: dict[str, Any]) -> None:
        """A queued experiment that failed has new params, and its parent's results."""
        stamps = read_stamps(self.run.files)
        for stage, section in (("prepare", "data"), ("generate", "generate"), ("grade", "judge")):
            now = digest_in_any_order(params.get(section))
            if stamps.stages.get(stage, Stamp()).read.get(param_name(section), now) != now:
                raise GradelineError(
                    f"'{self.rev}' holds results that were not made with its own params ({section} differs). "
                    "Run it again."
                )


def differing_params(entrants: Sequence[Entrant]) -> list[dict[str, Any]]:
    known = [entrant.params for entrant in entrants if entrant.params is not None]
    names = dict.fromkeys(name for params in known for name in params)
    differ = [name for name in names if any(params.get(name) != known[0].get(name) for params in known)]
    return [{name: each.params.get(name) for name in differ} if each.params else {} for each in entrants]


def names_of(entrants: Sequence[Entrant]) -> list[str]:
    """Each run's params that differ, and its revision where those do not tell it from the others."""
    differing = differing_params(entrants)
    keys = [name.rpartition(".")[2] for name in max(differing, key=len)]
    names = []
    for params in differing:
        labels = keys if len(set(keys)) == len(keys) else params
        values = (json_text(value).removeprefix("data/prompts/") for value in params.values())
        names.append(" ".join(f"{label}={value}" for label, value in zip(labels, values, strict=False)))
    return [
        name if name and names.count(name) == 1 else f"{entrant.rev} {name}".strip()
        for entrant, name in zip(entrants, names, strict=True)
    ]


def shared_cases(entrants: Sequence[Entrant]) -> list[str]:
    """Those that every run has, with the same question."""
    shared = entrants[0].results
    for entrant in entrants[1:]:
        own = entrant.results
        shared = {name: each for name, each in shared.items() if name in own and own[name].question == each.question}
    if not shared:
        raise GradelineError("These runs share no case with the same id and input, so they cannot be compared.")
    return list(shared)
