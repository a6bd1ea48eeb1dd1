"""An eval repository, driven as a user drives it."""

import json
import subprocess
from pathlib import Path

from benchmarks import suites
from gradeline.calls.caller import Caller
from gradeline.inputs import read_inputs
from gradeline.project.project import Project

HOME = Path(__file__).parents[1]
POLICY_LINE = "- Returns are accepted within 30 days of delivery.\n"
STAGES = ("prepare", "generate", "grade", "agree", "probe", "compare")


class Repo:
    def __init__(self, path):
        self.path = path

    def run(self, *argv, ok=True):
        """What the command printed. `ok` says whether it must succeed or fail; None takes either."""
        done = suites.command(self.path, *argv, check=False)
        printed = done.stdout + done.stderr
        assert ok is None or (done.returncode == 0) == ok, printed
        assert "Traceback" not in printed, printed
        return printed

    def start(self, *argv):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "stdin": subprocess.DEVNULL}
        return subprocess.Popen(argv, cwd=self.path, text=True, start_new_session=True, **pipes)

    def repro(self, *flags, ok=True):
        return self.run("dvc", "repro", *flags, ok=ok)

    def stage(self, *names, ok=True):
        return "".join(self.run("python", "src/run.py", name, ok=ok) for name in names)

    def accept(self):
        self.repro(ok=None)
        return self.run("gradeline", "accept")

    def commit(self):
        self.run("git", "add", "-A")
        self.run("git", "commit", "-qm", "Save")

    def clone(self, to):
        self.run("git", "clone", "-q", ".", to)
        return Repo(to)

    def changes(self):
        return self.run("git", "status", "--porcelain")

    def write(self, name, content):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())

    def read(self, name):
        return (self.path / name).read_text()

    def replace(self, name, old, new):
        assert old in self.read(name)
        self.write(name, self.read(name).replace(old, new))

    def cases(self, *cases):
        suites.write_cases(self.path, cases)

    def params(self, **sections):
        suites.set_params(self.path, **sections)

    def hook(self, section, source, **more):
        """Makes the function `hook` of this source the target or the judge."""
        self.write(f"src/{section}_hook.py", source)
        self.params(**{section: {"model": f"python:src/{section}_hook.py:hook", **more}})

    def rows(self, name):
        return [json.loads(line) for line in (self.path / f"data/run/{name}.jsonl").open() if line.strip()]

    def statuses(self):
        return {row["id"]: row["status"] for row in self.rows("grades")}

    def detail(self, name):
        return suites.detail(self.path, name)

    def rerun(self):
        """Runs the stages without DVC, which is quicker, and gives the gate's result."""
        self.stage(*STAGES)
        return self.detail("gate")

    def reasons(self):
        return " ".join(reason["text"] for reason in self.detail("gate")["reasons"])

    def kinds(self):
        return {reason["kind"] for reason in self.detail("gate")["reasons"]}


def case(name, text=None, **more):
    """A case that passes unless its output holds BAD."""
    checks = {} if {"checks", "rubric", "rubric_file"} & more.keys() else {"checks": [NOT_BAD]}
    return {"id": name, "input": text or f"question {name}", **checks, **more}


NOT_BAD = {"type": "not_contains", "value": "BAD"}


def inputs():
    """The current folder's suite, read in this process."""
    return read_inputs(Caller(Project(Path())))


def generate_and_grade():
    """Runs the current folder's suite in this process."""
    with inputs().suite as suite:
        outputs = list(suite.generate(suite.samples_of_run()))
        return outputs, list(suite.grade((suite.cases[output.id], output) for output in outputs))
