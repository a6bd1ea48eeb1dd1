"""A caller that counts the calls which the cache cannot answer, and makes none."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

from gradeline.calls.caller import Caller
from gradeline.calls.model import Call, Model, Role
from gradeline.calls.scheduler import Sender
from gradeline.core.reply import Extras, Reply
from gradeline.project.project import Project

MADE_UP_CONTEXT = 60  # times the length of a key


@dataclass
class Need:
    """The calls that one model would get."""

    model: Model
    role: Role
    calls: int = 0
    request_bytes: int = 0


class _Counter:
    """Takes the place of whatever would send the calls."""

    wants_all_calls_first = False

    def __init__(self, counted: set[str]) -> None:
        self.needs: dict[Model, Need] = {}
        self._counted = counted
        self._made_up: list[Reply] = []

    def add(self, call: Call) -> None:
        if call.key not in self._counted:
            self._counted.add(call.key)
            need = self.needs.setdefault(call.model, Need(call.model, call.role))
            need.calls += 1
            need.request_bytes += call.size
        # A made-up output lets the judge's calls be counted too. An error keeps the judge from being asked again.
        error = "planned" if call.role == "judge" else None
        reply = Reply(key=call.key, text=call.key * 12, model=call.model.stored_name, error=error)
        if call.role == "target" and call.model.is_own_code:
            reply.extras = Extras(context=[call.key * MADE_UP_CONTEXT])  # a judge may need some
        self._made_up.append(reply)

    def collect(self) -> list[Reply]:
        replies, self._made_up = self._made_up, []
        return replies

    def close(self) -> None:
        self._made_up = []


class Planner(Caller):
    """Planners that are given the same `counted` count each call once among them."""

    def __init__(self, project: Project, counted: set[str] | None = None) -> None:
        super().__init__(project)
        self._counter = _Counter(set() if counted is None else counted)

    def take_needs(self) -> list[Need]:
        """What has been asked for since this was last called."""
        needs, self._counter.needs = self._counter.needs, {}
        return list(needs.values())

    def _progress(self, title: str, total: int | None) -> AbstractContextManager[Callable[[int], None]]:
        return nullcontext(lambda _: None)

    def _sender(self) -> Sender:
        return self._counter
