"""`gradeline store`."""

from datetime import UTC, datetime, timedelta

from gradeline.calls.cache import Store
from gradeline.calls.recovery import ROW_FILES, replies_in_rows
from gradeline.common.terminal import say
from gradeline.common.wording import counted
from gradeline.reports.markdown import table


def show_store() -> None:
    store = Store()
    rows = [[model, role, f"{n:,}", f"{size / 1e6:.1f}", *days] for model, role, n, size, *days in store.contents()]
    say(f"The call store is {store.path}")
    say(table(["Model", "Role", "Replies", "MB", "First", "Last"], rows) if rows else "It is empty.")
    for (batch,) in store.execute("SELECT id FROM batches"):
        say(f"An open batch, which the next run that needs it picks up: {batch or '(its id has not arrived)'}")


def prune_store(days: int, model: str | None, *, dry: bool) -> None:
    files = {path for paths in ROW_FILES.values() for path in paths if path.exists()}
    in_use = {reply.key for path in files for reply in replies_in_rows(path)}
    before = (datetime.now(UTC) - timedelta(days - 1)).date().isoformat()
    pruned = Store().prune(before, model, in_use, dry=dry)
    say(f"{'Would prune' if dry else 'Pruned'} {counted(pruned, 'call')}; {len(in_use):,} are in use here.")
