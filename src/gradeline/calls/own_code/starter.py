"""Where a hook's new workers come from: forks of a loaded process where that is safe, and fresh processes otherwise."""

from collections.abc import Callable

from gradeline.calls.own_code.process import Worker
from gradeline.worker.messages import Response

SECONDS_TO_PREPARE = 60


class Starter:
    """A template is a process that only makes forks.

    The first is the process that loaded the hook. A better one is a worker after its first call: it has done the lazy
    imports and loading, which each fork would otherwise repeat, all at once, in the time of its own first call.
    """

    def __init__(self, spawn: Callable[[bool], Worker], load: Callable[[Worker], Response]) -> None:
        self._spawn, self._load = spawn, load  # `load` waits until a worker has loaded the hook, or raises
        self.is_async = False
        self.wants_warm_template = False
        self.template: Worker | None = None
        self._warm_template: Worker | None = None
        self._warm_questions: set[str] = set()
        self._spawned = 0

    def start(self, question: str) -> tuple[Worker, set[str]]:
        """Gives a worker that has not been asked this question, and the questions that it may remember."""
        if self._warm_template and not self._warm_template.has_ended and question not in self._warm_questions:
            return self._fork(self._warm_template), set(self._warm_questions)
        if not self.template or self.template.has_ended:
            self._spawned += 1
            worker = self._spawn(self._spawned > 1)
            loaded = self._load(worker)
            self.is_async = loaded.is_async
            if not loaded.can_fork:
                return worker, set()
            self.template = worker
        return self._fork(self.template), set()

    def _fork(self, template: Worker) -> Worker:
        fork = template.fork(may_make_forks=self.wants_warm_template)
        self._load(fork)
        return fork

    def offer(self, worker: Worker, questions: set[str]) -> bool:
        """Offers a worker that has just answered. Returns whether it became the template, and takes no more calls."""
        if not (self.wants_warm_template and self.template and worker.control) or self.is_async:
            return False
        self.wants_warm_template = False
        if worker.start_making_forks(SECONDS_TO_PREPARE):
            self._warm_questions, self._warm_template = questions, worker
        return self._warm_template is worker

    def take_templates(self) -> list[Worker]:
        templates = [template for template in (self.template, self._warm_template) if template]
        self.template = self._warm_template = None
        return templates
