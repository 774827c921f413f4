"""Rebuilding a store's index."""

import sqlite3

from afterturn.pipeline.store.edits import adopt_edits
from afterturn.pipeline.store.store import Store


def rebuild_index(store: Store) -> None:
    """Build the index anew from the journal and the files, and commit any edits made by hand."""
    try:
        with store.writing():
            store.index.rebuild()
    except sqlite3.DatabaseError:
        store.index.discard()  # It is corrupt, so there is nothing that readers could use meanwhile.
    if origin := store.layout.origin:
        origin.discard_snapshots()  # They may have been taken of the index that was wrong.
    store.refresh()
    adopt_edits(store)
