"""Running DVC from a command, and asking before a command spends."""

import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import click

from gradeline.common.errors import GradelineError


def _run_dvc(folder: Path, arguments: Sequence[str], *, capture: bool) -> "subprocess.CompletedProcess[str]":
    # Stages call `python`, which must be this one even where its environment is not activated.
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    environment = os.environ | {"PATH": path, "DVC_NO_ANALYTICS": "1"}
    command = [sys.executable, "-m", "dvc", *arguments]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=capture, text=True, check=False)


def dvc(folder: Path, *arguments: str) -> str:
    """Returns what it prints, and raises an error if it fails."""
    done = _run_dvc(folder, arguments, capture=True)
    if done.returncode:
        raise GradelineError(f"`dvc {' '.join(arguments)}` failed:\n{done.stdout}{done.stderr}".strip())
    return done.stdout


def dvc_in_view(folder: Path, *arguments: str) -> bool:
    """Lets it print to the terminal. Returns whether it succeeded."""
    return _run_dvc(folder, arguments, capture=False).returncode == 0


def confirm_at_terminal(question: str) -> None:
    """Ends the command unless the person agrees. A script is not asked."""
    if sys.stdin.isatty() and sys.stdout.isatty():
        click.confirm(question, default=True, abort=True)
