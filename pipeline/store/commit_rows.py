"""Writing a commit into the tables of the index."""

import sqlite3

from afterturn.contracts.changes import Entry, Record
from afterturn.pipeline.home.ids import content_hash
from afterturn.pipeline.store import earlier_wordings, history_keys, journal, rows, traces
from afterturn.pipeline.store.feed.indexing import add_entries
from afterturn.pipeline.store.layout import Layout


def add_commit(db: sqlite3.Connection, layout: Layout, entry: Entry, record: Record | None) -> None:
    """All but the memories, which are read from their files. `record` is None if it is lost."""
    counts = (len(record.changes), len(record.dropped)) if record else (0, 0)
    db.execute(
        "INSERT INTO commits VALUES (?, ?, ?, ?, ?, ?, ?)",
        (entry.number, entry.id, entry.at.isoformat(), entry.stage, *counts, entry.record),
    )
    rewritten = [(hashed, number) for number, hashed in entry.rewrote.items()]
    db.executemany("UPDATE commits SET record = ? WHERE number = ?", rewritten)
    # Retention deleted these records, so they are not lost.
    deleted = [number for number, hashed in entry.rewrote.items() if hashed == journal.NO_RECORD]
    history_keys.remove_unreadable(db, deleted)
    db.executemany("REPLACE INTO covered VALUES (?, ?)", [(job, entry.number) for job in entry.jobs])
    if record is None:
        history_keys.add_unreadable(db, entry.number)
        return
    add_changes(db, layout, entry.stage, record.but(number=entry.number))
    if record.burial:
        rows.add_burial(db, record.burial)
    if record.history_through:
        db.execute("INSERT OR IGNORE INTO dropped_history VALUES (?)", (record.history_through,))
    for append in record.appends:
        rows.add_trace(db, traces.parse(traces.appended(layout, append)), entry.at)


def add_changes(db: sqlite3.Connection, layout: Layout, stage: str, record: Record) -> None:
    """What follows from a record's file versions. An erasure does this again for the files that it changes."""
    for change in record.changes:
        db.execute("REPLACE INTO touched VALUES (?, ?)", (change.path, record.number))
        if stage == "edit":
            rows.note_edit(db, change)
        if change.after is None:
            db.execute("DELETE FROM committed WHERE path = ?", (change.path,))
        else:
            state = (change.path, content_hash(change.after), record.number)
            db.execute("REPLACE INTO committed VALUES (?, ?, ?)", state)
    if record.changes or record.feed:
        add_entries(db, layout, record, by_hand=stage == "edit")
    if stage == "update":
        earlier_wordings.note_update(db, record.changes)
    history_keys.add_record(db, record)
