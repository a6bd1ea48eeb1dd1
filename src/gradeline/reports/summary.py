"""`metrics/summary.md`: a run in ten seconds."""

from collections import Counter
from collections.abc import Iterator

from gradeline.common.wording import code, counted, named
from gradeline.core.gate import GateResult
from gradeline.core.metrics import AgreeMetrics, CriterionCard, Metrics, ProbeMetrics
from gradeline.project.runs import Baseline, Run
from gradeline.reports import figures
from gradeline.reports.figures import ungraded_in_words
from gradeline.reports.markdown import bullets, document
from gradeline.reports.tables import metrics_table, scorers_table, tags_table

MOST_CASES, MOST_SCORERS = 25, 10
NEWLY_FAILING = "Newly failing, which may be chance"


def why(run: Run) -> list[str]:
    """The verdict's reasons, as Markdown sentences."""
    gate = run.gate
    if gate.reasons:
        return [reason.text for reason in gate.reasons]
    if not run.metrics.grade.cases:
        return ["There are no cases yet. Add some to data/cases."]
    if gate.verdict == "NO_BASELINE":
        return ["There is no baseline, so nothing was compared. Run `gradeline accept` to make this run the baseline."]
    if not gate.tested and not gate.judge:
        return ["The target and the grading are the same as in the baseline, so there was nothing to test."]
    if gate.broke and not gate.stored:
        return [f"{counted(len(gate.broke))} broke, which gate.max_broken allows, and there is no broad drop."]
    return ["Nothing got worse by more than chance explains."]


def headline(gate: GateResult) -> str:
    """What broke, what was fixed, and the net change."""
    if gate.p_two_sided is None:
        return ""
    lost = f"{len(gate.broke):,} newly failing" if gate.stored else f"{len(gate.broke):,} broke"
    more = f", {len(gate.unconfirmed):,} unconfirmed" if gate.unconfirmed else ""
    net = figures.net_change(gate, gate.p_two_sided)
    return f"**{lost}{more}, {len(gate.fixed):,} fixed.** The net change on {counted(gate.paired)} is {net}."


def changed_reads(before: Run, after: Run, *, has_gate: bool = True) -> list[str]:
    """What own code read in both runs, with different values."""
    if has_gate and isinstance(before, Baseline) and not isinstance(after, Baseline) and before.files is after.files:
        return after.gate.changed_reads  # the gate also saw those that this run's code no longer reads
    return [name for name, value in before.reads.items() if after.reads.get(name, value) != value]


def input_changes(before: Run, after: Run, *, has_gate: bool = True) -> list[str]:
    """Names each input that differs, with both of its values where they can be shown."""
    changes = []
    for name, old, new in figures.changed_inputs(before.metrics, after.metrics):
        is_hash = old is None and new is None
        changes.append(name if is_hash else f"{name} ({code(str(old))} to {code(str(new))})")
    reads = changed_reads(before, after, has_gate=has_gate)
    return [*changes, figures.inputs_in_words(reads)] if reads else changes


def _old_side(gate: GateResult) -> Iterator[str]:
    if gate.sampled_on_both_sides:
        yield f"The baseline's target was run again for {counted(gate.sampled_on_both_sides)}."
    if (cause := gate.no_old_side or gate.lost_old_side) and not gate.stored:
        yield (
            f"There is no old side, since the baseline's target was not run again: {code(cause, 300)}. "
            "Without it, a single case is confirmed only if it hardly ever passes."
        )


def _against_baseline(run: Run, baseline: Baseline) -> Iterator[str]:
    gate = run.gate
    inputs = input_changes(baseline, run)
    if gate.judge and gate.judge.regraded:
        inputs.append(f"the grading of {counted(gate.judge.regraded)}")
    if inputs:
        yield f"Changed since the baseline: {', '.join(inputs)}."
    for kind, case_ids in {"added": gate.added, "removed": gate.removed, "edited": gate.edited}.items():
        if case_ids:
            yield f"Cases {kind}, and not compared: {named(case_ids)}."
    yield from _old_side(gate)
    earlier_best = baseline.acceptance.best_pass_rate
    if figures.fall_since_best(earlier_best, baseline.metrics.grade):  # otherwise the table shows all of the fall
        yield from filter(None, [figures.fall_since_best(earlier_best, run.metrics.grade)])
    if gate.judge:
        yield f"The judge's effect, on the baseline's outputs: {figures.points(gate.judge)}."
    if gate.detectable_drop:
        yield f"This suite can detect an overall drop of {100 * gate.detectable_drop:.1f} points."
    else:
        yield "This suite is too small to detect an overall drop."


def _cases_with_reasons(run: Run, case_ids: list[str]) -> str:
    lines = []
    for case_id in case_ids[:MOST_CASES]:
        reasons = "; ".join(run.sample_to_show(case_id).grade.reasons())
        lines.append(f"{code(case_id, 80)}: {code(reasons, 240)}")
    if rest := len(case_ids) - len(lines):
        lines.append(f"… and {rest:,} more; see `gradeline diff baseline`")
    return bullets(lines, len(lines))


def _what_fails(run: Run, case_ids: list[str]) -> str:
    """Shows which part of a product broke, such as its retriever or its prompt."""
    counts = Counter[str]()
    for case_id in case_ids:
        grade = run.sample_to_show(case_id).grade
        failed = [f"check {code(check.name, 40)}" for check in grade.checks if check.status == "fail"]
        failed += [f"criterion {code(name, 40)}" for name, score in grade.criteria.items() if not score.passed]
        counts.update(dict.fromkeys(failed or ["an error"], 1))
    return "What fails in them: " + ", ".join(f"{name} ({n:,})" for name, n in counts.most_common(MOST_SCORERS)) + "."


def _cases(run: Run, private: bool) -> Iterator[str]:
    gate = run.gate
    lost = {NEWLY_FAILING if gate.stored else "Broke": gate.broke, "Also failed, and not confirmed": gate.unconfirmed}
    for title, case_ids in lost.items():
        if case_ids:
            yield f"### {title} ({len(case_ids):,})"
            yield _what_fails(run, case_ids)
            yield named(case_ids) if private else _cases_with_reasons(run, case_ids)
    if private and any(lost.values()):
        yield "Case text stays out of git. `gradeline diff baseline` shows the reasons."
    for title, case_ids in {"Fixed": gate.fixed, "Flaky": gate.flaky}.items():
        if case_ids:
            yield f"**{title} ({len(case_ids):,}):** {named(case_ids)}"


def _errors(run: Run, private: bool) -> Iterator[str]:
    if not run.metrics.grade.errors:
        return
    yield f"### Errors ({run.metrics.grade.errors:,})"
    erred = (grade for grades in run.grades.values() for grade in grades if grade.status == "error")
    if private:
        yield f"{named(list(dict.fromkeys(grade.id for grade in erred)))}. `gradeline report` shows the causes."
        return
    counts, first_case = Counter[str](), dict[str, str]()
    for grade in erred:
        cause = grade.error or grade.reasons()[0]
        counts[cause] += 1
        first_case.setdefault(cause, grade.id)
    lines = [f"{n:,} like {code(first_case[cause], 80)}: {code(cause, 300)}" for cause, n in counts.most_common()]
    yield bullets(lines, 5)


def _who_labelled(card: CriterionCard) -> str:
    sentences = [
        f" {' and '.join(map(code, pair.raters))} agree on {pair.agreed:,} of {pair.n:,}." for pair in card.pairs[:3]
    ]
    if card.model_labelled:
        sentences.append(f" Only a model labelled {card.model_labelled:,} of its {card.n + card.errors:,} texts.")
    return "".join(sentences)


def _agreement(agree: AgreeMetrics) -> Iterator[str]:
    if not agree.texts:
        yield "It is not checked against people. `gradeline label` starts that."
        return
    errors = f", with {counted(agree.errors, 'judge error')}" if agree.errors else ""
    yield f"Measured on {counted(agree.texts, 'labelled text')}{errors}. Raters: {named(agree.raters)}."
    for name, card in list(agree.criteria.items())[:20]:
        yield f"{code(name, 60)}: **{card.verdict}** ({card.why}).{_who_labelled(card)}"
    for name, member in agree.members.items():
        yield f"{code(name)} alone: kappa {figures.statistic(member, 'kappa')}."
    yield figures.corrected(agree)


def _biases(metrics: ProbeMetrics) -> Iterator[str]:
    probes = {name: probe for name, probe in metrics.probes.items() if probe.n}
    if any(probe.biased for probe in probes.values()):
        for name, probe in probes.items():
            if probe.biased:
                yield f"Probe {code(name)}: {figures.probe_finding(name, probe)}."
    elif any(probe.detectable_shift for probe in probes.values()):
        yield f"No bias found by {counted(len(probes), 'probe')}; `gradeline report` says what they could have seen."
    elif probes:
        yield "The probes had too few texts to show a bias; see `probe.texts`."


def _judge(metrics: Metrics) -> Iterator[str]:
    skipped = list(metrics.agree.skipped.items())[:5]
    lines = [f"Skipped {counted(count, 'label')}: {code(cause)}." for cause, count in skipped]
    if name := metrics.grade.judge or metrics.agree.judge:
        yield f"### The judge\n\n{code(name, 500)}"
        if metrics.grade.judge_is_target:
            lines.append("The judge is the target's own model, and may favour its own outputs.")
        lines += _agreement(metrics.agree)
        lines += _biases(metrics.probe)
    yield bullets(lines, 50)


def summary(run: Run, baseline: Baseline | None, *, private: bool) -> str:
    """`private` keeps case text out of it."""
    gate, metrics = run.gate, run.metrics
    reasons = [f"**{reason.kind}**: {reason.text}" for reason in gate.reasons]
    parts = [f"## gradeline: {gate.verdict}", headline(gate), bullets(reasons, 20) or why(run)[0]]
    if metrics.grade.ungraded:
        parts.append(ungraded_in_words(metrics.grade.ungraded))
    if not metrics.grade.cases:
        return document(parts)
    parts += _cases(run, private)
    if baseline:
        parts += ["### Against the baseline", bullets(list(_against_baseline(run, baseline)), 20)]
    else:
        parts.append("### This run")
    old_grades = baseline.metrics.grade if baseline else None
    parts.append(metrics_table(baseline.metrics if baseline else None, metrics))
    parts.append(scorers_table(old_grades, metrics.grade))
    for name, count in metrics.grade.no_claims.items():
        if count:
            parts.append(f"{counted(count, 'answer')} passed {code(name, 40)} by claiming nothing.")
    parts.append(tags_table(old_grades, metrics.grade))
    parts += _errors(run, private)
    parts += _judge(metrics)
    oldest = metrics.generate.oldest_output
    parts.append("Intervals are 95%." + (f" The oldest output was made on {oldest}." if oldest else ""))
    return document(parts)
