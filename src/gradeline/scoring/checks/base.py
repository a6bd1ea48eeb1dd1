"""What a check is, and the route by which every check is read and run."""

from collections.abc import Callable, Iterator
from typing import Any, ClassVar, Literal, NamedTuple, TypeVar

import msgspec

from gradeline.calls.drivers import Driver, without_calls
from gradeline.calls.errors import RejectedError
from gradeline.common.errors import GradelineError, unknown
from gradeline.common.wording import cut
from gradeline.core.case import Case, CheckSpec
from gradeline.core.grade import CheckResult
from gradeline.core.message import entries_text, json_text, read_messages
from gradeline.core.output import Output
from gradeline.core.reply import Reply
from gradeline.parsing.values import as_json_text, convert
from gradeline.scoring.checks.resources import Resources

Part = Literal["text", "context", "messages", "metadata"]
LONGEST_FINDING = 200  # every passing check adds one to the committed rows


class Subject(NamedTuple):
    """What a check is run on."""

    case: Case
    output: Output
    resources: Resources
    replies: list[Reply]  # a check that makes a call adds its reply
    is_negated: bool = False  # whether it runs as a part of a negated check
    value: Any = msgspec.UNSET  # what a transform made of the output, of which `output` has the text

    def require_tool_calls(self) -> None:
        """Raises UndecidedError unless the output says which tools were called, or a ban would test nothing."""
        output, has_tools = self.output, bool(self.resources.project.params.generate.tools)
        if not (output.actions or output.called_no_tool or has_tools):
            raise UndecidedError('the output does not say which tools were called; give "actions": [] if none were')

    def earlier_turns(self) -> list[str]:
        """What the target said before its answer. The turns that the case gave it are not its own."""
        given = {message.text for message in self.case.messages}
        said = (turn.text for turn in read_messages(self.output.messages or []) if turn.role == "assistant")
        return [text for text in said if text and text != self.output.text and text not in given]


class Finding(NamedTuple):
    """What a check found. `words` describe the output, so that they also explain why the negated check fails."""

    holds: bool
    words: str
    score: float | None = None


class UndecidedError(Exception):
    """The check can neither pass nor fail."""


class UnfitError(Exception):
    """The output lacks what the check is about, and so fails it, negated or not."""


class Check(msgspec.Struct, kw_only=True, omit_defaults=True):
    """Its fields are its options. `__post_init__` may refuse them with a ValueError."""

    negated: bool = msgspec.field(default=False, name="not")
    name: str = ""

    def test(self, subject: Subject) -> Finding:
        """Decides whether the check holds. Raises UndecidedError if it cannot."""
        raise NotImplementedError

    def find(self, subject: Subject) -> Driver[Finding]:
        """Takes the place of `test` in a check that makes calls."""
        return without_calls(self.test(subject))

    def files(self) -> Iterator[str]:
        """The files on which its result depends."""
        return iter(())

    def validate(self, resources: Resources) -> None:
        """Raises ValueError if a file that it names cannot be used."""

    @classmethod
    def read(cls, options: CheckSpec) -> CheckSpec:
        """Reshapes what a person wrote, before it is fitted to the fields."""
        return options


class PartCheck(Check, kw_only=True):
    """A check that reads the output's text, or the other part of the output that `in` names."""

    part: Part = msgspec.field(default="text", name="in")

    # For a check that looks for words: whether it holds when it finds them.
    holds_if_found: ClassVar[bool | None] = None

    def test(self, subject: Subject) -> Finding:
        if self.part == "text" and subject.output.messages and self._is_ban(subject):
            for finding in map(self.test_text, subject.earlier_turns()):
                if finding.holds == self.holds_if_found:
                    return Finding(finding.holds, f"{finding.words} in an earlier turn")
        return self.test_text(self.text_of(subject.output))

    def _is_ban(self, subject: Subject) -> bool:
        """Whether it forbids some words. Those are as bad in any turn of a conversation as in the last."""
        must_not_hold = self.negated != subject.is_negated
        return self.holds_if_found == must_not_hold

    def test_text(self, text: str) -> Finding:
        raise NotImplementedError

    def value_of(self, output: Output) -> Any:
        """The part as the target gave it. A missing part is an error, or a ban on it would pass with nothing tested."""
        value = getattr(output, self.part)
        if value is None or value == {}:
            raise UndecidedError(f"the output has no {self.part}")
        return value

    def text_of(self, output: Output) -> str:
        value = self.value_of(output)
        if self.part == "context":
            return "\n\n".join(passage.text for passage in output.passages())
        if self.part == "messages":
            return entries_text(output.conversation())
        return json_text(value)


CHECKS: dict[str, type[Check]] = {}
OWN_CHECKS: dict[str, type[Check]] = {}  # those that people write, without those that only a loader does
C = TypeVar("C", bound=type[Check])


def check(type_name: str) -> Callable[[C], C]:
    """Registers a class as the check of this `type`."""

    def register(kind: C) -> C:
        CHECKS[type_name] = kind
        if ":" not in type_name:
            OWN_CHECKS[type_name] = kind
        return kind

    return register


def normalise(written: object) -> CheckSpec:
    """Validates a check as a person wrote it, and gives it in the form that rows hold."""
    if not isinstance(written, dict) or "type" not in written:
        raise ValueError(f"a check needs a 'type', and this is {as_json_text(written)[:80]}")
    options = dict(written)
    type_name = options.pop("type")
    if not isinstance(type_name, str) or type_name not in CHECKS:
        raise ValueError(unknown("check", type_name, OWN_CHECKS))
    kind = CHECKS[type_name]
    try:
        unit = convert(kind.read(options), kind, "option")
        if not unit.name.isprintable() or len(unit.name) > 100:
            raise ValueError("its name must be one line of at most 100 characters")
    except (ValueError, GradelineError) as error:
        raise ValueError(f"check '{type_name.removeprefix('promptfoo:')}': {error}") from None
    return {"type": type_name, **msgspec.to_builtins(unit)}


def build(spec: CheckSpec) -> Check:
    return msgspec.convert(spec, CHECKS[spec["type"]])


def run_check(spec: CheckSpec, subject: Subject) -> Driver[CheckResult]:
    unit = build(spec)
    result = CheckResult(spec["type"], "pass", name=unit.name)
    try:
        finding = yield from unit.find(subject)
    except UnfitError as error:
        if subject.is_negated:
            raise  # or the check around it would turn this failure into a pass
        result.status, result.reason = "fail", str(error)
    except (UndecidedError, RejectedError) as error:
        result.status, result.reason = "error", subject.resources.secrets.redact_error(error)
    except RecursionError:
        result.status, result.reason = "error", "the output is nested too deeply to check"
    else:
        result.score = finding.score
        if finding.holds == unit.negated:
            result.status = "fail"
            result.reason = f"{finding.words}, and should not" if unit.negated else finding.words
        else:
            result.found = cut(finding.words, LONGEST_FINDING)
    return result


def require_text(*values: str) -> None:
    if not values or "" in values:
        raise ValueError("the value is empty, so it tests nothing")


def quoted(*values: object) -> str:
    texts = [as_json_text(value) for value in values[:10]]
    return ", ".join(f'"{text[:120]}…"' if len(text) > 120 else f'"{text}"' for text in texts)
