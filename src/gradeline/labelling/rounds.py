"""A round of labelling: its texts, how far the rater has got, and the rater's earlier texts."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from gradeline.common.wording import code
from gradeline.core.label import AnswerKey
from gradeline.labelling.own_labels import OwnLabels
from gradeline.labelling.picking import Item, Picked
from gradeline.labelling.records import Change, Given, ListedText, PageState, Progress, TextState
from gradeline.labelling.texts import Text, show_text
from gradeline.suite import Suite

ADVICE = "Run `dvc repro` to measure the judge against these labels, and `gradeline report` to see where you differ."
GONE = "Not saved: the run or the rubric has changed, and that text is no longer in the round."


class _Entry(NamedTuple):
    text: Text
    key: AnswerKey  # kept, since that of a conversation takes time to work out


def _earlier_texts(suite: Suite, labels: OwnLabels) -> Iterator[Text]:
    for label in labels.labels:
        case = suite.cases[label.id]
        if rubric := suite.rubrics.of(case):
            yield Text(Item(case, label.answer, rubric), label.draw, is_in_round=False)


class Round:
    def __init__(self, suite: Suite, picked: Picked, labels: OwnLabels, on_finish: Callable[[], None]) -> None:
        self.suite, self.labels, self.on_finish = suite, labels, on_finish
        with labels.held():
            earlier = {text.make_id(): text for text in _earlier_texts(suite, labels)}
        # A pick that is no draw does not ask again for what the rater has labelled in one.
        last_draws = {text.item.key: text.draw for text in earlier.values()}
        texts = (Text(item, picked.draw or last_draws.get(item.key, ""), is_in_round=True) for item in picked.items)
        in_round = {text.make_id(): text for text in texts}
        in_order = {text_id: text for text_id, text in earlier.items() if text_id not in in_round} | in_round
        self._entries = {text_id: _Entry(text, text.item.key) for text_id, text in in_order.items()}
        self._round = list(in_round)

    def _given(self, text_id: str) -> dict[str, Given]:
        return self.labels.on(*self._entries[text_id])

    def _state(self, text_id: str) -> TextState:
        return self._entries[text_id].text.state(self._given(text_id))

    def _due(self) -> str | None:
        return next((text_id for text_id in self._round if self._state(text_id) == "open"), None)

    def _within_reach(self) -> list[str]:
        """The only way past an open text is to skip it, which is recorded. So a draw stays random."""
        due = self._due()
        return [text_id for text_id in self._entries if text_id == due or self._given(text_id)]

    def progress(self) -> Progress:
        states = [self._state(text_id) for text_id in self._round]
        return Progress(len(states), states.count("labelled"), states.count("skipped"))

    def page(self, text_id: str | None = None) -> PageState:
        """Shows a text, or else the one that is due."""
        with self.labels.held():
            text_id = text_id if text_id in self._entries else self._due()
            reach = self._within_reach()
            place = reach.index(text_id) if text_id in reach else len(reach)
            text = self._entries[text_id].text if text_id else None
            return PageState(
                rater=self.labels.sheet.rater,
                file=self.labels.sheet.path.as_posix(),
                progress=self.progress(),
                text=show_text(text, self._given(text_id), self.suite.panel) if text and text_id else None,
                previous=reach[place - 1] if place else None,
                following=reach[place + 1] if place + 1 < len(reach) else None,
                advice=ADVICE,
            )

    def listing(self) -> list[ListedText]:
        with self.labels.held():
            entries = ((text_id, self._entries[text_id].text) for text_id in self._within_reach())
            return [ListedText(at, text.item.case.id, text.is_in_round, self._given(at)) for at, text in entries]

    def apply(self, change: Change) -> PageState:
        """Saves a change, unless the state says why not. Sending the same change twice does no harm."""
        with self.labels.held():
            left_before = self.progress().left
            problem = self._save(change)
            stays = problem or not change.advance or self._state(change.text) == "open"
            state = self.page(change.text if stays else None)
        state.problem = problem
        if left_before and not state.progress.left:
            self.on_finish()
        return state

    def _save(self, change: Change) -> str:
        if change.text not in self._entries:
            return GONE
        text = self._entries[change.text].text
        criterion = text.criterion(change.criterion)
        if criterion is None or change.level not in (*criterion.levels, "skip", None):
            return "Not saved: the rubric has no such criterion or level."
        stored = self._given(change.text).get(criterion.name)
        given = None if change.level is None else Given(change.level, change.note.strip())
        if stored == given:
            return ""
        if (stored.level if stored else None) != change.was:
            now = "has no label" if stored is None else "is skipped" if stored.level == "skip" else f"is {stored.level}"
            return f"Not saved: another tab has changed this text, and {code(criterion.name)} {now} now."
        self.labels.save(text, criterion, given)
        return ""
