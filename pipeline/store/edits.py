"""Detecting hand edits of a store's memory files, and recording them as commits."""

from collections.abc import Iterable

from afterturn.contracts.changes import Entry
from afterturn.pipeline.store import folder_stamps
from afterturn.pipeline.store.cues import write_cues
from afterturn.pipeline.store.layout import is_memory_path
from afterturn.pipeline.store.queries.ranking import has_more_files_than
from afterturn.pipeline.store.store import Store

SMALL_STORE_FILES = 1000
"""Up to this many files, a stat of each costs about as much as a recall does."""


def notice_edits(store: Store) -> list[str]:
    """Bring the index in line with the files, without the lock. Returns the edits not yet adopted."""
    if stale := store.index.stale_paths():
        store.index.reread(stale)
    differing = store.catalog.query(
        "SELECT path FROM files LEFT JOIN committed USING (path) "
        "WHERE fault IS NULL AND files.hash IS NOT committed.hash "
        "UNION ALL SELECT path FROM committed WHERE path GLOB 'memories/*' AND path NOT IN (SELECT path FROM files)"
    )
    return [row[0] for row in differing]


def notice_added_files(store: Store) -> list[str]:
    """Like `notice_edits`, but a large store is scanned only if a file was added, moved or deleted by hand."""
    if has_more_files_than(store.catalog, SMALL_STORE_FILES) and folder_stamps.are_unchanged(store.index):
        sql = "SELECT path FROM uncommitted LEFT JOIN files USING (path) WHERE fault IS NULL"
        return [path for (path,) in store.catalog.query(sql)]
    with folder_stamps.reading_all_files(store.index):
        return notice_edits(store)


def has_unnoticed_edits(store: Store, paths: Iterable[str]) -> bool:
    """Whether any of these memory files differs from what the index last read."""
    for path in filter(is_memory_path, paths):
        known = store.catalog.query("SELECT stamp FROM files WHERE path = ?", path).fetchone()
        if store.layout.stamp(path) != (known and known["stamp"]):
            return True
    return False


def reread_without_waiting(store: Store, paths: list[str]) -> bool:
    """Take in these edited files for a reader. False if a writer is at work: the index then stays as it is."""
    # While a commit is under way its files look edited too, and half of it must not be seen.
    if not store.being_written():
        with store.index.unless_locked():
            store.index.reread(paths)
            return True
    return False


def notice_edits_without_waiting(store: Store) -> None:
    if not store.being_written() and (stale := store.index.stale_paths()):
        reread_without_waiting(store, stale)


def notice_edits_to(store: Store, memory_id: str, *, wait: bool = True) -> None:
    """Re-read the files if this memory's file has changed. It may have moved, so then all files are checked."""
    sql = "SELECT path, stamp FROM memories JOIN files USING (path) WHERE id = ?"
    known = store.catalog.query(sql, memory_id).fetchone()
    if not known or store.layout.stamp(known["path"]) != known["stamp"]:
        if wait:
            notice_edits(store)
        else:
            notice_edits_without_waiting(store)


def adopt_edits(store: Store) -> Entry | None:
    """Commit all hand edits, except files that cannot be parsed. The lock is taken only if there are any."""
    if not (edited := notice_edits(store)) and store.layout.cues.exists():
        return None
    with store.writing() as writer:
        entry = writer.adopt_edits(edited)
        write_cues(store.layout, store.index)
        return entry
