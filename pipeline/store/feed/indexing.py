"""Adding a commit's entries to the index's `feed` table.

They follow from the history alone, so a rebuilt index gives each the same place, and cursors stay valid.
"""

import sqlite3
from collections.abc import Iterator

from afterturn.contracts.changes import Record
from afterturn.contracts.feed import FeedEntry
from afterturn.contracts.memories import Memory
from afterturn.pipeline.store import memory_file
from afterturn.pipeline.store.feed.entries import memory_entries, skill_entries
from afterturn.pipeline.store.layout import Layout
from afterturn.pipeline.store.ownership import NOBODY, SHARED, owner_of, with_owner
from afterturn.pipeline.store.rows import with_kept_owner


def add_entries(db: sqlite3.Connection, layout: Layout, record: Record, *, by_hand: bool) -> None:
    """Call it once the commit's files are in the `committed` and `touched` tables."""
    derived = list(_entries(db, layout, record, by_hand))  # Even if unused, since it fills `feed_files`.
    db.executemany(
        "INSERT INTO feed VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        [
            (record.number, place, one.type, one.memory, one.skill, one.user, one.owner, one.owner_only)
            for place, one in enumerate(derived if record.feed is None else record.feed, 1)
        ],
    )


def _entries(db: sqlite3.Connection, layout: Layout, record: Record, by_hand: bool) -> Iterator[FeedEntry]:
    # Versions are paired by id and not by path, so a file that was moved is one memory.
    old = [_version(db, layout, change.path, change.before, by_hand) for change in record.changes]
    new = [
        _version(db, layout, change.path, change.after, by_hand, written=True) for change in record.changes
    ]
    before = {memory.id: memory for memory in old if memory}
    after = {memory.id: memory for memory in new if memory}
    for memory_id in after | before:
        memory = after.get(memory_id)
        successor = memory and after.get(memory.superseded_by or "")
        # To users, a shared memory stays active when words with no user replace it: see `Catalog.as_seen`.
        hidden = memory and successor and (owner_of(memory), owner_of(successor)) == (SHARED, NOBODY)
        for entry in memory_entries(before.get(memory_id), memory):
            yield entry.but(owner=NOBODY) if hidden and entry.type == "retired" else entry
    for change in record.changes:
        yield from skill_entries(change.path, change.before, change.after)


def _version(
    db: sqlite3.Connection,
    layout: Layout,
    path: str,
    data: bytes | None,
    by_hand: bool,
    *,
    written: bool = False,
) -> Memory | None:
    """The memory in a file, with the id and the owner that the store gives it."""
    if data is None or (memory := memory_file.parsed(path, data)) is None:
        return None
    # Finding the owner that an edit took out means reading a record, so afterturn's own files skip it.
    edited = by_hand or b"\norigin: " not in data
    memory = with_kept_owner(db, layout, memory, data) if edited else with_owner(memory)
    holder = db.execute("SELECT path FROM feed_files WHERE memory = ?", (memory.id,)).fetchone()
    if holder and holder["path"] == path:
        return memory
    # A file that was moved keeps its id. One that was copied gets another.
    if holder and db.execute("SELECT 1 FROM committed WHERE path = ?", holder).fetchone():
        return memory.but(id=memory_file.id_from_path(path))
    if written:
        db.execute("REPLACE INTO feed_files VALUES (?, ?)", (memory.id, path))
    return memory
