"""Data sets of other tools. They are not guessed at: each gets one message, with the lines that make it load."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from gradeline.common.errors import GradelineError
from gradeline.loaders.context import Context
from gradeline.loaders.entries import FIELDS
from gradeline.loaders.fields import parse_cell
from gradeline.loaders.tables import column_name
from gradeline.scoring.checks import OWN_CHECKS

# What OpenAI evals, Inspect, Ragas, DeepEval, pydantic-evals and LangSmith call each field, likeliest first.
_INPUTS = ("input", "user_input", "inputs", "question", "query", "prompt")
_REFERENCES = (
    "expected",
    "target",
    "ideal",
    "expected_output",
    "reference",
    "ground_truth",
    "ground_truths",
    "reference_answer",
    "expected_answer",
    "correct_answer",
    "reference_outputs",
    "outputs",
)
_OUTPUTS = ("output", "actual_output", "response", "completion")
_RETRIEVED = ("retrieval_context", "retrieved_contexts", "contexts")
_CONVERSATIONS = ("messages", "conversations", "conversation")
_FOREIGN_CHECKS = ("evaluators", "scorers", "metrics")
_ANSWERS = {*_REFERENCES, *_OUTPUTS} - {*FIELDS}
_FLATTENED = re.compile(r"(input|output)s?[_.]\w+")  # as LangSmith writes a CSV
NAMES = {*_INPUTS, *_ANSWERS, *_RETRIEVED, *_CONVERSATIONS, "answer", "item"} - {*FIELDS}


class ForeignError(GradelineError):
    """It is about a whole file, of which no more is read."""


def is_foreign_name(name: str) -> bool:
    return name in NAMES or bool(_FLATTENED.fullmatch(name))


def _in_prompts(context: Context) -> set[str]:
    names = (*context.usage.prompt_vars, *context.usage.judge_vars)
    return {column_name(name.removeprefix("vars.").partition(".")[0]) for name in names}


def is_foreign_row(row: Mapping[str, Any]) -> bool:
    return any(key not in FIELDS and is_foreign_name(key.lower()) for key in row)


def is_foreign_table(names: list[str], context: Context) -> bool:
    """Whether a column that would be a var holds answers, which the judge would miss or the target be handed."""
    unused = set(names) - _in_prompts(context) - set(map(column_name, context.check_vars))
    if "input" in names:
        return bool(unused & _ANSWERS)
    if unused == set(names) and not unused & ({*FIELDS, *OWN_CHECKS} - {"user", "state"}):
        return True
    return any(name in _ANSWERS or name == "answer" or name.startswith(("output_", "outputs.")) for name in unused)


def ends_with_answer(conversation: Any) -> bool:
    last = conversation[-1] if isinstance(conversation, list) and conversation else None
    return isinstance(last, dict) and last.get("role", last.get("from")) in ("assistant", "gpt")


def conversation_columns(names: list[str], context: Context) -> list[int]:
    """Those that would be the input. One that ends with the answer is a log, and the target must not get it whole."""
    unused = set() if "input" in names else set(_CONVERSATIONS) - _in_prompts(context)
    return [position for position, name in enumerate(names) if name in unused]


class _Proposal:
    """Works out, from one row, the `data.fields` that would make another tool's file load."""

    def __init__(self, row: Mapping[str, Any], context: Context) -> None:
        self.context = context
        item = parse_cell(row.get("item"))
        self.prefix = "item." if isinstance(item, dict) else ""
        given = item if isinstance(item, dict) else row
        self.unmapped = {key: parse_cell(value) for key, value in given.items() if key}
        self.fields: dict[str, str] = {}
        self.reference: Any = None
        self.in_prompts = _in_prompts(context)

    def take(self, field: str, names: tuple[str, ...], *, keep: bool = True) -> Any:
        """Maps the first of some names that the row has, and returns its value."""
        by_name = {column_name(key): key for key in self.unmapped}
        usable = (name for name in names if name in by_name and (field == "input" or name not in self.in_prompts))
        if (name := next(usable, None)) is None:
            return None
        key = by_name[name]
        value, path = self.unmapped.pop(key), self.prefix + key
        if name in self.in_prompts and name != "input":
            self.fields[f"vars.{key}"] = path
        if name.endswith("puts") and isinstance(value, dict) and len(value) == 1:  # LangSmith wraps a single value
            ((inner, value),) = value.items()
            path += f".{inner}"
        if keep:
            self.fields[field] = path
        return "" if value is None else value

    def flattened(self, kind: str) -> tuple[str, ...]:
        return tuple(
            name for name in map(column_name, self.unmapped) if _FLATTENED.fullmatch(name) and name.startswith(kind)
        )

    def take_conversation(self) -> None:
        messages = self.take("input", _CONVERSATIONS)
        if not ends_with_answer(messages):
            return
        path = self.fields["input"]
        self.fields["input"] = f"{path}[:-1]"  # its last turn is the answer
        if self.context.usage.is_stored:
            self.fields["output.messages"] = path
        else:
            text_key = "value" if "from" in messages[-1] else "content"
            self.fields["expected"] = f"{path}[-1].{text_key}"
            self.reference = ""

    def map_all(self) -> None:
        is_stored = self.context.usage.is_stored
        for name in ("id", "name"):
            self.take(name, (name,))
        if self.take("input", _INPUTS + self.flattened("input")) is None:
            self.take_conversation()
        if (reference := self.take("expected", _REFERENCES + self.flattened("output"))) is not None:
            self.reference = reference
        has_reference = "expected" in self.fields
        output = self.take("output.text", _OUTPUTS + (("answer",) if has_reference else ()), keep=is_stored)
        if not has_reference:
            self.reference = self.take("output.text" if is_stored and output is None else "expected", ("answer",))
        self.take("output.context", _RETRIEVED, keep=is_stored)
        for name in ("tags", "checks", "rubric", "rubric_file"):
            self.take(name, (name,))
        if "input" in self.fields:  # or they would be made into the input
            rest = (key for key in self.unmapped if column_name(key) not in _FOREIGN_CHECKS)
        else:
            rest = (key for key in self.unmapped if column_name(key) in self.in_prompts)
        self.fields |= {f"vars.{key}": self.prefix + key for key in rest}

    def lines(self) -> Iterator[str]:
        yield from ("data:", "  fields:")
        for field, path in self.fields.items():
            yield f"    {_yaml(field)}: {_yaml(path)}"
        if "expected" in self.fields and not self.is_tested:
            kind = "one_of" if isinstance(self.reference, list) else "equals"
            yield "  checks:  # or a looser check, or set judge.rubric"
            yield f"    - {{type: {kind}, value: '{{{{ expected }}}}'}}"

    @property
    def is_tested(self) -> bool:
        by_own = self.fields.keys() & {"checks", "rubric", "rubric_file"}
        return bool(by_own) or self.context.has_shared_checks or self.context.usage.has_default_rubric


def _yaml(text: str) -> str:
    return text if re.fullmatch(r"[A-Za-z_][\w.]*", text) else json.dumps(text, ensure_ascii=False)


def how_to_load(place: str, row: Mapping[str, Any], context: Context) -> ForeignError:
    """The error that gives the params with which a file would load. `row` is the file's first."""
    proposal = _Proposal(row, context)
    proposal.map_all()
    foreign_names = ", ".join(f"'{key}'" for key in row if is_foreign_name(column_name(key)))
    sentences = [f"{place}: these rows name things as another tool does ({foreign_names})."]
    if checks := [key for key in row if key in _FOREIGN_CHECKS and row[key]]:
        sentences.append(f"Their '{checks[0]}' are not read.")
    if not proposal.is_tested and "expected" not in proposal.fields:
        sentences.append("They also need data.checks or judge.rubric, to say what is tested.")
    sentences.append("To keep a column as a var, write `vars.` before its name. To load them, add to params.yaml:")
    return ForeignError("\n".join([" ".join(sentences), *proposal.lines()]))
