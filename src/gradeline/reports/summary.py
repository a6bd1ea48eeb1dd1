"""`metrics/summary.md`: a run in ten seconds."""

from collections import Counter
from collections.abc import Iterator

from gradeline.common.wording import code, counted, named
from gradeline.project.runs import Metrics, Run
from gradeline.reports import figures
from gradeline.reports.markdown import bullets, document, table

MOST_CASES, MOST_TAGS = 25, 30


def why(run: Run) -> list[str]:
    """The verdict's reasons, as Markdown sentences."""
    gate = run.gate
    if gate["reasons"]:
        return [reason["text"] for reason in gate["reasons"]]
    if not run.metrics["grade"]["cases"]:
        return ["There are no cases yet. Add some to data/cases."]
    if gate["verdict"] == "NO_BASELINE":
        return ["There is no baseline, so nothing was compared. Run `gradeline accept` to make this run the baseline."]
    if not gate["tested"] and not gate["judge"]:
        return ["The paired cases have the baseline's own inputs."]
    return ["No regression beyond chance."]


def input_changes(before: Metrics, after: Metrics) -> list[str]:
    changes = figures.changed_inputs(before, after)
    return [
        name if old is new is None else f"{name} ({code(str(old))} to {code(str(new))})" for name, old, new in changes
    ]


def _changes(run: Run, baseline: Run) -> str:
    gate, judge = run.gate, run.gate["judge"]
    inputs = input_changes(baseline.metrics, run.metrics)
    inputs += [f"the grading of {counted(judge['regraded'])}"] if judge and judge["regraded"] else []
    lines = [f"Changed since the baseline: {', '.join(inputs)}."] if inputs else []
    lines += [
        f"Cases {kind}, and not compared: {named(gate[kind])}." for kind in ("added", "removed", "edited") if gate[kind]
    ]
    if gate["tested"]:
        lines.append(f"The target's effect: {figures.points(gate)} on {counted(gate['paired'])}, p = {gate['p']:.2g}.")
    if judge:
        lines.append(f"The judge's effect, on the baseline's outputs: {figures.points(judge)}.")
    drop = gate["detectable_drop"]
    power = (
        f"can detect an overall drop of {100 * drop:.1f} points" if drop else "is too small to detect an overall drop"
    )
    return bullets([*lines, f"This suite {power}."], 10)


def metrics_table(before: Metrics | None, after: Metrics, names: tuple[str, str] = ("Baseline", "Now")) -> str:
    sides = [figures.headline_figures(metrics) for metrics in (before, after) if metrics]
    rows = [[name, *(side[name] for side in sides)] for name in sides[0]]
    return table(["Metric", *names[-len(sides) :]], [row for row in rows if set(row[1:]) != {figures.NONE}])


def _tags(before: Metrics | None, after: Metrics) -> str:
    old, new = before["grade"]["tags"] if before else {}, after["grade"]["tags"]

    def change(tag: str) -> float:
        return float((new[tag]["pass_rate"] or 0) - (old.get(tag, new[tag])["pass_rate"] or 0))

    shown = sorted(new, key=change)[:MOST_TAGS]
    rows = [
        [code(tag, 40), *[figures.pass_rate(old.get(tag))] * bool(before), figures.pass_rate(new[tag])] for tag in shown
    ]
    more = f"\n\n… and {counted(len(new) - MOST_TAGS, 'more tag')} in metrics/detail/grade.json" * (
        len(new) > MOST_TAGS
    )
    return table(["Tag", *["Baseline"] * bool(before), "Now"], rows) + more if rows else ""


def _cases(run: Run, private: bool) -> Iterator[str]:
    gate = run.gate
    titles = {"broke": "Broke", "unconfirmed": "Also lost, not sampled again"}
    for kind, title in titles.items():
        if gate[kind]:
            yield f"### {title} ({len(gate[kind]):,})"
            reasons = ("; ".join(run.telling_sample(name)[1].reasons()) for name in gate[kind][:MOST_CASES])
            lines = [f"{code(name, 80)}: {code(text, 240)}" for name, text in zip(gate[kind], reasons, strict=False)]
            rest = [""] * (len(gate[kind]) - len(lines))
            yield named(gate[kind]) if private else bullets(lines + rest, MOST_CASES, "; see `gradeline diff baseline`")
    if private and (gate["broke"] or gate["unconfirmed"]):
        yield "Case text stays out of git. `gradeline diff baseline` shows the reasons."
    for kind in ("fixed", "flaky"):
        if gate[kind]:
            yield f"**{kind.title()} ({len(gate[kind]):,}):** {named(gate[kind])}"


def _errors(run: Run, private: bool) -> Iterator[str]:
    if not run.metrics["grade"]["errors"]:
        return
    erred = [grade for grades in run.grades.values() for grade in grades if grade.status == "error"]
    yield f"### Errors ({len(erred):,})"
    if private:
        yield f"{named(list(dict.fromkeys(grade.id for grade in erred)))}. `gradeline report` shows the causes."
        return
    causes = [grade.error or grade.reasons()[0] for grade in erred]
    example = dict(zip(reversed(causes), reversed(erred), strict=True))
    ranked = Counter(causes).most_common()
    yield bullets([f"{n:,} like {code(example[cause].id, 80)}: {code(cause, 300)}" for cause, n in ranked], 5)


def _judge(metrics: Metrics) -> Iterator[str]:
    grade, agree, probes = metrics["grade"], metrics["agree"], metrics["probe"]["probes"]
    lines = [f"Skipped {counted(count, 'label')}: {code(cause)}." for cause, count in agree["skipped"].items()][:5]
    if not (name := grade["judge"] or agree["judge"]):
        yield bullets(lines, 5)
        return
    yield f"### The judge\n\n{code(name, 500)}"
    if grade["judge_is_target"]:
        lines.append("The judge is the target's own model, and may favour its own outputs.")
    if agree["texts"]:
        errors = f", with {counted(agree['errors'], 'judge error')}" if agree["errors"] else ""
        lines.append(
            f"Measured on {counted(agree['texts'], 'labelled text')}{errors}. Raters: {named(agree['raters'])}."
        )
        lines += [
            f"{code(name, 60)}: **{c['verdict']}** ({c['why']})." for name, c in list(agree["criteria"].items())[:20]
        ]
        lines += [f"{code(name)} alone: kappa {figures.statistic(m, 'kappa')}." for name, m in agree["members"].items()]
        lines.append(figures.corrected(agree))
    else:
        lines.append("It is not checked against people. `gradeline label` starts that.")
    biased = {name: probe for name, probe in probes.items() if probe["biased"]}
    lines += [f"Probe {code(name)}: {figures.probe_finding(name, probe)}." for name, probe in biased.items()]
    if (ran := sum(bool(probe["n"]) for probe in probes.values())) and not biased:
        able = any(probe.get("detectable_shift") for probe in probes.values())
        found = f"No bias found by {counted(ran, 'probe')}; `gradeline report` says what they could have seen."
        lines.append(found if able else "The probes had too few texts to show a bias; see `probe.texts`.")
    yield bullets(lines, 50)


def summary(run: Run, baseline: Run | None, *, private: bool) -> str:
    gate, before = run.gate, baseline.metrics if baseline else None
    parts = [f"## gradeline: {gate['verdict']}"]
    parts.append(bullets([f"**{reason['kind']}**: {reason['text']}" for reason in gate["reasons"]], 20) or why(run)[0])
    if not run.metrics["grade"]["cases"]:
        return document(parts)
    parts += _cases(run, private)
    parts += ["### Against the baseline", _changes(run, baseline)] if baseline else ["### This run"]
    parts += [
        metrics_table(before, run.metrics),
        _tags(before, run.metrics),
        *_errors(run, private),
        *_judge(run.metrics),
    ]
    made = run.metrics["generate"]["oldest_output"]
    return document([*parts, "Intervals are 95%." + (f" The oldest output was made on {made}." if made else "")])
