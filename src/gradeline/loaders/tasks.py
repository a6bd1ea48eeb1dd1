"""Task lists, in the form of Anthropic's cwc-workshops."""

from collections.abc import Iterator, Mapping
from typing import Any

from gradeline.common.errors import unknown
from gradeline.parsing.values import as_text
from gradeline.scoring.checks import OWN_CHECKS
from gradeline.scoring.checks.structure import keep_leading_zeros

BUDGETS = {"budget_ms": "max_ms", "budget_turns": "max_turns", "budget_tokens": "max_tokens"}
KEYS = (
    "id",
    "name",
    "description",
    "prompt",
    "grader",
    "expected",
    "tags",
    "vars",
    "output",
    "user",
    "state",
    *BUDGETS,
)


def is_task(written: dict[str, Any]) -> bool:
    return "grader" in written


def _move_budgets_to_checks(options: dict[str, Any], case: dict[str, Any]) -> None:
    case["checks"] += [{"type": kind, "value": options.pop(key)} for key, kind in BUDGETS.items() if key in options]


def _take(options: dict[str, Any], key: str, grader: str) -> Any:
    if key not in options:
        raise ValueError(f"the grader '{grader}' needs expected.{key}")
    return options.pop(key)


def _parts(checks: Any) -> Iterator[tuple[str, dict[str, Any]]]:
    """The grader of each check of a composite, with its options, which may stand beside it or under `expected`."""
    for part in checks if isinstance(checks, list) else [checks]:
        if not (isinstance(part, dict) and is_task(part)):
            raise ValueError("each check of a composite needs its own grader")
        rest = {key: value for key, value in part.items() if key not in ("grader", "expected")}
        inner = part.get("expected", {})
        yield as_text(part["grader"]), rest | (inner if isinstance(inner, dict) else {"value": inner})


def _options_in(expected: Any) -> dict[str, Any]:
    if isinstance(expected, dict):
        return dict(expected)
    return {} if expected is None else {"value": expected}


def _add_grader(grader: str, expected: Any, case: dict[str, Any], graders: Mapping[str, str]) -> None:
    options = _options_in(expected)
    if grader == "wall_budget" and "budget_ms" not in options:
        raise ValueError("the grader 'wall_budget' needs expected.budget_ms")
    _move_budgets_to_checks(options, case)
    options.pop("why", None)
    if grader in graders:
        given = keep_leading_zeros(options)
        case["checks"].append({"type": "python", "name": grader, "value": graders[grader], "options": given})
        return
    if grader in OWN_CHECKS:
        case["checks"].append({"type": grader, **options})
        return
    if grader == "regex_present":
        pattern = _take(options, "pattern", grader)
        case["checks"].append({"type": "regex", "value": pattern, "ignore_case": True, **options})
        return
    if grader == "llm_judge":
        case["rubric"].append(_take(options, "rubric", grader))
    elif grader == "composite":
        for part, own in _parts(_take(options, "checks", grader)):
            _add_grader(part, own, case, graders)
    elif grader != "wall_budget":
        raise ValueError(
            f"the grader '{grader}' is not built in; write it as a Python check, and name that in params.yaml: "
            f"data.graders: {{{grader}: 'src/graders.py:{grader}'}}"
        )
    if options:
        raise ValueError(f"the grader '{grader}' takes no '{next(iter(options))}'")


def from_task(task: dict[str, Any], graders: Mapping[str, str]) -> dict[str, Any]:
    if unknown_keys := [key for key in task if key not in KEYS]:
        raise ValueError("; ".join(unknown("key", key, KEYS) for key in unknown_keys))
    case: dict[str, Any] = {
        key: task[key] for key in ("id", "name", "tags", "vars", "output", "user", "state") if key in task
    }
    case |= {"input": task.get("prompt"), "checks": [], "rubric": []}
    _add_grader(as_text(task["grader"]), task.get("expected"), case, graders)
    _move_budgets_to_checks(dict(task), case)
    return case
