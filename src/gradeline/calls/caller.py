"""Runs drivers: answers their calls from the cache, and pays for the rest."""

import logging
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TypeVar

from gradeline.calls import settings
from gradeline.calls.budget import Budget
from gradeline.calls.cache import Cache, cache_path
from gradeline.calls.dispatch import Dispatch
from gradeline.calls.drivers import Driver
from gradeline.calls.lane import Lane
from gradeline.calls.model import Call, Model
from gradeline.calls.prices import Prices
from gradeline.calls.progress import progress
from gradeline.calls.recovery import ROW_FILES
from gradeline.calls.scheduler import Scheduler, Sender
from gradeline.calls.secrets import Secrets
from gradeline.core.reply import Reply
from gradeline.project.project import Project

log = logging.getLogger(__name__)
T = TypeVar("T")


class Caller:
    """The one path for every call. `in_stage` makes it share the spend cap with the other stages of a run."""

    def __init__(self, project: Project, cache: Cache | None = None, *, in_stage: bool = False) -> None:
        self.project = project
        self.cache = cache or Cache(cache_path(project.root))
        self.in_stage = in_stage
        self.may_batch = settings.batch()
        self.made = 0
        self.replayed = 0
        self._failed: dict[str, Reply] = {}  # errors that are not stored, kept so that one run does not repeat them
        self._lanes: dict[Model, Lane] = {}
        self._refilled_roles: set[str] = set()

    @cached_property
    def prices(self) -> Prices:
        return Prices(self.project.root)

    @cached_property
    def secrets(self) -> Secrets:
        return Secrets(self.project.params.generate.not_secret)

    @cached_property
    def budget(self) -> Budget:
        return Budget(self.project.folder, self.cache if self.in_stage else None)

    @property
    def to_retry(self) -> int:
        """The number of calls that failed without being billed, which the next run makes again."""
        return len(self._failed)

    def run(self, drivers: Iterable[Driver[T]], title: str = "Calling", total: int | None = None) -> Iterator[T]:
        """Gives each driver's result, in order. Drivers are started as results are taken, so any number can be run."""
        with progress(title, total) as advance:
            yield from Scheduler[T](self._look_up, self._sender(), advance).run(drivers)

    def close(self) -> None:
        for model in self._lanes:
            model.close()
        self._lanes = {}
        self.cache.close()

    def _sender(self) -> Sender:
        return Dispatch(self._lane, self.budget, self._keep, may_batch=self.may_batch)

    def _lane(self, call: Call) -> Lane:
        if call.model not in self._lanes:
            self._lanes[call.model] = Lane(call.model, call.role, self.cache, self.prices, self.secrets)
        return self._lanes[call.model]

    def _look_up(self, call: Call) -> Reply | None:
        if call.role not in self._refilled_roles:
            self._refilled_roles.add(call.role)
            self.cache.refill(self.project.root, ROW_FILES[call.role])
        if call.key in self._failed:
            return self._failed[call.key]
        reply = self.cache.get(call.key)
        if reply is None or self._was_wrongly_redacted(reply):
            return None
        self.replayed += 1
        log.debug("%s %s: call %s came from the store.", call.role, call.model.name, call.key)
        return reply

    def _was_wrongly_redacted(self, reply: Reply) -> bool:
        """Whether it lost the value of a variable that has since been declared no secret."""
        return any(name in self.secrets.not_secret for name in reply.redacted or ())

    def _keep(self, replies: list[Reply]) -> None:
        self.cache.put(reply for reply in replies if reply.checksum)
        self._failed.update((reply.key, reply) for reply in replies if not reply.checksum)
        self.made += len(replies)
