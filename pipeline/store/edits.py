"""Detecting hand edits of a store's memory files, and recording them as commits."""

from afterturn.contracts.changes import Entry
from afterturn.pipeline.store.cues import write_cues
from afterturn.pipeline.store.store import Store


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


def notice_edits_to(store: Store, memory_id: str) -> None:
    """Re-read the files if this memory's file has changed. It may have moved, so then all files are checked."""
    sql = "SELECT path, stamp FROM memories JOIN files USING (path) WHERE id = ?"
    known = store.catalog.query(sql, memory_id).fetchone()
    if not known or store.layout.stamp(known["path"]) != known["stamp"]:
        notice_edits(store)


def adopt_edits(store: Store) -> Entry | None:
    """Commit all hand edits, except files that cannot be parsed. The lock is taken only if there are any."""
    if not (edited := notice_edits(store)) and store.layout.cues.exists():
        return None
    with store.writing() as writer:
        entry = writer.adopt_edits(edited)
        write_cues(store.layout, store.index)
        return entry
