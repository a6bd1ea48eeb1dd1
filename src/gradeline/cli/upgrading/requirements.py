"""Points a suite's `requirements.txt` at this gradeline, and adds what it needs to `constraints.txt`."""

import re
from collections.abc import Iterator

from gradeline.cli.pinning import HEADER, own_requirement
from gradeline.cli.starter import starter_folder
from gradeline.common.files import read_text, replacing, write_text
from gradeline.project.project import Project

HEADER_OF_0_1 = "# Results count as current only under the gradeline that made them, so everyone installs this one.\n"
_PIN = re.compile(r"^([\w.-]+)==.*", re.MULTILINE)


def _is_gradeline_requirement(lines: list[str], position: int) -> bool:
    """`init` wrote it under the constraints. A git URL need not hold the name, and a path need not either."""
    line = lines[position].strip()
    if not line or line.startswith(("#", "-")):
        return False
    follows_constraints = position > 0 and lines[position - 1].strip() == "-c constraints.txt"
    return "gradeline" in line.lower() or (follows_constraints and line.startswith(("git+", "file:")))


def _is_there(project: Project, files: dict[str, bytes]) -> bool:
    paths = {project.root / name: content for name, content in files.items()}
    return all(path.is_file() and path.read_bytes() == content for path, content in paths.items())


def upgrade_requirements(project: Project) -> Iterator[str]:
    path = project.root / "requirements.txt"
    text = read_text(path) if path.exists() else ""
    if HEADER_OF_0_1 not in text and HEADER not in text:
        return  # the team's own file
    lines = text.replace(HEADER_OF_0_1, HEADER).splitlines()
    requirement = own_requirement()
    position = next((n for n in range(len(lines)) if _is_gradeline_requirement(lines, n)), None)
    if position is None or (lines[position] == requirement.line and _is_there(project, requirement.files)):
        return
    if lines[position].startswith("./vendor/gradeline-"):
        (project.root / lines[position].strip()).unlink(missing_ok=True)
    lines[position] = requirement.line
    for name, content in requirement.files.items():
        with replacing(project.root / name) as file:
            file.write(content)
    write_text(path, "\n".join(lines) + "\n")
    yield "Updated requirements.txt."


def upgrade_constraints(project: Project) -> Iterator[str]:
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
