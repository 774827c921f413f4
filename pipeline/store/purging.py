"""Taking erased data out of the index in place. Afterwards it holds what a rebuilt index would.

It is one transaction, so readers see the store as it was before the erasure or as it is after it.
"""

import json
import sqlite3
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass

from afterturn.contracts.changes import Entry, Record
from afterturn.contracts.events import Source, SourceOutcome
from afterturn.pipeline.store import commit_rows, history_keys, rows
from afterturn.pipeline.store.catalog import BY_OWNER, IN_LIST
from afterturn.pipeline.store.filters import labels_of
from afterturn.pipeline.store.index import Index
from afterturn.pipeline.store.layout import Layout, is_memory_path, message_key, session_key
from afterturn.pipeline.store.memory_file import parsed
from afterturn.pipeline.store.queries.retractions import NO_SESSION

_WORD_TABLES = ("message_words", "reply_words", "memory_words")


@dataclass
class Purge:
    items: Sequence[Source | SourceOutcome]
    """The erased messages and outcomes."""
    paths: Set[str]
    """The files whose past may have changed."""
    memory_ids: Set[str]
    """The ids that those files ever had."""
    records: Sequence[tuple[Record, Record]]
    """Before and after, and in order: every record that was rewritten or that changed one of those files."""


def purge(index: Index, erased: Purge, entry: Entry, record: Record) -> None:
    """Call it once the files are rewritten. `entry` and `record` are the erasure's, which ends the journal."""
    layout = index.layout
    with index.writing() as db:
        _remove_items(db, erased.items)
        _remove_past(db, erased)
        for _, rewritten in erased.records:
            _add_past(db, layout, rewritten, erased.paths)
        commit_rows.add_commit(db, layout, entry, record)
        changed = erased.paths | {change.path for change in record.changes}
        rows.read_files(db, layout, sorted(filter(is_memory_path, changed)))
        # FTS5 only marks words as deleted. They leave the file when its segments are merged.
        for table in _WORD_TABLES:
            db.execute(f"INSERT INTO {table} ({table}) VALUES ('optimize')")
        position = (layout.journal.stat().st_size, entry.number, entry.hash)
        db.execute("UPDATE position SET offset = ?, number = ?, hash = ?", position)


def _remove_items(db: sqlite3.Connection, items: Iterable[Source | SourceOutcome]) -> None:
    speakers = set()
    for item in items:
        if isinstance(item, SourceOutcome):
            key = session_key(item.session, item.user), item.event
            db.execute("DELETE FROM outcomes WHERE session = ? AND event = ?", key)
            continue
        db.execute("DELETE FROM withdrawn WHERE session = ? AND message = ?", message_key(item))
        sql = "DELETE FROM messages WHERE session = ? AND id = ? RETURNING number, owner, speaker"
        for number, owner, speaker in db.execute(sql, message_key(item)).fetchall():
            labels = [(label, number) for label in labels_of(item)]
            db.executemany("DELETE FROM message_labels WHERE label = ? AND message = ?", labels)
            for table in ("message_words", "reply_words"):
                db.execute(f"DELETE FROM {table} WHERE rowid = ?", (number,))
            speakers |= {(word, owner) for word in speaker.split()}
    db.executemany(
        "DELETE FROM speakers WHERE word = ?1 AND owner = ?2 AND NOT EXISTS ("
        f"SELECT 1 FROM messages WHERE owner = ?2 AND {BY_OWNER} AND size > 0 AND role != 'tool' "
        "AND instr(' ' || speaker || ' ', ' ' || ?1 || ' '))",
        speakers,
    )


def _remove_past(db: sqlite3.Connection, erased: Purge) -> None:
    """Delete all that was derived from the earlier versions of the files."""
    paths, ids = json.dumps([*erased.paths]), json.dumps([*erased.memory_ids])
    db.execute(f"DELETE FROM touched WHERE path {IN_LIST}", (paths,))
    db.execute(f"DELETE FROM committed WHERE path {IN_LIST}", (paths,))
    db.execute(f"DELETE FROM feed_files WHERE memory {IN_LIST}", (ids,))
    withdrawn = {(NO_SESSION, memory_id, memory_id) for memory_id in erased.memory_ids}
    for original, _ in erased.records:
        original = _narrowed(original, erased.paths)
        history_keys.remove_record(db, original)
        for change in original.changes:
            if change.before and (memory := parsed(change.path, change.before)):
                withdrawn |= {(*message_key(cited), memory.id) for cited in memory.sources}
    db.executemany(
        "DELETE FROM withdrawn WHERE session = ? AND message = ? AND json_extract(body, '$.id') = ?",
        withdrawn,
    )


def _add_past(db: sqlite3.Connection, layout: Layout, record: Record, paths: Set[str]) -> None:
    sql = "UPDATE commits SET changes = ?, dropped = ? WHERE number = ? RETURNING stage"
    [(stage,)] = db.execute(sql, (len(record.changes), len(record.dropped), record.number)).fetchall()
    if record.feed is not None:
        db.execute("DELETE FROM feed WHERE number = ?", (record.number,))
    # A record that lists no feed entries has kept its changes, so the entries in the index still hold.
    narrowed = _narrowed(record, paths).but(feed=record.feed or [])
    commit_rows.add_changes(db, layout, stage, narrowed)


def _narrowed(record: Record, paths: Set[str]) -> Record:
    return record.but(changes=[change for change in record.changes if change.path in paths])
