"""Checks on the tools that a target called."""

from typing import Annotated, Any

from msgspec import Meta, field

from gradeline.core.rows import Action, Case, Reply
from gradeline.parsing.values import as_json_text
from gradeline.scoring.checks.base import Check, Finding, Spec, check
from gradeline.scoring.checks.structure import keep_leading_zeros, same_json
from gradeline.scoring.checks.text import require_text


@check("action")
class CalledTool(Check):
    """One tool, with these among its arguments and exactly `count` times; or several, in that order."""

    value: list[str]
    arguments: dict[str, Any] = field(default_factory=dict)
    count: Annotated[int, Meta(ge=0)] | None = None

    @classmethod
    def read(cls, options: Spec) -> Spec:
        return dict(keep_leading_zeros(options))

    def __post_init__(self) -> None:
        require_text(*self.value)
        if len(self.value) > 1 and (self.arguments or self.count is not None):
            raise ValueError("arguments and count go with one tool, not with an order of several")

    def _fits(self, action: Action) -> bool:
        given = action.arguments if isinstance(action.arguments, dict) else {}
        fit = all(key in given and same_json(given[key], value) for key, value in self.arguments.items())
        return fit and action.name == self.value[0]

    def test(self, case: Case, output: Reply) -> Finding:
        names = [action.name for action in output.actions]
        called = f"called {', '.join(names[:20]) or 'no tool'}"
        if len(self.value) > 1:
            remaining = iter(names)
            in_order = all(name in remaining for name in self.value)
            return in_order, called + ("" if in_order else f", not {' then '.join(self.value)}")
        times = sum(map(self._fits, output.actions))
        wanted = f"{self.value[0]} with {as_json_text(self.arguments)}" if self.arguments else self.value[0]
        if not times and self.count != 0:
            return False, f"{called}, and never {wanted}"
        return self.count in (None, times), f"called {wanted} {times} times" + (
            f" ({self.count} needed)" if self.count is not None else ""
        )
