"""Runs drivers: answers their calls from the cache, and pays for the rest."""

import logging
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, suppress
from functools import cached_property
from typing import TypeVar

from msgspec import structs

from gradeline.calls import settings
from gradeline.calls.budget import Budget
from gradeline.calls.cache import Cache, cache_path
from gradeline.calls.dispatch import Dispatch
from gradeline.calls.drivers import Driver
from gradeline.calls.health import Health
from gradeline.calls.lane import Lane, LaneParts
from gradeline.calls.ledger import Ledger
from gradeline.calls.limits import most_connections
from gradeline.calls.model import Call, Model, Role
from gradeline.calls.own_code.context import OwnCode
from gradeline.calls.own_code.guardian import Guardian
from gradeline.calls.own_code.tracker import Tracker
from gradeline.calls.prices import Prices
from gradeline.calls.progress import progress
from gradeline.calls.ramped_lane import RampedLane
from gradeline.calls.recovery import ROW_FILES
from gradeline.calls.replies import finish
from gradeline.calls.scheduler import Scheduler, Sender
from gradeline.calls.secrets import Secrets
from gradeline.calls.tariff import Tariff
from gradeline.calls.throttle import Throttle
from gradeline.common.errors import GradelineError
from gradeline.core.gate import Recheck
from gradeline.core.grade import Judgement
from gradeline.core.reads import Reads
from gradeline.core.reply import Reply
from gradeline.core.sample import OutputRow
from gradeline.project.current import CurrentInputs
from gradeline.project.project import Project
from gradeline.project.variables import read_env_file

log = logging.getLogger(__name__)
T = TypeVar("T")
SECTIONS: dict[Role, str] = {"target": "generate", "judge": "judge", "user": "generate"}
WithReplies = OutputRow | Judgement | Recheck


class Caller:
    """The one path for every call. `in_stage` makes it share the spend cap with the other stages of a run."""

    def __init__(self, project: Project, cache: Cache | None = None, *, in_stage: bool = False) -> None:
        self.project = project
        self.cache = cache or Cache(cache_path(project))
        self.in_stage = in_stage
        self.may_batch = settings.batch()
        self.made = 0
        self.replayed = 0
        self.made_optional = 0
        self._replayed_by_model: Counter[Model] = Counter()
        self._made_keys: set[str] = set()
        self._optional: set[Model] = set()
        self.current = CurrentInputs(project)
        self._ledger = Ledger(self.cache.path.parent)
        self._guardian = Guardian()
        self._own_code: dict[Role, OwnCode] = {}
        self._failed: dict[str, Reply] = {}  # errors that are not stored, kept so that one run does not repeat them
        self._lanes: dict[Model, Lane] = {}
        self._refilled_roles: set[Role] = set()

    @cached_property
    def prices(self) -> Prices:
        return Prices(self.project.root)

    @cached_property
    def secrets(self) -> Secrets:
        """Those of the shell and of `.env` files. A hook's own are added as it is seen to load them."""
        project, secrets = self.project, Secrets(self.project.params.generate.not_secret)
        for path in project.env_files_with_checkouts:
            secrets.learn(read_env_file(path))
        for name in filter(None, (provider.key_env for provider in project.params.providers.values())):
            secrets.add(name, os.environ.get(name, "").strip())
        return secrets

    @cached_property
    def budget(self) -> Budget:
        return Budget(self._ledger, self.project.folder if self.in_stage else None)

    @property
    def to_retry(self) -> int:
        """The number of calls that failed without being billed, which the next run makes again."""
        return sum(1 for reply in self._failed.values() if not self._is_optional(reply.role))

    def own_code(self, role: Role) -> OwnCode:
        """For the target's code, or for the code of judges, checks and probes."""
        if role not in self._own_code:
            params = getattr(self.project.params, SECTIONS[role])
            tracker = Tracker(self.current, params.watch, params.ignore, self.cache.get_read_set)
            self._own_code[role] = OwnCode(self.project, SECTIONS[role], tracker, self.secrets, self._guardian)
        return self._own_code[role]

    def watch(self, role: Role) -> None:
        """Hashes the watched files now, so that an edit during the run is caught. They count for any kind of model."""
        self.own_code(role).first_read_set()

    def reads(self, role: Role) -> Reads:
        """The watched files, and all that own code had read for the replies so far. Ask for it after `close`."""
        return self.own_code(role).tracker.reads()

    def run(self, drivers: Iterable[Driver[T]], title: str = "Calling", total: int | None = None) -> Iterator[T]:
        """Gives each driver's result, in order. Drivers are started as results are taken, so any number can be run."""
        with self._progress(title, total) as advance:
            yield from Scheduler[T](self._look_up, self._sender(), advance).run(drivers)

    def recall(self, call: Call) -> Reply | None:
        """What `remember` was given for a call, here or in a run whose rows are here."""
        return self._look_up(call)

    def remember(self, call: Call, reply: Reply) -> Reply:
        """Stores what was worked out from other replies, as the reply to a call that is never sent."""
        reply = finish(call, reply, self.secrets)
        self.cache.put([reply])
        return reply

    def expect_optional_calls(self, judges: Iterable[Model]) -> None:
        """From now on, calls to judges only fill the cache. If one fails, its calls are dropped and the run goes on."""
        self._optional.update(judges)

    def has_made(self, reply: Reply) -> bool:
        """Whether a reply is new. This is kept track of only while there are optional calls."""
        return reply.key in self._made_keys

    def _is_optional(self, role: str) -> bool:
        return role == "judge" and bool(self._optional)

    def read_set_attacher(self) -> Callable[[WithReplies], WithReplies]:
        """Gives a function for the rows of one file. It adds each read set to the first row that depends on it."""
        attached: set[str] = set()

        def with_read_sets(reply: Reply) -> Reply:
            if not reply.read_set or reply.read_set in attached:
                return reply
            tracker = self.own_code("judge" if reply.role == "judge" else "target").tracker
            chain = dict(tracker.chain(reply.read_set, stop_at=attached.__contains__))
            attached.update(chain)
            return structs.replace(reply, read_sets=[read_set for read_set in chain.values() if read_set])

        def attach(row: WithReplies) -> WithReplies:
            return structs.replace(row, replies=[with_read_sets(reply) for reply in row.replies])

        return attach

    def close(self) -> None:
        """Ends own code's processes."""
        for own_code in self._own_code.values():
            own_code.close()
        self._guardian.close()
        self._ledger.close()
        self.cache.close()

    def _progress(self, title: str, total: int | None) -> AbstractContextManager[Callable[[int], None]]:
        return progress(title, total)

    def _sender(self) -> Sender:
        return Dispatch(self._lane, self.budget, self._look_up, self._keep, self._optional, may_batch=self.may_batch)

    def _lane(self, call: Call) -> Lane:
        if call.model not in self._lanes:
            self._lanes[call.model] = self._new_lane(call.model, call.role)
        return self._lanes[call.model]

    def _new_lane(self, model: Model, role: Role) -> Lane:
        model.connect(self.secrets)
        for judge in self._optional if role == "target" else ():
            with suppress(GradelineError):  # importing an SDK later on would count in the time of the calls in flight
                judge.connect(self.secrets)
        tariff = Tariff(model, self.prices, self.cache.recent(model.stored_name, role))
        health = Health(model, self.cache, lambda: self._replayed_by_model[model])
        parts = LaneParts(model, role, self.cache, self.secrets, tariff, health)
        concurrency = settings.concurrency(self.project, SECTIONS[role]) or model.default_concurrency
        most = most_connections()
        if concurrency != "auto":
            return Lane(parts, Throttle(concurrency, concurrency, least=concurrency))
        if model.is_own_code:
            return RampedLane(parts, Throttle(most, most))
        return Lane(parts, Throttle.for_served(model, most, settings.timeout()))

    def _look_up(self, call: Call) -> Reply | None:
        if call.role not in self._refilled_roles:
            self._refilled_roles.add(call.role)
            self.cache.refill(self.project.root, ROW_FILES[call.role])
        if call.is_fresh:
            return None
        if call.key in self._failed:
            return self._failed[call.key]
        reply = next((reply for reply in self._stored(call) if self._is_usable(call, reply)), None)
        if reply is None:
            return None
        if call.model.tracker and reply.read_set:
            call.model.tracker.use(reply.read_set)
        self._replayed_by_model[call.model] += 1
        if not self._is_optional(call.role):
            self.replayed += 1
        log.debug("%s %s: call %s came from the store.", call.role, call.model.name, call.key)
        return reply

    def _stored(self, call: Call) -> Iterator[Reply]:
        """A model has one reply for a key. Own code has one for each state of what it read, of which few still hold."""
        tracker = call.model.tracker
        read_sets = filter(tracker.is_valid, self.cache.read_sets_of(call.key)) if tracker else [""]
        return filter(None, (self.cache.get(call.key + read_set) for read_set in read_sets))

    def _is_usable(self, call: Call, reply: Reply) -> bool:
        if any(name in self.secrets.not_secret for name in reply.redacted or ()):
            return False  # it lost the value of a variable that has since been declared no secret
        if reply.concurrent and getattr(self.project.params, SECTIONS[call.role]).concurrency == 1:
            # The params say that calls disturb each other, unless the environment overrules them.
            return settings.concurrency(self.project, SECTIONS[call.role]) != 1
        return True

    def _keep(self, replies: list[Reply]) -> None:
        for own_code in self._own_code.values():
            self.cache.put_read_sets(own_code.tracker.take_unsaved())
        self.cache.put(reply for reply in replies if reply.checksum)
        self._failed.update((reply.key, reply) for reply in replies if not reply.checksum)
        for reply in replies:
            if self._is_optional(reply.role):
                self.made_optional += 1
                continue
            self.made += 1
            if self._optional:
                self._made_keys.add(reply.key)
