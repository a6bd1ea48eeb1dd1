"""What a check is, and the route by which every check is read and run."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import msgspec

from gradeline.calls.model import RejectedError
from gradeline.calls.replies import redact
from gradeline.common.errors import GradelineError, unknown
from gradeline.core.rows import Case, CheckResult, Reply
from gradeline.parsing.values import as_json_text, convert

Spec = dict[str, Any]
Finding = tuple[bool, str]


class Check(msgspec.Struct, kw_only=True, omit_defaults=True):
    """Its fields are its options. `__post_init__` may refuse them with a ValueError."""

    negated: bool = msgspec.field(default=False, name="not")

    def test(self, case: Case, output: Reply) -> Finding:
        """Whether it holds, and what was found, worded so that it also explains the negated check's failure."""
        raise NotImplementedError

    def files(self) -> Iterator[str]:
        """The files on which its result hangs."""
        return iter(())

    @classmethod
    def read(cls, options: Spec) -> Spec:
        """A chance to reshape what a person wrote before it is fitted to the fields."""
        return options


class UndecidedError(Exception):
    """The check can neither pass nor fail."""


CHECKS: dict[str, type[Check]] = {}
C = TypeVar("C", bound=type[Check])


def check(name: str) -> Callable[[C], C]:
    def register(kind: C) -> C:
        CHECKS[name] = kind
        return kind

    return register


def normalise(written: object) -> Spec:
    """A check as a person wrote it, validated, in the form that rows hold."""
    if not isinstance(written, dict) or "type" not in written:
        raise ValueError(f"a check needs a 'type', and this is {as_json_text(written)[:80]}")
    options = dict(written)
    name = options.pop("type")
    if not isinstance(name, str) or name not in CHECKS:
        raise ValueError(unknown("check", name, CHECKS))
    try:
        return {"type": name, **msgspec.to_builtins(convert(CHECKS[name].read(options), CHECKS[name], "option"))}
    except (ValueError, GradelineError) as error:
        raise ValueError(f"check '{name}': {error}") from None


def build(spec: Spec) -> Check:
    return msgspec.convert(spec, CHECKS[spec["type"]])


def run_check(spec: Spec, case: Case, output: Reply) -> CheckResult:
    unit = build(spec)
    try:
        holds, found = unit.test(case, output)
    except (UndecidedError, RejectedError) as error:
        return CheckResult(spec["type"], "error", redact(str(error)))
    except RecursionError:
        return CheckResult(spec["type"], "error", "the output is nested too deeply to check")
    if holds != unit.negated:
        return CheckResult(spec["type"], "pass")
    return CheckResult(spec["type"], "fail", f"{found}, and should not" if unit.negated else found)


def quoted(*values: object) -> str:
    texts = [as_json_text(value) for value in values[:10]]
    return ", ".join(f'"{text[:120]}…"' if len(text) > 120 else f'"{text}"' for text in texts)
