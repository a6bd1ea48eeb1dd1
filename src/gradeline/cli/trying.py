"""`gradeline try`."""

from collections.abc import Iterator, Mapping, Sequence
from textwrap import indent

from gradeline.calls.caller import Caller
from gradeline.common.errors import GradelineError, unknown
from gradeline.common.terminal import say
from gradeline.core.case import Case
from gradeline.core.grade import Grade
from gradeline.core.message import Entry, json_text
from gradeline.core.sample import OutputRow
from gradeline.inputs import read_inputs
from gradeline.project.project import Project


def _chosen(cases: Mapping[str, Case], ids: Sequence[str], tags: Sequence[str]) -> list[Case]:
    if not (ids or tags):
        raise GradelineError(f"Name some cases or a --tag, such as: {' '.join(list(cases)[:3])}")
    known_tags = {tag for case in cases.values() for tag in case.tags}
    faults = [unknown("case", case_id, cases) for case_id in ids if case_id not in cases]
    faults += [unknown("tag", tag, known_tags) for tag in tags if tag not in known_tags]
    if faults:
        raise GradelineError("\n".join(faults))
    return [case for case in cases.values() if case.id in ids or set(tags) & set(case.tags)]


def _findings(grade: Grade) -> Iterator[str]:
    for check in grade.checks:
        score = "" if check.score is None else f" (score {check.score:.4g})"
        reason = f": {check.reason}" if check.reason else ""
        yield f"{check.status} {check.name}{score}{reason}"
    for name, found in grade.criteria.items():
        yield f"{'pass' if found.passed else 'fail'} {name}: level {found.level}. {found.reason}"
        yield f'     quote{"" if found.quote_found else " (not found in the output)"}: "{found.evidence}"'
    if grade.error:
        yield f"error {grade.error}"
        if grade.replies:
            yield f"      reply: {grade.replies[-1].text}"


def _show(case: Case, prompt: str, output: OutputRow, grade: Grade) -> None:
    status = "ungraded" if case.is_ungraded and not output.error else grade.status
    say(f"=== {case.id}: {status}" + ("" if grade.score is None else f", score {grade.score:.0f}"))
    day = output.replies[-1].day if output.replies else ""
    sections = [
        Entry("Prompt", prompt),
        Entry("Input", case.input_text),
        Entry("Thinking", output.thinking),
        *output.sections(),
        Entry(f"Output (made {day})" if day else "Output", output.text or "(empty)"),
        Entry("Metadata", json_text(output.metadata) if output.metadata else ""),
        Entry("Grade", "\n".join(_findings(grade))),
    ]
    for title, text in sections:
        if text:
            say(f"{title}:\n{indent(text.rstrip(), '  ')}")
    say()


def try_cases(project: Project, ids: Sequence[str], tags: Sequence[str]) -> None:
    inputs = read_inputs(Caller(project))
    with inputs.suite as suite:
        suite.caller.may_batch = False
        cases = _chosen({**suite.cases, **inputs.ungraded}, ids, tags)
        outputs = list(suite.generate((case, 0) for case in cases))
        grades = list(suite.grade(zip(cases, outputs, strict=True)))
        last_prompt = ""
        for case, output, grade in zip(cases, outputs, grades, strict=True):
            prompt = suite.target.prompt_for(case)
            _show(case, "" if prompt == last_prompt else prompt, output, grade)
            last_prompt = prompt
