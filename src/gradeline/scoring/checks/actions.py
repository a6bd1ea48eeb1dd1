"""Checks on the tools that a target called."""

from typing import Annotated, Any

from msgspec import Meta, field

from gradeline.common.wording import counted
from gradeline.core.case import CheckSpec
from gradeline.core.message import Action
from gradeline.parsing.values import as_json_text
from gradeline.scoring.checks.base import Check, Finding, Subject, UndecidedError, check, require_text
from gradeline.scoring.checks.structure import keep_leading_zeros, same_json


def _summary(actions: list[Action]) -> str:
    return f"called {', '.join(action.name for action in actions[:20]) or 'no tool'}"


@check("action")
class CalledTool(Check):
    """One tool, with these among its arguments and exactly `count` times; or several, in that order."""

    value: list[str]
    arguments: dict[str, Any] = field(default_factory=dict)
    count: Annotated[int, Meta(ge=0)] | None = None

    @classmethod
    def read(cls, options: CheckSpec) -> CheckSpec:
        return dict(keep_leading_zeros(options))

    def __post_init__(self) -> None:
        require_text(*self.value)
        if len(self.value) > 1 and (self.arguments or self.count is not None):
            raise ValueError("arguments and count go with one tool, not with an order of several")

    def test(self, subject: Subject) -> Finding:
        if self.negated or subject.is_negated or self.count == 0:
            subject.require_tool_calls()
        actions = subject.output.actions
        return self._test_order(actions) if len(self.value) > 1 else self._test_one_tool(actions)

    def _test_order(self, actions: list[Action]) -> Finding:
        remaining = (action.name for action in actions)
        if all(name in remaining for name in self.value):
            return Finding(True, _summary(actions))
        return Finding(False, f"{_summary(actions)}, not {' then '.join(self.value)}")

    def _test_one_tool(self, actions: list[Action]) -> Finding:
        (tool,) = self.value
        calls = [action for action in actions if action.name == tool]
        times = sum(self._has_arguments(action) for action in calls)
        is_ban = self.negated or self.count == 0
        if is_ban and self.arguments and not times and any(not isinstance(call.arguments, dict) for call in calls):
            raise UndecidedError(f"{tool} was called with arguments that are not a JSON object")
        wanted = f"{tool} with {as_json_text(self.arguments)}" if self.arguments else tool
        if not times and self.count != 0:
            return Finding(False, f"{_summary(actions)}, and never {wanted}")
        if self.count is None:
            return Finding(True, f"called {wanted} {counted(times, 'time')}")
        return Finding(times == self.count, f"called {wanted} {counted(times, 'time')} ({self.count} needed)")

    def _has_arguments(self, action: Action) -> bool:
        given = action.arguments if isinstance(action.arguments, dict) else {}
        return all(key in given and same_json(given[key], value) for key, value in self.arguments.items())
