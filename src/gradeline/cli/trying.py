"""`gradeline try`."""

from collections.abc import Iterator, Sequence
from textwrap import indent

from gradeline.calls.caller import Caller
from gradeline.common.errors import GradelineError, unknown
from gradeline.common.terminal import say
from gradeline.core.rows import Case, Grade, Output, action_lines
from gradeline.inputs import read_inputs


def _chosen(cases: dict[str, Case], ids: Sequence[str], tags: Sequence[str]) -> list[Case]:
    known_tags = {tag for case in cases.values() for tag in case.tags}
    faults = [unknown("case", name, cases) for name in ids if name not in cases]
    faults += [unknown("tag", tag, known_tags) for tag in tags if tag not in known_tags]
    if faults or not (ids or tags):
        raise GradelineError("\n".join(faults) or f"Name some cases or a --tag, such as: {' '.join(list(cases)[:3])}")
    return [case for case in cases.values() if case.id in ids or set(tags) & set(case.tags)]


def _findings(grade: Grade) -> Iterator[str]:
    for check in grade.checks:
        yield f"{check.status} {check.type}{': ' + check.reason if check.reason else ''}"
    for name, score in grade.criteria.items():
        yield f"{'pass' if score.passed else 'fail'} {name}: level {score.level}. {score.reason}"
        yield f'     quote{"" if score.quote_found else " (not found in the output)"}: "{score.evidence}"'
    if grade.error:
        yield f"error {grade.error}"
        yield from (f"      reply: {reply.text}" for reply in grade.replies[-1:])


def _show(case: Case, prompt: str, output: Output, grade: Grade) -> None:
    say(f"=== {case.id}: {grade.status}" + ("" if grade.score is None else f", score {grade.score:.0f}"))
    actions = action_lines(output.actions)
    parts = {"Prompt": prompt, "Input": case.input_text, "Thinking": output.thinking, "Actions": actions}
    parts |= {f"Output (made {output.at})" if output.at else "Output": output.text or "(empty)"}
    for title, text in (parts | {"Grade": "\n".join(_findings(grade))}).items():
        if text:
            say(f"{title}:\n{indent(text.rstrip(), '  ')}")
    say()


def try_cases(ids: Sequence[str], tags: Sequence[str]) -> None:
    suite = read_inputs(Caller()).suite
    suite.caller.may_batch = False
    cases = _chosen(suite.cases, ids, tags)
    outputs = suite.generate([(case, 0) for case in cases])
    last_prompt = ""
    for case, output, grade in zip(cases, outputs, suite.grade(outputs), strict=True):
        prompt = suite.target.prompt.for_case(case) if suite.target.model else ""
        _show(case, prompt if prompt != last_prompt else "", output, grade)
        last_prompt = prompt
