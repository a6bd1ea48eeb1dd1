"""`gradeline store`."""

from datetime import UTC, datetime, timedelta

from gradeline.calls.cache import Cache, cache_path
from gradeline.calls.recovery import ROW_FILES, replies_in_rows
from gradeline.common.terminal import say
from gradeline.common.wording import counted
from gradeline.project.project import Project
from gradeline.reports.markdown import table


def show_store(project: Project) -> None:
    cache = Cache(cache_path(project))
    rows = [
        [held.model, held.role, f"{held.replies:,}", f"{held.size / 1e6:.1f}", held.first_day, held.last_day]
        for held in cache.contents()
    ]
    say(f"The call store is {cache.path}")
    say(table(["Model", "Role", "Replies", "MB", "First", "Last"], rows) if rows else "It is empty.")
    for batch in cache.open_batches():
        say(f"An open batch, which the next run that needs it picks up: {batch.id or '(its id has not arrived)'}")


def prune_store(project: Project, days: int, model: str | None, *, dry: bool) -> None:
    """Deletes old replies, except those that the run or the baseline holds."""
    files = {project.root / name for names in ROW_FILES.values() for name in names}
    in_use = {reply.storage_key for path in files if path.exists() for reply in replies_in_rows(path)}
    first_day_kept = (datetime.now(UTC) - timedelta(days - 1)).date().isoformat()
    cache = Cache(cache_path(project))
    unused = [key for key in cache.keys_before(first_day_kept, model) if key not in in_use]
    if not dry:
        cache.delete(unused)
    say(f"{'Would prune' if dry else 'Pruned'} {counted(len(unused), 'call')}; {len(in_use):,} are in use here.")
