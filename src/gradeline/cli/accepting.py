"""`gradeline accept`."""

from gradeline.calls import settings
from gradeline.calls.caller import Caller
from gradeline.calls.planner import Planner
from gradeline.cli.planning import Bill
from gradeline.cli.programs import confirm_at_terminal, dvc
from gradeline.common.errors import GradelineError
from gradeline.common.terminal import say
from gradeline.common.wording import counted, named
from gradeline.core.gate import GateResult
from gradeline.core.grade import Grade
from gradeline.gate.baseline import draft_baseline, installing
from gradeline.gate.evidence import Evidence
from gradeline.gate.reading import must_pass_results
from gradeline.gate.rules import standing_reasons
from gradeline.project.baseline_folder import finish_swap
from gradeline.project.freshness import Freshness
from gradeline.project.project import Project
from gradeline.project.runs import Baseline, Run
from gradeline.project.sharing import problems_in_a_clone
from gradeline.reports.figures import fall_since_best, pass_rate
from gradeline.scoring.measures import PassCounter
from gradeline.suite import Suite


def _refuse_unfit_run(suite: Suite, run: Run) -> None:
    if not run.cases:
        raise GradelineError("There are no cases to accept. Add some to data/cases, then run `dvc repro`.")
    endpoints = {
        model.endpoint_hash for model in (*suite.target_models(), *suite.judge_models(), *suite.models_of_checks())
    }
    if endpoints != set(Freshness(suite.project).stamps.fingerprint("compare").endpoints):
        raise GradelineError("The results are stale: they came from another endpoint than is set now. Run `dvc repro`.")
    params = suite.params.gate
    evidence = Evidence(params, run.metrics, must_pass_results(params.must_pass, run), comparison=None)
    if reasons := [f"- {reason.text}" for reason in standing_reasons(evidence)]:
        advice = "Fix that, or change the gate in params.yaml, and run `dvc repro`."
        raise GradelineError("\n".join(["Not accepted: the gate would trip against any baseline.", *reasons, advice]))


def _refuse_unfit_samples(project: Project, run: Run, draft: Baseline) -> None:
    """What the baseline has not graded, no later run can be compared with."""
    params, samples, errors, ungraded = project.params.gate, 0, list[Grade](), list[str]()
    for case_id, grades in draft.grades.items():
        samples += len(grades)
        own_errors = [grade for grade in grades if grade.status == "error"]
        errors += own_errors
        if len(own_errors) == len(grades) and any(grade.status != "error" for grade in run.grades[case_id]):
            ungraded.append(case_id)
    allowed = params.max_errors * samples + run.metrics.grade.errors * params.samples
    if len(errors) > allowed or len(errors) == samples or ungraded:
        none_of = f", and none of {named(ungraded)} was graded" if ungraded else ""
        raise GradelineError(
            f"Not accepted: {counted(len(errors), 'sample')} failed ({errors[0].reasons()[0]}){none_of}. "
            "Try again. An error that was billed is replayed, until the seed of generate or judge is changed."
        )


def _list_regressions(gate: GateResult, fall: str | None) -> None:
    lines = [reason.text for reason in gate.reasons]
    lost = "Passed before and fail now" if gate.stored else "Broke"
    for title, case_ids in {lost: gate.broke, "Unconfirmed": gate.unconfirmed, "Removed": gate.removed}.items():
        if case_ids:
            lines.append(f"{title}: {named(case_ids)}.")
    if fall:
        lines.append(fall)
    if lines:
        say("This accepts:\n" + "\n".join(f"- {line}" for line in lines) + "\n")


def _show_cost(project: Project, run: Run, best: float | None) -> Bill:
    planner = Planner(project)
    with Suite(planner, run.cases) as suite:
        _refuse_unfit_run(suite, run)
        _list_regressions(run.gate, fall_since_best(best, run.metrics.grade))
        say(f"The baseline takes {project.params.gate.samples} fresh samples of each case and labelled text.")
        bill = Bill(planner, suite)
        with draft_baseline(suite, run):
            bill.end_step("accept")
    bill.show()
    return bill


def _describe(draft: Baseline) -> str:
    counter = PassCounter()
    for grades in draft.grades.values():
        counter.add_case([grade.status for grade in grades])
    flaky = sum(1 for case in counter.cases if 0 < case.passed < case.graded)
    return f"Its samples pass {pass_rate(counter.tally())}, with {counted(flaky, 'flaky case')}."


def accept_run(project: Project, *, ask: bool) -> None:
    settings.open_shared_account()  # the run that follows the samples comes under the same cap
    finish_swap(project)
    Freshness(project).require_current()
    run, earlier = project.run(), project.baseline()
    best = earlier.best_pass_rate() if earlier else None
    bill = _show_cost(project, run, best)
    if ask and (bill.usd != 0 or run.gate.reasons):
        confirm_at_terminal("Go on?")
    with Suite(Caller(project), run.cases) as suite, draft_baseline(suite, run) as draft:
        _refuse_unfit_samples(project, run, draft)
        draft.acceptance.best_pass_rate = best
        with installing(suite, draft) as rows:
            if project.pipeline.private:
                dvc(project.root, "add", "--quiet", str(rows))
            Freshness(Project(project.root)).require_current()  # an edit by now would have gone into the baseline
        description = _describe(draft)
    dvc(project.root, "repro")
    say(f"Accepted. {description}")
    for problem in problems_in_a_clone(project):
        say(problem)
    say("Commit it: git add -A && git commit" + (" && dvc push" if project.pipeline.private else ""))
