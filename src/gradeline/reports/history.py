"""The baselines that a repository has accepted."""

import json
from contextlib import suppress
from typing import Any

from gradeline.calls.prices import total
from gradeline.common.git import git
from gradeline.project import layout

MOST = 40


def accepted_baselines() -> list[dict[str, Any]]:
    """Oldest first, ending with one that is not committed yet."""
    path = f"./{layout.BASELINE.as_posix()}"
    log = git("log", f"-{MOST}", "--reverse", "--format=%h %cs", "--", path) or ""
    versions = [(*line.split(), git("show", f"{line.split()[0]}:{path}")) for line in log.splitlines()]
    here = layout.BASELINE.read_text(encoding="utf-8").removesuffix("\n") if layout.BASELINE.exists() else None
    if here and (not versions or versions[-1][2] != here):
        versions.append(("workspace", "not committed", here))
    points = []
    for commit, day, text in versions:
        with suppress(ValueError):  # a commit that removed it, or left a conflict in it
            metrics = json.loads(text or "")["metrics"]
            cost = total([metrics["generate"]["cost_usd"], metrics["grade"]["judge_cost_usd"]])
            model = metrics["generate"]["inputs"]["model"]
            points.append({"commit": commit, "day": day, "model": model, "grade": metrics["grade"], "cost": cost})
    return points
