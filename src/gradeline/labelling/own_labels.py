"""One rater's labels. The files are the only record, so that any number of tabs and servers agree."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from gradeline.common.file_digests import Signature, signature
from gradeline.core.label import SKIPPED_BY_RATER, AnswerKey, Label, rater_key
from gradeline.core.rubric import Criterion
from gradeline.labelling.records import Given
from gradeline.labelling.sheets import LabelSheet
from gradeline.labelling.texts import Text


class OwnLabels:
    def __init__(self, sheet: LabelSheet, read_all: Callable[[], list[Label]], lock_file: Path) -> None:
        self.sheet = sheet
        self._read_all, self._lock = read_all, FileLock(lock_file)
        self._seen: list[Signature] | None = None
        self._given: dict[tuple[AnswerKey, str], dict[str, Given]] = {}  # by answer and draw, then by criterion
        self.labels: list[Label] = []  # as last read from the files

    @contextmanager
    def held(self) -> Iterator[None]:
        """Inside the block the labels are current, and no other server changes them."""
        with self._lock:
            if self._signatures() != self._seen:
                self._read()
            yield

    def on(self, text: Text, key: AnswerKey) -> dict[str, Given]:
        return self._given.setdefault((key, text.draw), {})

    def save(self, text: Text, criterion: Criterion, given: Given | None) -> None:
        self.sheet.save(text.cells(criterion, given))
        self._seen = self._signatures()
        if given:
            self.on(text, text.item.key)[criterion.name] = given
        else:
            self._read()  # another file may hold an earlier label, which now stands again

    def _signatures(self) -> list[Signature]:
        return [signature(path) for path in sorted(self.sheet.folder.glob("*"))]

    def _read(self) -> None:
        seen, rater = self._signatures(), rater_key(self.sheet.rater)
        own = (label for label in self._read_all() if rater_key(label.rater) == rater)
        self.labels = [label for label in own if label.skipped in ("", SKIPPED_BY_RATER)]
        self._seen, self._given = seen, {}
        for label in self.labels:
            given = Given("skip" if label.level is None else label.level, label.note)
            self._given.setdefault((label.key, label.draw), {})[label.criterion] = given
