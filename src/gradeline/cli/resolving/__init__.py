"""`gradeline resolve`: settles the files that gradeline wrote, after a merge or a rebase, and runs again."""

import os
from collections.abc import Iterator
from pathlib import Path

from gradeline.cli.programs import dvc_in_view
from gradeline.cli.resolving.baselines import choose_baseline, lost_with_the_other_baseline
from gradeline.cli.resolving.data import check_out_data, merge_data
from gradeline.cli.resolving.replies import keep_replies
from gradeline.cli.resolving.sides import Sides, find_sides, stage_files, take_from
from gradeline.common.errors import GradelineError
from gradeline.common.terminal import say
from gradeline.common.wording import counted, named
from gradeline.project import layout
from gradeline.project.conflicts import results_in_conflict, unmerged_files
from gradeline.project.freshness import Freshness
from gradeline.project.project import Project
from gradeline.project.tree import Tree
from gradeline.stages.tripwire import TRIPPED_ADVICE


def _settle(suite: Project, sides: Sides, baseline: str | None) -> None:
    conflicts = results_in_conflict(suite.root, unmerged_files(suite.root))
    if not conflicts:
        return
    keep = choose_baseline(suite, sides, conflicts, baseline)
    keep_replies(suite, sides)
    # Any whole run will do, since the next one replaces it. A mixture of two could not be read.
    take_from(suite.root, sides.ours, layout.GENERATED)
    if keep:
        take_from(suite.root, keep, [layout.BASELINE.parent])
    say(f"Settled {counted(len(conflicts), 'generated file')} in {suite.folder.name}, and kept both sides' replies.")


def _is_current(suite: Project) -> bool:
    try:
        Freshness(suite, in_any_clone=True).require_current()
    except GradelineError:
        return False
    return True


def _bring_up_to_date(suite: Project) -> None:
    """A merge with no conflict can also bring a change that the results have not seen."""
    if not _is_current(suite):
        has_succeeded = dvc_in_view(suite.root, "repro")
        if not (_is_current(suite) and (has_succeeded or suite.run().gate.verdict == "TRIPPED")):
            raise GradelineError(f"The run in {suite.folder.name} did not finish. Fix that, and resolve again.")
    stage_files(suite.root, layout.GENERATED)


def _regressions(suite: Project, sides: Sides) -> Iterator[str]:
    if suite.run().gate.verdict == "TRIPPED":
        yield f"{suite.folder.name}: {TRIPPED_ADVICE}"
    elif lost := lost_with_the_other_baseline(suite, sides):
        yield (
            f"{suite.folder.name}: the baseline that was not kept passed {named(lost)}, and this run does not. "
            "The gate cannot see that. Fix it, unless it is meant."
        )


def _all_suites(here: Project) -> list[Project]:
    """One merge reaches all of a repository's suites. The command may be run in any folder of it."""
    folders = (folder for folder in Tree(here).suites if (folder / layout.PIPELINE).exists())
    suites = [Project(Path(os.path.relpath(folder))) for folder in folders]
    if not suites:
        raise GradelineError("This repository has no suite. `gradeline init DIR` makes one.")
    return suites


def resolve(baseline: str | None, *, run: bool) -> None:
    here = Project(Path())
    suites, sides = _all_suites(here), find_sides(here.repository)
    for suite in suites:
        _settle(suite, sides, baseline)
    for suite in suites:
        merge_data(suite)
    if own := unmerged_files(here.repository):
        raise GradelineError(
            f"The conflicts in {named(own, 30)} are yours to settle. "
            "Then `git add` those files, and run `gradeline resolve` again."
        )
    for suite in suites:
        check_out_data(suite)
    if not run:
        say("Run `dvc repro`, and add its results.")
        return
    for suite in suites:
        _bring_up_to_date(suite)
    say(f"The results are current, and added. Finish with `{sides.command_to_finish}`.")
    if regressions := [sentence for suite in suites for sentence in _regressions(suite, sides)]:
        raise GradelineError("\n".join(regressions))
