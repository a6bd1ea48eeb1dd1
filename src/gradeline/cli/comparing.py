"""`gradeline rank` and `gradeline prefer`."""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from gradeline.calls.caller import Caller
from gradeline.calls.prices import total
from gradeline.common.errors import GradelineError
from gradeline.common.files import write_text
from gradeline.common.terminal import say
from gradeline.experiments.entrants import Entrant, names_of, shared_cases
from gradeline.experiments.preference import Duel, hold_duel, measure_preference
from gradeline.experiments.ranking import Ranking, rank
from gradeline.loaders.preferences import load_preferences
from gradeline.project.freshness import current_run
from gradeline.project.project import Project
from gradeline.reports import comparison
from gradeline.scoring.chooser import Chooser, make_chooser
from gradeline.suite import Suite


class Display(NamedTuple):
    form: str
    page: Path | None
    by_tag: bool = False

    def show(self, result: msgspec.Struct, parts: Iterable[str]) -> None:
        say(msgspec.json.format(msgspec.json.encode(result)).decode() if self.form == "json" else "\n\n".join(parts))

    def write_page(
        self, entrants: Sequence[Entrant], ranking: Ranking, sentences: Iterable[str], duels: Sequence[Duel] = ()
    ) -> None:
        from gradeline.reports.comparison_page import comparison_page

        assert self.page
        write_text(self.page, comparison_page(entrants, ranking, sentences, duels))
        print(f"Wrote {self.page.resolve().as_uri()}", file=sys.stderr)


def _entrants(project: Project, revs: Sequence[str]) -> list[Entrant]:
    if len(set(revs)) < max(2, len(revs)):
        raise GradelineError("Name at least two runs, each of them once.")
    entrants = []
    for rev in revs:
        if (run := current_run(project, rev)) is None:
            raise GradelineError(f"'{rev}' holds no run.")
        run.require_whole()
        entrants.append(Entrant(rev, run))
    return entrants


def show_ranking(project: Project, revs: Sequence[str], display: Display) -> None:
    entrants = _entrants(project, revs)
    ranking = rank(entrants, project.params.gate.max_errors, by_tag=display.by_tag)
    display.show(ranking, comparison.ranking_text(ranking))
    if display.form == "json":  # so that what is wrong with a ranking is not passed over in silence
        print("\n".join(comparison.ranking_sentences(ranking)), file=sys.stderr)
    if display.page:
        in_order = [entrants[revs.index(variant.rev)] for variant in ranking.variants]
        display.write_page(in_order, ranking, comparison.ranking_sentences(ranking))


def _chooser(suite: Suite, name: str | None, criterion: str) -> Chooser:
    models = suite.params.judge.models
    if name is None and (len(models) != 1 or models[0].startswith("python:")):
        raise GradelineError("judge.model does not name one chat model. Say who chooses, with --judge MODEL.")
    name = name or models[0]
    try:
        return make_chooser(suite.caller, name, suite.panel.options_of(name) if name in models else {}, criterion)
    except ValueError as cause:
        raise GradelineError(f"--judge: {cause}") from None


def show_preference(
    project: Project, revs: Sequence[str], criterion: str, judge: str | None, labels_file: Path | None, display: Display
) -> None:
    a, b = entrants = _entrants(project, revs)
    case_ids, names = shared_cases(entrants), names_of(entrants)
    labels = load_preferences(labels_file, set(case_ids)) if labels_file else []
    with Suite(Caller(project), {}) as suite:
        chooser = _chooser(suite, judge, criterion)
        drivers = (hold_duel(chooser, a.run.cases[n], a.run.outputs[n][0], b.run.outputs[n][0]) for n in case_ids)
        duels = list(suite.caller.run(drivers, "Judging", len(case_ids)))
    result = measure_preference(duels, labels)
    replies = {reply.key: reply for duel in duels for reply in duel.replies}
    result.cost_usd = total(suite.caller.prices.cost(chooser.model, reply) for reply in replies.values())
    sentences = list(comparison.preference_sentences(result, names, project.params.gate.max_errors))
    display.show(result, sentences)
    if failed := next((duel for duel in duels if duel.error), None):
        print(f"The first error is in '{failed.id}'. {failed.error}", file=sys.stderr)
    if result.win_rate is None:
        sys.exit(1)
    if display.page:
        display.write_page(entrants, rank(entrants, max_errors=1), sentences, duels)
