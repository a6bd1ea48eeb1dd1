"""`gradeline upgrade`: brings a suite that an earlier release made to this one, keeping the team's own edits.

Results need no rewriting here. Every reader takes earlier formats, and the run at the end writes the current one.
"""

from gradeline.cli.planning import show_plan
from gradeline.cli.programs import confirm_at_terminal, dvc
from gradeline.cli.scaffold import add_missing_rules
from gradeline.cli.upgrading.copies import upgrade_copies
from gradeline.cli.upgrading.pipeline import upgrade_pipeline
from gradeline.cli.upgrading.requirements import upgrade_constraints, upgrade_requirements
from gradeline.common.terminal import say
from gradeline.project.project import Project
from gradeline.project.stamps import refuse_newer_results


def upgrade(project: Project, *, ask: bool, run: bool) -> None:
    project.require_suite()
    refuse_newer_results(project.files)
    changes = [
        *upgrade_pipeline(project),
        *upgrade_requirements(project),
        *upgrade_constraints(project),
        *upgrade_copies(project),
        *(f"Updated {name}." for name in add_missing_rules(project.root)),
    ]
    say("\n".join(changes) or "The suite's own files need no change.")
    if not run:
        say("Run `dvc repro` to bring the results up to date.")
        return
    if show_plan(Project(project.root)).calls and ask:
        confirm_at_terminal("Bring the results up to date now?")
    dvc(project.root, "repro", "compare")
    say(f"Upgraded. The verdict is {project.run().gate.verdict}. Commit it: git add -A && git commit")
