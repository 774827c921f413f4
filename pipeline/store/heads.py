"""The number of each store's last commit, found without opening the store or filling its cache."""

from collections.abc import Collection
from contextlib import suppress

from afterturn.pipeline.home.postgres import database_of
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.store import journal
from afterturn.pipeline.store.layout import Layout


def last_commit_numbers(settings: Settings, stores: Collection[str]) -> dict[str, int]:
    """Leaves out a store that does not exist, or whose journal's end needs repair."""
    if database := database_of(settings):
        return dict(database.query("SELECT name, head FROM stores WHERE name = ANY(%s)", ([*stores],)))
    numbers = {}
    for store in stores:
        layout = Layout(settings.home / "stores" / store)
        with suppress(journal.JournalDamaged, FileNotFoundError):
            journal.require_end(layout)
            last, _ = journal.head(layout)
            numbers[store] = last.number if last else 0
    return numbers
