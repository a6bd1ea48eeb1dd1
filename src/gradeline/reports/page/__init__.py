"""The page to read a run."""

from collections.abc import Sequence
from functools import partial

from msgspec import Struct

from gradeline.common.wording import counted, cut
from gradeline.pages import render, with_code_spans
from gradeline.pages.packing import InTwoParts, pack_to_fit
from gradeline.project.project import Project
from gradeline.project.runs import Run
from gradeline.reports import figures
from gradeline.reports.changed_inputs import input_changes
from gradeline.reports.history import accepted_baselines
from gradeline.reports.page.cases import CaseViews, ShownCase
from gradeline.reports.page.changes import Changes, find_changes
from gradeline.reports.page.judge import MOST_DISAGREEMENTS, criterion_rows, show_disagreements
from gradeline.reports.page.probes import probe_examples
from gradeline.reports.page.rubrics import RunRubrics
from gradeline.reports.page.samples import CriterionList, ShownCriterion


class PageData(Struct):
    """What the page's modules draw."""

    cases: list[ShownCase]
    criteria: list[ShownCriterion]
    flags: dict[str, str]  # the words of each flag that is shown on its cases
    against: str


def _page_data(views: CaseViews, changes: Changes, case_ids: Sequence[str], most: int) -> InTwoParts:
    criteria = CriterionList(most)
    shown = [views.show(case_id, most, criteria) for case_id in case_ids]
    cases = [case for case, _ in shown]
    diffs = [(case.id, diff) for case, diff in shown if diff]
    words = {name: flag.words for name, flag in changes.flags.items() if flag.is_shown_on_cases}
    return InTwoParts(PageData(cases, criteria.shown, words, changes.against), diffs)


def report_page(project: Project, run: Run, name: str, before: Run | None, against: str) -> str:
    """`name` and `against` are the revisions that the two runs are from."""
    changes = find_changes(run, before, against)
    rubrics = RunRubrics(project, run)
    views = CaseViews(run, rubrics, before, RunRubrics(project, before or run), changes)
    disagreements = show_disagreements(run, rubrics)
    return render(
        "report",
        suite=project.folder.name if name == "workspace" else f"{project.folder.name} at {name}",
        run=run,
        changes=changes,
        grade=run.metrics.grade,
        generate=run.metrics.generate,
        agree=run.metrics.agree,
        probe=run.metrics.probe,
        before=before.metrics if before else None,
        changed=", ".join(input_changes(before, run, has_gate=changes.gate is not None)) if before else "",
        cases_with_errors=sum(any(grade.status == "error" for grade in grades) for grades in run.grades.values()),
        criteria=criterion_rows(run, rubrics),
        disagreement_count=disagreements.total,
        most_disagreements=MOST_DISAGREEMENTS,
        disagreement_data=disagreements.packed,
        examples=probe_examples(run),
        history=accepted_baselines(project, run.files),
        case_data=pack_to_fit(views.case_ids, partial(_page_data, views, changes)),
        figures=figures,
        cut=cut,
        counted=counted,
        markdown=with_code_spans,
    )
