"""promptfoo's tests. Each assertion keeps promptfoo's meaning, or is refused by name."""

import csv
import math
import re
from collections.abc import Callable, Iterator
from itertools import product
from typing import Any

from gradeline.parsing.templates import PLACEHOLDER, fill
from gradeline.parsing.values import as_json_text, as_text, plain

Spec = dict[str, Any]
MOST_COMBINATIONS = 10_000
_TEST_KEYS = ("description", "vars", "assert", "metadata", "providerOutput", "id", "tags")
_ASSERTION_KEYS = ("type", "value", "threshold", "metric", "weight", "assert")
# A cell that starts with one of these is an assertion. Any other text is one for equality.
_OTHER_TYPES = (
    "agent-rubric answer-relevance bleu classifier contains-html contains-json contains-sql contains-xml "
    "context-faithfulness context-recall context-relevance conversation-relevance eval factuality file finish-reason "
    "fn g-eval gleu guardrails is-html is-refusal is-sql is-valid-function-call is-valid-openai-function-call "
    "is-valid-openai-tools-call is-xml javascript meteor model-graded-closedqa model-graded-factuality moderation "
    "perplexity perplexity-score pi python rouge-l rouge-n rouge-s ruby search-rubric similar skill-used "
    "tool-call-f1 trace-error-spans trace-span-count trace-span-duration trajectory webhook"
).replace(" ", "|")


def is_test(written: Spec) -> bool:
    return "assert" in written


def _listed(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    return [item.strip() for item in next(csv.reader([value], skipinitialspace=True), []) if item.strip()]


def _equals(value: Any, _: Any) -> Spec:
    if isinstance(value, dict | list):
        return {"type": "json_path", "path": "$", "value": value}
    return {"type": "equals", "value": value, "strip": False}


def _regex(value: Any, _: Any) -> Spec:
    """In JavaScript, `$` is the very end, and \\d, \\w and \\b know ASCII alone."""
    token = r"\\.|\[(?:\\.|[^\]\\])*\]|\$"
    pattern = re.sub(token, lambda found: r"\Z" if found[0] == "$" else found[0], as_text(value))
    return {"type": "regex", "value": f"(?a){pattern}" if re.search(r"\\[dwbDWB]", pattern) else pattern}


def _word_count(value: Any, _: Any) -> Spec:
    bounds = value if isinstance(value, dict) else {"min": value, "max": value}
    return {"type": "all", "value": [{"type": f"{side}_words", "value": count} for side, count in bounds.items()]}


def _containing(kind: str, ignore_case: bool) -> Callable[[Any, Any], Spec]:
    read = _listed if kind != "contains" else lambda value: value
    return lambda value, _: {"type": kind, "value": read(value), "ignore_case": ignore_case}


_CHECKS: dict[str, Callable[[Any, Any], Spec]] = {
    **{
        f"{prefix}{kind.replace('_', '-')}": _containing(kind, bool(prefix))
        for kind in ("contains", "contains_all", "contains_any")
        for prefix in ("", "i")
    },
    "equals": _equals,
    "regex": _regex,
    "word-count": _word_count,
    "starts-with": lambda value, _: {"type": "starts_with", "value": value, "strip": False},
    "is-json": lambda value, _: {"type": "json_schema", "value": value} if value else {"type": "json"},
    "levenshtein": lambda value, limit: {"type": "overlap", "value": value, "max_edits": 5 if limit is None else limit},
    "latency": lambda _, limit: {"type": "max_ms", "value": limit},
    "cost": lambda _, limit: {"type": "max_usd", "value": limit},
}
_CELL = re.compile(
    rf"((?:not-)?(?:{'|'.join([*_CHECKS, _OTHER_TYPES, 'llm-rubric', 'grade'])}))(?:\(([\d.]+)\))?(?::(.*))?",
    re.DOTALL,
)


def _rendered(value: Any, variables: Spec) -> Any:
    if isinstance(value, list):
        return [_rendered(item, variables) if isinstance(item, str) else item for item in value]
    if not isinstance(value, str):
        return value
    if value.startswith(("file://", "package:")) or "{%" in value or "{{" in PLACEHOLDER.sub("", value):
        raise ValueError(f"'{value[:60]}' needs promptfoo's file loading or template logic; write the value out")
    return fill(value, variables)


def _add_assertion(assertion: Any, case: Spec) -> None:
    if not isinstance(assertion, dict) or not isinstance(name := assertion.get("type"), str):
        raise ValueError(f"an assertion needs a type, and this is {as_json_text(assertion)[:60]}")
    kind = name.removeprefix("not-")
    if kind not in _CHECKS and name not in ("llm-rubric", "assert-set"):
        why = "it needs embeddings" if kind.startswith("similar") else "gradeline has no check with its meaning"
        raise ValueError(f"promptfoo's assertion '{name}' cannot be honoured: {why}; use a `python` check or a rubric")
    refused = [key for key in assertion if key not in _ASSERTION_KEYS]
    if plain(assertion.get("weight")) == 0:
        refused.append("weight")
    if "threshold" in assertion and kind not in _CHECKS:
        refused.append("threshold")
    if refused:
        raise ValueError(f"promptfoo's '{refused[0]}' on the assertion '{name}' cannot be honoured")
    value = _rendered(assertion.get("value"), case["vars"])
    if name == "assert-set":
        for part in assertion.get("assert") or []:
            _add_assertion(part, case)
    elif name == "llm-rubric":
        case["rubric"].append(value)
    else:
        case["checks"].append(_CHECKS[kind](value, assertion.get("threshold")) | {"not": name != kind})


def _combinations(variables: Spec) -> Iterator[Spec]:
    """promptfoo runs a test once for each item of a var that lists strings."""
    choices = [v if isinstance(v, list) and v and isinstance(v[0], str) else [v] for v in variables.values()]
    if math.prod(map(len, choices)) > MOST_COMBINATIONS:
        raise ValueError(f"its vars make more than the limit of {MOST_COMBINATIONS:,} combinations")
    for values in product(*choices):
        if file := next((v for v in values if isinstance(v, str) and v.startswith("file://")), None):
            raise ValueError(f"the var '{file}' needs promptfoo's file loading; write the value out")
        yield dict(zip(variables, values, strict=True))


def _parts(test: Spec) -> tuple[Spec, list[Any]]:
    if refused := [key for key, value in test.items() if key not in _TEST_KEYS and value not in ({}, None)]:
        raise ValueError(f"promptfoo's '{refused[0]}' on a test cannot be honoured")
    variables, assertions = test.get("vars") or {}, test.get("assert") or []
    if not (isinstance(variables, dict) and isinstance(assertions, list)):
        raise ValueError("vars must be a mapping and assert a list")
    return variables, assertions


def from_test(test: Spec, default_test: Spec) -> Iterator[Spec]:
    (default_vars, default_assertions), (variables, assertions) = _parts(default_test), _parts(test)
    for chosen in _combinations(default_vars | variables):
        case: Spec = {key: test.get(key) for key in ("id", "tags")}
        case |= {"name": test.get("description"), "output": test.get("providerOutput")}
        case |= {"vars": chosen, "checks": [], "rubric": []}
        for assertion in (*default_assertions, *assertions):
            _add_assertion(assertion, case)
        yield case


def _cell_assertion(cell: str) -> Spec:
    if not (parts := _CELL.fullmatch(cell)) or (parts[1] in ("grade", "fn", "eval", "file") and parts[3] is None):
        return {"type": "equals", "value": cell}
    assertion: Spec = {"type": "llm-rubric" if parts[1] == "grade" else parts[1], "value": (parts[3] or "").strip()}
    if parts[1].endswith(("levenshtein", "latency", "cost")):
        threshold = float(parts[2] or 0.75)  # promptfoo's default in a cell
        assertion["threshold"] = int(threshold) if parts[1].endswith("levenshtein") else threshold
    return assertion


def from_row(header: list[str], cells: list[str]) -> Spec:
    test: Spec = {"vars": {}, "assert": []}
    for name, cell in zip(header, cells, strict=True):
        lowered = name.lower()
        if not name.startswith("__"):
            test["vars"] |= {name: cell} if name else {}
        elif not cell.strip() or lowered.startswith(("__metadata", "__metric")):
            continue
        elif lowered.startswith("__expected"):
            test["assert"].append(_cell_assertion(cell.strip()))
        else:
            test[{"__description": "description", "__provideroutput": "providerOutput"}.get(lowered, name)] = cell
    return next(from_test(test, {}))
