"""Keeps track of what own code read, and says which stored replies are still valid."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cached_property

from gradeline.common.file_digests import CHANGED_DURING_RUN
from gradeline.core.reads import Input, LeftBehind, Reads, ReadSet, input_name
from gradeline.project import variables
from gradeline.project.current import CurrentInputs
from gradeline.project.left_behind import record_left_behind
from gradeline.project.tree import is_under

_PATH_KINDS = ("file", "listing", "tree", "modules")


class Tracker:
    """For the target, or for all the code that grades. Workers' threads may call `record` at any time."""

    def __init__(
        self, current: CurrentInputs, watch: Sequence[str], ignore: Sequence[str], load: Callable[[str], ReadSet | None]
    ) -> None:
        self.current, self.watch, self.ignore = current, watch, ignore
        self._load = load
        self._read_sets: dict[str, ReadSet] = {}
        self._unsaved: list[ReadSet] = []
        self._is_valid: dict[str, bool] = {"": True}
        self._used: set[str] = {""}
        self._seen: dict[str, list[str | None]] = {}  # each input's values, in the order in which they were met
        self._written: set[str] = set()
        self._lock = threading.RLock()

    # What counts

    @cached_property
    def _ignored_paths(self) -> list[str]:
        return [self.current.tree.name_of(entry) for entry in self.ignore]

    def counts(self, name: str) -> bool:
        """False for what the params ignore. It is still recorded, so that taking an entry out again is safe."""
        kind, subject = Input.named(name)
        if kind not in _PATH_KINDS:
            return not any(fnmatchcase(subject, entry) or subject == entry.replace("-", "_") for entry in self.ignore)
        path = subject.partition("|")[0]
        return not (is_under(path, self._ignored_paths) or any(fnmatchcase(path, p) for p in self._ignored_paths))

    def watched_names(self) -> Iterator[str]:
        for entry in self.watch:
            yield from self.names_under(self.current.tree.name_of(entry))

    def names_under(self, path: str) -> Iterator[str]:
        """The inputs that stand for a file, or for a folder and all that it holds."""
        if (self.current.tree.root / path).is_dir():
            yield input_name("tree", path)
        yield from (input_name("file", file) for file in self.current.files_under(path))

    # What is read now

    def record(
        self, parent: str, names: Iterable[str], hashed: Reads | None = None, written: Iterable[str] = ()
    ) -> str:
        """Adds what a worker has newly read to its chain, and returns the chain's id.

        `hashed` holds the files that the worker hashed before it read them. The inputs in `names` are hashed here.
        """
        with self._lock:
            self._written.update(written)
            reads = {name: self.current.digest(name) for name in names if not self._is_no_input(name)}
            for name, value in (hashed or {}).items():
                if not self._is_no_input(name):
                    first = self.current.digests.setdefault(name, value)
                    reads[name] = first if name in self._written else value  # another worker may have written it
            if not reads:
                return parent
            read_set = ReadSet(dict(sorted(reads.items())), parent)
            if (read_set_id := read_set.id) not in self._read_sets:
                self._read_sets[read_set_id] = read_set
                self._unsaved.append(read_set)
            self.use(read_set_id)
            return read_set_id

    def _is_no_input(self, name: str) -> bool:
        kind, subject = Input.named(name)
        if kind == "variable":
            return variables.is_of_machine(subject)
        return kind in _PATH_KINDS and is_under(subject, self.current.tree.results)

    def take_unsaved(self) -> list[ReadSet]:
        with self._lock:
            unsaved, self._unsaved = self._unsaved, []
            return unsaved

    # What was read before

    def chain(self, read_set_id: str, stop_at: Callable[[str], bool]) -> Iterator[tuple[str, ReadSet | None]]:
        """A read set and its ancestors, newest first. It ends with None if one of them is lost."""
        while read_set_id and not stop_at(read_set_id):
            read_set = self._read_sets.get(read_set_id) or self._load(read_set_id)
            yield read_set_id, read_set
            if read_set is None:
                return
            self._read_sets[read_set_id] = read_set
            read_set_id = read_set.parent

    def is_valid(self, read_set_id: str) -> bool:
        """Whether everything in a chain is unchanged."""
        with self._lock:
            for unknown_id, read_set in reversed(list(self.chain(read_set_id, self._is_valid.__contains__))):
                self._is_valid[unknown_id] = (
                    read_set is not None and self._is_valid[read_set.parent] and not any(self.changed(read_set.reads))
                )
            return self._is_valid[read_set_id]

    def changed(self, reads: Reads) -> Iterator[str]:
        """The names of those inputs that count, and are no longer as recorded."""
        return (name for name, value in reads.items() if self.counts(name) and not self.current.holds(name, value))

    def changed_but_ignored(self, reads: Reads) -> Iterator[str]:
        return (name for name, value in reads.items() if not self.counts(name) and not self.current.holds(name, value))

    def use(self, read_set_id: str) -> None:
        """Notes that this run's results depend on a chain."""
        with self._lock:
            for used_id, read_set in reversed(list(self.chain(read_set_id, self._used.__contains__))):
                self._used.add(used_id)
                for name, value in read_set.reads.items() if read_set else ():
                    if value not in (values := self._seen.setdefault(name, [])):
                        values.append(value)

    def first_values(self) -> Reads:
        """What counts of all that has been read so far, each as it was when first met."""
        with self._lock:
            return {name: values[0] for name, values in self._seen.items() if self.counts(name)}

    # The end of a run

    def finish(self) -> None:
        """Records how own code left the inputs that it writes, once its processes have ended."""
        changes = []
        for name in sorted(self._written & self._seen.keys()):
            after = self.current.digests[name] = self.current.measure(name)
            changes += [LeftBehind(name, before or "", after or "") for before in self._seen[name] if before != after]
        self._written = set()
        self.current.note_left_behind(changes)
        record_left_behind(self.current.project, changes)

    def reads(self) -> Reads:
        """Everything on which this run's results depend. Ask for it after `finish`."""
        return {name: self._value(name) for name in sorted(self._seen) if self.counts(name)}

    def _value(self, name: str) -> str | None:
        first, *others = self._seen[name]
        if others and not all(self.current.holds(name, value) for value in self._seen[name]):
            return CHANGED_DURING_RUN
        return first
