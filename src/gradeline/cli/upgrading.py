"""`gradeline upgrade`: brings a suite that an earlier release made to this one, keeping the team's own edits.

Results need no rewriting here. Every reader takes earlier formats, and the run at the end writes the current one.
"""

import io
import re
from collections.abc import Iterator
from typing import NamedTuple

from gradeline.cli.pinning import HEADER, own_requirement
from gradeline.cli.planning import show_plan
from gradeline.cli.programs import confirm_at_terminal, dvc
from gradeline.cli.scaffold import starter_folder
from gradeline.common.files import read_text, replacing, write_text
from gradeline.common.terminal import say
from gradeline.project import layout
from gradeline.project.freshness import Freshness
from gradeline.project.project import Project


class Addition(NamedTuple):
    """An entry that a stage of `dvc.yaml` has gained since 0.1."""

    stage: str
    key: str
    entry: str


ADDITIONS = [Addition("prepare", "params", "data")]
HEADER_OF_0_1 = "# Results count as current only under the gradeline that made them, so everyone installs this one.\n"
_PIN = re.compile(r"([\w.-]+)==\S+")


def _upgrade_pipeline(project: Project) -> Iterator[str]:
    from ruamel.yaml import YAML  # it keeps comments, anchors and order

    missing = [new for new in ADDITIONS if new.entry not in project.pipeline.stages[new.stage].get(new.key, [])]
    if not missing:
        return
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 120
    path = project.root / layout.PIPELINE
    pipeline = yaml.load(read_text(path))
    for new in missing:
        stage = pipeline["stages"][new.stage]
        if new.key not in stage:
            stage.insert(list(stage).index("cmd") + 1, new.key, yaml.load("[]"))
        stage[new.key].append(new.entry)
    text = io.StringIO()
    yaml.dump(pipeline, text)
    write_text(path, text.getvalue())
    yield f"Updated {layout.PIPELINE}."


def _is_gradeline_requirement(lines: list[str], position: int) -> bool:
    """`init` wrote it under the constraints. A git URL need not hold the name, and a path need not either."""
    line = lines[position].strip()
    if not line or line.startswith(("#", "-")):
        return False
    follows_constraints = position > 0 and lines[position - 1].strip() == "-c constraints.txt"
    return "gradeline" in line.lower() or (follows_constraints and line.startswith(("git+", "file:")))


def _upgrade_requirements(project: Project) -> Iterator[str]:
    path = project.root / "requirements.txt"
    if not path.exists():
        return
    text = read_text(path)
    if HEADER_OF_0_1 not in text:
        return  # the team's own file, or one that is upgraded already
    lines = text.replace(HEADER_OF_0_1, HEADER).splitlines()
    requirement = own_requirement()
    position = next((n for n in range(len(lines)) if _is_gradeline_requirement(lines, n)), None)
    # A line that the team has already pointed at a shared place must not become a path on this machine.
    if position is not None and not ("file:" in requirement.line and lines[position].startswith(("git+h", "git+s"))):
        lines[position] = requirement.line
        for name, content in requirement.files.items():
            with replacing(project.root / name) as file:
                file.write(content)
    write_text(path, "\n".join(lines) + "\n")
    yield "Updated requirements.txt. Check that it names this gradeline, at a place that your team and CI can reach."


def _upgrade_constraints(project: Project) -> Iterator[str]:
    """Adds the pins of packages that gradeline has come to need. The pins that are there may be the team's."""
    path = project.root / "constraints.txt"
    if not path.exists():
        return
    text = read_text(path)
    pinned = {name.lower() for name in _PIN.findall(text)}
    ours = read_text(starter_folder() / "constraints.txt")
    if new := [pin[0] for pin in _PIN.finditer(ours) if pin[1].lower() not in pinned]:
        write_text(path, "\n".join([*text.splitlines(), *new]) + "\n")
        yield "Updated constraints.txt."


def upgrade(project: Project, *, ask: bool, run: bool) -> None:
    Freshness(project).refuse_newer_results()
    changes = [*_upgrade_pipeline(project), *_upgrade_requirements(project), *_upgrade_constraints(project)]
    say("\n".join(changes) or "The suite's own files need no change.")
    if not run:
        say("Run `dvc repro` to bring the results up to date.")
        return
    if show_plan(Project(project.root)).calls and ask:
        confirm_at_terminal("Bring the results up to date now?")
    dvc(project.root, "repro", "compare")
    say(f"Upgraded. The verdict is {project.run().gate.verdict}. Commit it: git add -A && git commit")
