"""The `gradeline` command. Each subcommand loads its own code, so that `--help` is quick."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from gradeline.common.terminal import run_as_program

if TYPE_CHECKING:
    from gradeline.project.project import Project

FILE = click.Path(dir_okay=False, path_type=Path)
FORMAT = click.option("--format", "form", type=click.Choice(["text", "md", "json"]), default="text")
PAGE = click.option("--out", type=FILE, help="Also write a page that works offline.")
BY_TAG = click.option("--by-tag", is_flag=True, help="Also give the pass rates of each tag.")


def _here() -> "Project":
    """Commands are run in the suite's folder."""
    from gradeline.project.project import Project

    project = Project(Path())
    project.load_env_files()
    return project


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        if ctx.params["verbose"]:
            os.environ["GRADELINE_LOG"] = "info"  # for the stages that a command runs, too
        with run_as_program():
            return super().invoke(ctx)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="gradeline")
@click.option("--verbose", "-v", is_flag=True, help="Show each call. For stages, set GRADELINE_LOG=info.")
def main(verbose: bool) -> None:
    """Evaluate a language-model product. Edit, run `dvc repro`, and use these commands around it."""


@main.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option("--example", type=click.Choice(["support", "essays", "rag", "agent", "blank"]), default="support")
@click.option("--store", type=click.Choice(["git", "dvc"]), default="git", help="Where cases and results are kept.")
def init(folder: Path, example: str, store: str) -> None:
    """Make an eval repository, ready for `dvc repro`."""
    from gradeline.cli.scaffold import scaffold

    scaffold(folder, example, private=store == "dvc")


@main.command()
@click.option("--inputs", is_flag=True, help="Instead, list what your own code was last seen to read.")
def plan(inputs: bool) -> None:
    """Count the calls that the next run needs, and their cost."""
    from gradeline.cli.planning import show_inputs, show_plan

    if inputs:
        show_inputs(_here())
    else:
        show_plan(_here())


@main.command("try")
@click.argument("ids", metavar="[ID]...", nargs=-1)
@click.option("--tag", "tags", multiple=True, help="Run the cases with this tag.")
def try_(ids: tuple[str, ...], tags: tuple[str, ...]) -> None:
    """Run a few cases and print everything, leaving the run as it is."""
    from gradeline.cli.trying import try_cases

    try_cases(_here(), ids, tags)


@main.command()
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
def accept(yes: bool) -> None:
    """Make the current run the baseline."""
    from gradeline.cli.accepting import accept_run

    accept_run(_here(), ask=not yes)


@main.command()
@click.option("--junit", type=FILE, help="Also write JUnit XML here.")
def verify(junit: Path | None) -> None:
    """Fail unless the results are current and the verdict is PASS. Needs no key."""
    from gradeline.cli.reviewing import verify_run

    verify_run(_here(), junit)


@main.command()
@click.option("--baseline", metavar="REV", help="Whose baseline to keep, if both sides accepted one.")
@click.option("--run/--no-run", default=True, help="Also run the pipeline, and add its results.")
def resolve(baseline: str | None, run: bool) -> None:
    """Settle conflicts in the results after a merge or rebase, and run again."""
    from gradeline.cli import resolving

    resolving.resolve(baseline, run=run)


@main.command()
def drift() -> None:
    """Sample the target and judge afresh, and fail if they have moved from the baseline. Changes no file."""
    from gradeline.cli.drift import check_drift

    check_drift(_here())


@main.command()
@click.argument("before", metavar="[REV", default="HEAD")
@click.argument("after", metavar="[REV]]", default="workspace")
@FORMAT
@click.option("--limit", type=click.IntRange(0), default=20, help="Cases to show of each kind; JSON has all.")
def diff(before: str, after: str, form: str, limit: int) -> None:
    """Compare two runs, case by case.

    A REV is a branch, tag, commit, experiment, `baseline` or `workspace`. The defaults are HEAD and the workspace.
    """
    from gradeline.cli.reviewing import show_diff

    show_diff(_here(), before, after, form, limit)


@main.command()
@click.argument("grid", metavar="PARAM=A,B...", nargs=-1, required=True)
@click.option("--confirm", is_flag=True, help="Also run the gate on each variant, which takes further samples.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@BY_TAG
@FORMAT
@PAGE
def sweep(grid: tuple[str, ...], confirm: bool, yes: bool, by_tag: bool, form: str, out: Path | None) -> None:
    """Run a grid of params as DVC experiments, under one spend cap, and rank them."""
    from gradeline.cli import comparing, sweeping

    sweeping.sweep(_here(), grid, comparing.Display(form, out, by_tag), ask=not yes, confirm=confirm)


@main.command()
@click.argument("revs", metavar="REV...", nargs=-1, required=True)
@BY_TAG
@FORMAT
@PAGE
def rank(revs: tuple[str, ...], by_tag: bool, form: str, out: Path | None) -> None:
    """Rank runs on the cases that they share, and say which to pick."""
    from gradeline.cli.comparing import Display, show_ranking

    show_ranking(_here(), revs, Display(form, out, by_tag))


@main.command()
@click.argument("revs", metavar="A B", nargs=2)
@click.option("--criterion", default="The output is right, and helps whoever gave the input.", help="What to prefer.")
@click.option("--judge", metavar="MODEL", help="A model, or python:FILE:FUNCTION. Default: judge.model.")
@click.option("--labels", type=FILE, help="People's choices: a table with id and winner (a, b or tie).")
@FORMAT
@PAGE
def prefer(
    revs: tuple[str, str], criterion: str, judge: str | None, labels: Path | None, form: str, out: Path | None
) -> None:
    """Have a judge choose between two runs' outputs, in both orders."""
    from gradeline.cli.comparing import Display, show_preference

    show_preference(_here(), revs, criterion, judge, labels, Display(form, out))


@main.command()
@click.argument("rev", default="workspace")
@click.option("--out", type=FILE, help="Default: gradeline-reports/report.html.")
@click.option("--against", metavar="REV", multiple=True, default=["baseline"], help="The run to compare with.")
def report(rev: str, out: Path | None, against: tuple[str, ...]) -> None:
    """Write a run as one HTML page that works offline. The default is the workspace's."""
    from gradeline.cli.reviewing import write_report

    if len(against) > 1:
        raise click.UsageError("Give --against once. To compare several runs, use `gradeline rank`.")
    write_report(_here(), rev, out, against[0])


@main.command()
@click.option("--out", type=FILE, help="A .csv or .xlsx file. Default: gradeline-reports/grades.csv.")
def export(out: Path | None) -> None:
    """Write the grades as a spreadsheet."""
    from gradeline.cli.reviewing import write_export

    write_export(_here(), out)


@main.command()
@click.option("--rater", help="Your name in the labels. Default: git's user.name.")
@click.option(
    "--pick",
    type=click.Choice(["random", "fails", "splits", "others"]),
    default="random",
    help="A random draw, the judge's fails, a panel's splits, or other raters' texts.",
)
@click.option("--count", type=click.IntRange(1), default=50, help="How many texts.")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="0 picks one, the same each time.")
@click.option("--open/--no-open", "browse", default=True, help="Open the browser, when run from a terminal.")
def label(rater: str | None, pick: str, count: int, port: int, browse: bool) -> None:
    """Label outputs in a local page, blind to the judge."""
    from gradeline.cli.labelling import serve_labelling

    serve_labelling(_here(), rater, pick, count, port, browse=browse)


@main.command()
@click.option("--prune", metavar="DAYS", type=click.IntRange(0, 36_500), help="Delete replies at least this old.")
@click.option("--model", help="Prune this model's replies alone.")
@click.option("--dry-run", is_flag=True, help="Only count what would be pruned.")
def store(prune: int | None, model: str | None, dry_run: bool) -> None:
    """Show or prune the call store. Replies that the run or baseline holds are kept."""
    from gradeline.cli.storage import prune_store, show_store

    if prune is not None:
        prune_store(_here(), prune, model, dry=dry_run)
    elif model or dry_run:
        raise click.UsageError("--model and --dry-run go with --prune.")
    show_store(_here())


@main.command()
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@click.option("--run/--no-run", default=True, help="Also run the pipeline, to bring the results up to date.")
def upgrade(yes: bool, run: bool) -> None:
    """Bring a suite that an earlier gradeline made to this version."""
    from gradeline.cli import upgrading

    upgrading.upgrade(_here(), ask=not yes, run=run)
