"""The tutorial, followed from its first line to the comment on a pull request."""

import yaml

from actions import GitHub
from repo import HOME, Repo
from test_docs import examples, run_console


def test_the_tutorial_leads_to_a_pull_request_that_passes(tmp_path, server):
    Repo(tmp_path).run("git", "init", "-q", "--bare", "--initial-branch=main", "origin")
    Repo(tmp_path).run("git", "clone", "-q", "origin", "app")
    app = here = Repo(tmp_path / "app")
    app.run("git", "checkout", "-qb", "main")
    for language, use, text in examples(HOME / "docs/tutorial.md"):
        if use.startswith("file="):
            app.write(use.removeprefix("file="), text)
        elif use == "params":
            here.params(**yaml.safe_load(text))
        elif language == "console":
            run_console(here, text)
        else:
            here.run("bash", "-ec", f"{text}pwd > {tmp_path / 'folder'}")
            here = Repo(tmp_path / (tmp_path / "folder").read_text().strip())
    assert here.detail("grade")["criteria"]["polite"]["passed"] == 3

    github = GitHub(Repo(tmp_path / "origin").clone(tmp_path / "hosted"), tmp_path / "github")
    github.origin.run("git", "branch", "shorter-answers", "origin/shorter-answers")
    assert not github.pull_request("shorter-answers", "gradeline-evals.yml")["verify"].failed
    assert "gradeline: PASS" in github.comments[0]
    assert "shop/assistant.py" in github.comments[0]
