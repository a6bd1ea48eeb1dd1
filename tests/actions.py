"""Plays GitHub Actions for a workflow file: its expressions, its shell steps, and what the actions that it uses do.

Only `pip` and `gh` are stand-ins. `.ci/installs` runs the real install, and `gh` here keeps its comments in a folder.
"""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

import yaml

REPOSITORY = "team/product"
PIP = '#!/bin/sh\nfor file in $(grep "^\\./" "$3"); do test -f "$file" || exit 1; done\n'
GH = """#!/usr/bin/env python
import json, os, pathlib, subprocess, sys
arguments, folder = sys.argv[1:], pathlib.Path(os.environ["COMMENTS"])
if "--jq" in arguments:
    bot = {"login": "github-actions[bot]"}
    comments = [{"id": int(file.name), "user": bot, "body": file.read_text()} for file in folder.iterdir()]
    subprocess.run(["jq", arguments[-1]], input=json.dumps(comments), text=True, check=True)
else:
    number = arguments[-3].rpartition("/")[2] if "PATCH" in arguments else str(len(list(folder.iterdir())))
    (folder / number).write_text(pathlib.Path(arguments[-1].removeprefix("body=@")).read_text())
"""
_TOKEN = re.compile(r"'[^']*'|[A-Za-z_][\w.-]*\(?|&&|\|\||!=|!")
_RUN_IDS = count(1)


class Context(dict):
    def look_up(self, name):
        value = self
        for key in name.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        return value


@dataclass
class Job:
    failed: bool = False
    log: str = ""
    summary: str = ""
    outputs: dict = field(default_factory=dict)


class GitHub:
    """One repository, with its secrets, its caches and the comments of one pull request."""

    def __init__(self, origin, folder, **secrets):
        self.origin, self.folder, self.secrets = origin, folder, secrets
        self.caches = {}
        for name in ("bin", "comments"):
            (folder / name).mkdir(parents=True)
        for name, script in {"pip": PIP, "gh": GH}.items():
            (folder / "bin" / name).write_text(script)
            (folder / "bin" / name).chmod(0o755)

    @property
    def comments(self):
        return [file.read_text() for file in (self.folder / "comments").iterdir()]

    def pull_request(self, branch, workflow="gradeline.yml", *, fork=False):
        """Runs on the commit that joins the branch with main, as GitHub does."""
        self.origin.run("git", "checkout", "-q", "--detach", "main")
        self.origin.run("git", "merge", "-q", "--no-ff", "--no-edit", branch)
        merge = self.origin.run("git", "rev-parse", "HEAD").strip()
        self.origin.run("git", "update-ref", "refs/pull/1/merge", merge)
        self.origin.run("git", "checkout", "-q", branch)
        head = {"repo": {"full_name": "other/product" if fork else REPOSITORY, "fork": fork}}
        return self.run(workflow, "pull_request", "refs/pull/1/merge", {"pull_request": {"number": 1, "head": head}})

    def run(self, workflow, event_name, ref="refs/heads/main", event=None):
        workflow = yaml.safe_load(self.origin.run("git", "show", f"{ref}:.github/workflows/{workflow}"))
        assert event_name in workflow[True]  # YAML 1.1 reads the key `on` so
        github = {"repository": REPOSITORY, "workflow": workflow["name"], "ref": ref, "event": event or {}}
        github |= {"run_id": next(_RUN_IDS), "run_attempt": 1, "token": "dummy"}
        jobs, artifacts = {}, {}
        for name, job in workflow["jobs"].items():
            needs = {other: {"outputs": done.outputs} for other, done in jobs.items()}
            context = Context(github=github, env=workflow["env"], secrets=self.secrets, needs=needs, steps={})
            runner = Runner(self, self.folder / f"{github['run_id']}-{name}", context, artifacts)
            if runner.holds(job.get("if")):
                jobs[name] = runner.run(job)
        return jobs


class Runner:
    def __init__(self, github, folder, context, artifacts):
        self.github, self.context, self.artifacts, self.job = github, context, artifacts, Job()
        self.workspace, self.temp = folder / "workspace", folder / "temp"
        self.workspace.mkdir(parents=True)
        self.temp.mkdir()
        context["runner"] = {"temp": str(self.temp)}

    def evaluate(self, expression):
        def in_python(found):
            token = found[0]
            operators = {"&&": " and ", "||": " or ", "!": " not ", "!=": "!="}
            return operators.get(token, token if token.endswith(("'", "(")) else f"look_up({token!r})")

        functions = {"look_up": self.context.look_up, "format": str.format, "always": lambda: True}
        functions |= {"cancelled": lambda: False, "hashFiles": lambda name: "#" * (self.workspace / name).exists()}
        return eval(f"({_TOKEN.sub(in_python, expression)})", functions)

    def fill(self, text):
        return re.sub(r"\$\{\{(.*?)\}\}", lambda found: str(self.evaluate(found[1]) or ""), str(text), flags=re.DOTALL)

    def holds(self, condition):
        condition = (condition or "True()").strip().removeprefix("${{").removesuffix("}}")
        is_due = not self.job.failed or "always()" in condition or "cancelled()" in condition
        return is_due and (condition == "True()" or self.evaluate(condition))

    def run(self, job):
        for step in job["steps"]:
            outcome, outputs = "skipped", {}
            if self.holds(step.get("if")):
                done = self.shell(job, step) if "run" in step else self.action(step, outputs)
                outcome = "success" if done else "failure"
            self.context["steps"][step.get("id")] = {"outcome": outcome, "outputs": outputs}
            self.job.failed |= outcome == "failure" and not step.get("continue-on-error")
        self.job.outputs = {name: self.fill(value) for name, value in job.get("outputs", {}).items()}
        self.job.summary = (self.temp / "summary").read_text() if (self.temp / "summary").exists() else ""
        return self.job

    def shell(self, job, step):
        folder = step.get("working-directory") or job.get("defaults", {}).get("run", {}).get("working-directory", ".")
        variables = {name: value for name, value in os.environ.items() if not name.endswith("_API_KEY")}
        variables |= {
            "PATH": f"{self.github.folder / 'bin'}{os.pathsep}{os.environ['PATH']}",
            "COMMENTS": str(self.github.folder / "comments"),
            "RUNNER_TEMP": str(self.temp),
            "GITHUB_STEP_SUMMARY": str(self.temp / "summary"),
            "GITHUB_REPOSITORY": REPOSITORY,
        }
        variables |= {name: self.fill(value) for name, value in (self.context["env"] | step.get("env", {})).items()}
        command, folder = ["bash", "-e", "-c", self.fill(step["run"])], self.workspace / self.fill(folder)
        done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True, input="")
        self.job.log += done.stdout + done.stderr
        return done.returncode == 0

    def action(self, step, outputs):
        given = {name: self.fill(value) for name, value in step.get("with", {}).items()}
        path, caches = Path(given.get("path", "")), self.github.caches
        match step["uses"].partition("@")[0].removeprefix("actions/"):
            case "checkout":
                fetch = ("fetch", "-q", self.github.origin.path, self.context["github"]["ref"])
                for arguments in (("init", "-q"), fetch, ("checkout", "-q", "FETCH_HEAD")):
                    subprocess.run(["git", *arguments], cwd=self.workspace, check=True)
            case "upload-artifact" if path.exists():
                self.artifacts[given["name"]] = path
            case "download-artifact":
                return given["name"] in self.artifacts and shutil.copy(self.artifacts[given["name"]], self.workspace)
            case "cache/restore":
                outputs["cache-primary-key"] = given["key"]
                if found := [key for key in caches if key.startswith(given["restore-keys"])]:
                    shutil.copytree(caches[found[-1]], path)
            case "cache/save" if path.exists():
                caches.setdefault(given["key"], path)
            case other:
                assert other in ("setup-python", "upload-artifact", "cache/save")
        return True
