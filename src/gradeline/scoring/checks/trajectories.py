"""Checks on all that an agent did, and on what came of it."""

import json
from collections.abc import Iterator
from typing import Any, Literal

from msgspec import UNSET, Struct, field

from gradeline.common.errors import nearest
from gradeline.core.case import CheckSpec
from gradeline.core.message import Action, json_text, parse_arguments
from gradeline.parsing.values import as_texts, plain
from gradeline.scoring.checks import patterns
from gradeline.scoring.checks.base import Check, Finding, Subject, UndecidedError, check
from gradeline.scoring.checks.structure import keep_leading_zeros, same_json

_ARGUMENT_KEYS = ("arguments", "kwargs", "args", "input", "parameters")
MOST_SHOWN = 5
SURELY_A_TYPO = 0.83


class ExpectedCall(Struct, omit_defaults=True):
    name: str
    arguments: dict[str, Any] | None = None  # None allows any

    def is_met_by(self, action: Action, *, whole: bool) -> bool:
        if action.name != self.name:
            return False
        if self.arguments is None:
            return True
        if whole or not isinstance(action.arguments, dict):
            return same_json(action.arguments, self.arguments)
        given = {name: value for name, value in action.arguments.items() if name in self.arguments}
        return same_json(given, self.arguments)


def _expected_call(written: Any) -> CheckSpec:
    if not isinstance(written, dict):
        return {"name": written}
    call = written["function"] if isinstance(written.get("function"), dict) else written
    keys = [key for key in _ARGUMENT_KEYS if call.get(key) is not None]
    # Otherwise arguments under a misspelt key would allow any.
    if not keys and (other := next(iter(call.keys() - {"name", "id", "type", *_ARGUMENT_KEYS}), None)):
        raise ValueError(f"a call has the key '{other}'; write {{name, arguments}}")
    arguments = plain(keep_leading_zeros(parse_arguments(call[keys[0]]))) if keys else None
    return {"name": call.get("name"), "arguments": arguments}


def _shown(calls: list[ExpectedCall] | list[Action]) -> str:
    texts = [f"{call.name} {json_text(call.arguments or '')[:150]}".strip() for call in calls[:MOST_SHOWN]]
    return ", ".join(texts) + (f" and {len(calls) - MOST_SHOWN} more" if len(calls) > MOST_SHOWN else "")


def _near_miss(call: ExpectedCall, made: list[Action]) -> Iterator[str]:
    """Long arguments are cut where they are shown, often before the one that differs."""
    same_tool = (action for action in made if action.name == call.name)
    differences = [list(_differences(action.arguments, call.arguments, call.name)) for action in same_tool]
    if call.arguments and differences:
        yield from min(differences, key=len)[:MOST_SHOWN]


def _pair_up(options: list[list[int]]) -> dict[int, int]:
    """Gives as many expected calls as can be one of their options each. Returns the expected call of each action."""
    taken: dict[int, int] = {}

    def place(expected: int, tried: set[int]) -> bool:
        for action in sorted(options[expected], key=taken.__contains__):
            if action not in tried:
                tried.add(action)
                if action not in taken or place(taken[action], tried):
                    taken[action] = expected
                    return True
        return False

    for expected in range(len(options)):
        place(expected, set())
    return taken


@check("actions")
class Trajectory(Check):
    """The calls of `value`, among others, in order, or with no others. No tool of `never` may be called."""

    value: list[ExpectedCall] | None = None
    match: Literal["subset", "in_order", "exact", "any_order"] = "subset"
    only: list[str] = field(default_factory=list)
    never: list[str] = field(default_factory=list)
    skip_results: str = ""  # a regex; a call whose result matches it had no effect

    @classmethod
    def read(cls, options: CheckSpec) -> CheckSpec:
        if (value := options.get("value")) is None:
            return options
        if isinstance(value, str):
            value = json.loads(value) if value.lstrip().startswith(("[", "{")) else as_texts(value)
        return options | {"value": [_expected_call(call) for call in (value if isinstance(value, list) else [value])]}

    def __post_init__(self) -> None:
        if self.value is None and not self.never:
            raise ValueError("needs `value`, the expected calls, or `never`")
        if self.skip_results:
            patterns.compiled(self.skip_results)
        if self.value and not self._expected() and self.match in ("subset", "in_order"):
            self._refuse_misspelling([call.name.lower() for call in self.value])

    def _refuse_misspelling(self, left_out: list[str]) -> None:
        """With no call left to expect, the check would pass any output."""
        for name in self.only:
            if guess := nearest(name, left_out, cutoff=SURELY_A_TYPO):
                raise ValueError(f"`only` leaves out every expected call; did you mean '{guess}' for '{name}'?")

    def _expected(self) -> list[ExpectedCall]:
        return [call for call in self.value or () if not self.only or call.name in self.only]

    def test(self, subject: Subject) -> Finding:
        if self.never or self.negated or subject.is_negated or not self._expected():
            subject.require_tool_calls()
        if forbidden := [action for action in subject.output.actions if action.name in self.never]:
            return Finding(False, f"called {_shown(forbidden)}")
        if self.value is None:
            return Finding(True, "called no forbidden tool")
        made = [action for action in subject.output.actions if self._counts(action)]
        faults = list(self._faults(self._expected(), made))
        return Finding(not faults, "; ".join(faults) or "made the expected calls")

    def _counts(self, action: Action) -> bool:
        if self.only and action.name not in self.only:
            return False
        has_result = self.skip_results and action.result is not UNSET
        return not (has_result and patterns.find(self.skip_results, json_text(action.result)))

    def _faults(self, expected: list[ExpectedCall], made: list[Action]) -> Iterator[str]:
        whole = self.match in ("exact", "any_order")
        options = [[at for at, action in enumerate(made) if call.is_met_by(action, whole=whole)] for call in expected]
        taken = _pair_up(options)
        met = set(taken.values())
        missing = [call for position, call in enumerate(expected) if position not in met]
        extra = [action for position, action in enumerate(made) if whole and position not in taken]
        if missing:
            yield f"did not call {_shown(missing)}"
            unused = [action for position, action in enumerate(made) if position not in taken]
            yield from _near_miss(missing[0], unused)
        if extra:
            yield f"also called {_shown(extra)}"
        if self.match in ("in_order", "exact") and not (missing or extra):
            remaining = iter(made)
            if not all(any(call.is_met_by(action, whole=whole) for action in remaining) for call in expected):
                yield f"made the expected calls in another order: {', '.join(action.name for action in made[:20])}"


def _differences(found: Any, wanted: Any, path: str) -> Iterator[str]:
    if isinstance(wanted, dict) and wanted and isinstance(found, dict):
        for key, value in wanted.items():
            if key in found:
                yield from _differences(found[key], value, f"{path}.{key}")
            else:
                yield f"{path}.{key} is missing"
    elif not same_json(found, wanted):
        has, needs = (json.dumps(value, ensure_ascii=False)[:100] for value in (found, wanted))
        yield f"{path} is {has}, not {needs}"


@check("state")
class FinalState(Check):
    """The state holds these keys with these values, at any depth. It may hold more."""

    value: dict[str, Any]

    @classmethod
    def read(cls, options: CheckSpec) -> CheckSpec:
        if isinstance(value := options.get("value"), str):
            options = options | {"value": json.loads(value)}
        return dict(keep_leading_zeros(options))

    def test(self, subject: Subject) -> Finding:
        if "state" not in subject.output.metadata:
            raise UndecidedError("the output has no state")
        differences = list(_differences(subject.output.metadata["state"], self.value, "state"))
        return Finding(not differences, "; ".join(differences[:MOST_SHOWN]) or "has that state")
