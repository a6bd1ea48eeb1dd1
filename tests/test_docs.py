"""The docs' examples, run in a clone of the support suite."""

import re
from pathlib import Path

import pytest
import yaml

from gradeline.cli import main
from gradeline.loaders.rubrics import Rubrics
from gradeline.parsing.values import field_types
from gradeline.project.params import Params, Provider
from gradeline.scoring.checks import OWN_CHECKS
from gradeline.trust.probes import BUILT_IN
from repo import HOME, inputs

PAGES = [HOME / "README.md", *sorted((HOME / "docs").glob("*.md"))]
WALKS = [HOME / "docs/rag.md", HOME / "docs/agents.md"]
TUTORIAL = HOME / "docs/tutorial.md"  # test_tutorial.py follows it
OTHERS = [page for page in PAGES if page not in (*WALKS, TUTORIAL)]
FENCE = re.compile(r"^```(\w+) ?(.*)\n((?s:.*?))^```$", re.MULTILINE)


def examples(page):
    return [block for block in FENCE.findall(page.read_text()) if block[0] in ("sh", "console") or block[1]]


def run_console(repo, transcript):
    """Each line shown under a command must be among what it prints."""
    for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", transcript, re.MULTILINE):
        printed = repo.run("bash", "-c", command, ok=None)
        assert [line for line in shown.splitlines() if line.removesuffix("…").strip() not in printed] == []


def try_params(repo, text):
    before = repo.read("params.yaml")
    repo.params(**yaml.safe_load(text))
    assert inputs().suite.cases
    repo.write("params.yaml", before)


@pytest.mark.parametrize("page", WALKS, ids=lambda page: page.name)
def test_a_walk_from_a_blank_suite_ends_at_a_gate(page, repo, server):
    for _, use, text in examples(page):
        if use == "params":
            repo.params(**yaml.safe_load(text))
        else:
            repo.write(use.removeprefix("file="), text)
    repo.accept()
    assert repo.detail("gate")["verdict"] == "PASS"
    assert [row["criteria"] != {} for row in repo.rows("grades")] == [True]


@pytest.mark.parametrize("page", [p for p in OTHERS if examples(p)], ids=lambda page: page.name)
def test_a_pages_examples_work(page, support, monkeypatch):
    monkeypatch.chdir(support.path)
    for language, use, text in examples(page):
        if use == "afresh":  # it does not build on the examples above it
            support.run("git", "reset", "--hard")
        if use.startswith("file="):
            support.write(name := use.removeprefix("file="), text)
            assert not name.startswith("rubrics") or Rubrics(support.path, name).load(name).criteria
        elif use == "params":
            try_params(support, text)
        elif language == "console":
            run_console(support, text)
        else:
            printed = support.run(*(["python", "-c"] if use == "run" else ["bash", "-ec"]), text)
            assert all(len(line) <= 120 and "prompt" in line for line in printed.splitlines() if "  verdict" in line)
    support.repro()
    assert support.detail("grade")["errors"] == 0


def test_the_docs_name_every_command_option_param_check_and_probe():
    text = "".join(page.read_text() for page in PAGES)
    options = [f"--{o.lstrip('-')}" for c in main.commands.values() for p in c.params for o in p.opts if o[:2] == "--"]
    names = [f"`gradeline {name}" for name in main.commands] + [option for option in options if option != "--open"]
    sections = field_types(Params) | {"providers.NAME": Provider}
    del sections["providers"]
    names += [f"`{section}.{key}`" for section, kind in sections.items() for key in field_types(kind)]
    names += [f"`{name}`" for name in (*OWN_CHECKS, *(probe.name for probe in BUILT_IN))]
    assert [name for name in names if name not in text] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = Path(page.parent, file) if file else page
        assert target.exists()
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
