"""Rebuilding a store's index."""

from afterturn.pipeline.store.edits import adopt_edits
from afterturn.pipeline.store.store import Store


def rebuild_index(store: Store) -> None:
    """Build the index anew from the journal and the files, and commit any edits made by hand."""
    store.index.discard()
    store.refresh()
    adopt_edits(store)
