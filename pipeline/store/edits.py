"""Finding what people did to a store's files, and making it part of the store's history."""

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
    """One stat while the memory's file is as it was last read. Else it may have moved, so all are looked at."""
    sql = "SELECT path, stamp FROM memories JOIN files USING (path) WHERE id = ?"
    known = store.catalog.query(sql, memory_id).fetchone()
    if not known or store.layout.stamp(known["path"]) != known["stamp"]:
        notice_edits(store)


def adopt_edits(store: Store) -> Entry | None:
    """A broken file is left alone until it is mended. The lock is taken only if there is work."""
    if not (edited := notice_edits(store)) and store.layout.cues.exists():
        return None
    with store.writing() as writer:
        entry = writer.adopt_edits(edited)
        write_cues(store.layout, store.index)
        return entry
