"""How messages and memory files become rows of the index."""

import sqlite3
from collections.abc import Iterable

from afterturn.contracts.errors import InvalidInput
from afterturn.contracts.events import Source, SourceOutcome
from afterturn.contracts.memories import Memory
from afterturn.pipeline.disk import read_file
from afterturn.pipeline.ids import content_hash
from afterturn.pipeline.language.words import content_stems
from afterturn.pipeline.store import memory_file, topics
from afterturn.pipeline.store.layout import Layout, session_key
from afterturn.pipeline.store.traces import fingerprint


def add_trace(db: sqlite3.Connection, items: Iterable[Source | SourceOutcome]) -> None:
    from afterturn.pipeline.checks import planted_instructions  # Readers need not pay for the import.

    for item in items:
        session, body = session_key(item.session), item.model_dump_json(exclude_defaults=True)
        if isinstance(item, SourceOutcome):
            db.execute("INSERT INTO outcomes VALUES (?, ?, ?)", (session, item.event, body))
            continue
        added = db.execute(
            "INSERT OR IGNORE INTO messages VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                session,
                item.id,
                item.place,
                item.role,
                item.event,
                "" if item.aside else fingerprint(item),
                bool(planted_instructions(item)),
                body,
            ),
        )
        if added.rowcount and item.role != "system" and item.content:
            words = " ".join(content_stems(f"{item.name or ''} {item.content}"))
            db.execute("INSERT INTO message_words (rowid, words) VALUES (?, ?)", (added.lastrowid, words))


def read_files(db: sqlite3.Connection, layout: Layout, paths: Iterable[str]) -> None:
    for path in paths:
        # Stamped before it is read: an edit in between then shows as a change next time.
        stamp = layout.stamp(path)
        data, memory, fault = None, None, None
        try:
            data = read_file(f"{layout.root}/{path}")
            memory = None if data is None else memory_file.parse(data, path)
        except InvalidInput as error:
            fault = str(error)
        except OSError as error:
            fault = f"it cannot be read: {error.strerror}"
        number = _remove_memory(db, path)
        if memory is None and fault is None:
            db.execute("DELETE FROM files WHERE path = ?", (path,))
            continue
        db.execute("REPLACE INTO files VALUES (?, ?, ?, ?)", (path, content_hash(data or b""), stamp, fault))
        if memory:
            _add_memory(db, _with_own_id(db, layout, memory), number)


def _with_own_id(db: sqlite3.Connection, layout: Layout, memory: Memory) -> Memory:
    """A file that was moved keeps its id. One that was copied gets another."""
    other = db.execute("SELECT path FROM memories WHERE id = ?", (memory.id,)).fetchone()
    if other is None:
        return memory
    if layout.stamp(other["path"]) is None:
        _remove_memory(db, other["path"])
        return memory
    return memory.but(id=memory_file.id_from_path(memory.path))


def _remove_memory(db: sqlite3.Connection, path: str) -> int | None:
    row = db.execute("SELECT number FROM memories WHERE path = ?", (path,)).fetchone()
    if row is None:
        return None
    db.execute("DELETE FROM memories WHERE number = ?", row)
    for table in ("evidence", "mentions", "aliases"):
        db.execute(f"DELETE FROM {table} WHERE memory = ?", row)
    db.execute("DELETE FROM memory_words WHERE rowid = ?", row)
    return int(row["number"])


def _add_memory(db: sqlite3.Connection, memory: Memory, number: int | None) -> None:
    number = db.execute(
        "INSERT INTO memories VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (
            number,
            memory.id,
            memory.path,
            memory.kind,
            memory.status,
            memory.key,
            topics.normal_name(memory.subject),
            topics.normal(memory.value),
            topics.wording(memory.text),
            memory.valid_from.timestamp() if memory.valid_from else 0,
            memory.valid_to.timestamp() if memory.valid_to else None,
            memory.expires_on and memory.expires_on.isoformat(),
            memory.text,
            memory.model_dump_json(exclude_defaults=True),
        ),
    ).lastrowid
    db.executemany(
        "INSERT OR IGNORE INTO evidence VALUES (?, ?, ?)",
        [(session_key(cited.session), cited.message, number) for cited in memory.sources],
    )
    db.executemany(
        "INSERT INTO mentions VALUES (?, ?)", [(name, number) for name in topics.mentioned(memory)]
    )
    db.executemany(
        "INSERT INTO aliases VALUES (?, ?, ?)", [(*pair, number) for pair in topics.alias_pairs(memory)]
    )
    words = " ".join(content_stems(" ".join([memory.text, *memory.terms, *memory.aliases])))
    db.execute("INSERT INTO memory_words (rowid, words) VALUES (?, ?)", (number, words))
