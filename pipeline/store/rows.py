"""Writing messages and memory files into the tables of the index."""

import json
import sqlite3
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timedelta

from afterturn.contracts.changes import Change
from afterturn.contracts.erasure import Burial
from afterturn.contracts.errors import InvalidInput
from afterturn.contracts.events import Source, SourceOutcome
from afterturn.contracts.limits import CLOCK_SKEW_SECONDS
from afterturn.contracts.memories import Memory
from afterturn.pipeline.home.disk import read_file
from afterturn.pipeline.home.ids import content_hash
from afterturn.pipeline.reasoning.language.changes import ChangeHint, change_in
from afterturn.pipeline.reasoning.language.normal_forms import normal, normal_name
from afterturn.pipeline.reasoning.language.search_terms import name_terms, searchable
from afterturn.pipeline.reasoning.language.words import content_stems
from afterturn.pipeline.store import journal, memory_file, topics
from afterturn.pipeline.store.earlier_wordings import add_earlier_words
from afterturn.pipeline.store.filters import labels_of
from afterturn.pipeline.store.importance import importance_of
from afterturn.pipeline.store.layout import (
    Layout,
    is_memory_path,
    message_key,
    message_ref,
    name_key,
    session_key,
)
from afterturn.pipeline.store.occurrence import days_of
from afterturn.pipeline.store.owner_words import owner_word
from afterturn.pipeline.store.ownership import UNATTRIBUTED, owner_of, with_owner
from afterturn.pipeline.store.retired import is_taken_back
from afterturn.pipeline.store.rewording import with_fields_of_its_text
from afterturn.pipeline.store.traces import fingerprint

_TIME_WORDS = frozenset(
    content_stems(
        "yesterday today tonight tomorrow ago last next recently since week weekend month year monday tuesday "
        "wednesday thursday friday saturday sunday 昨天 今天 明天 上周 下周 去年 今年 周末 最近"
    )
)

_LAST_WRITTEN = (
    "SELECT number FROM touched JOIN commits USING (number) "
    "WHERE path = ? AND stage NOT IN ('edit', 'import') ORDER BY number DESC LIMIT 1"
)
"""The last commit in which afterturn itself wrote a file."""
_FIRST_EXPIRY_CITING = (
    "SELECT min(expires_at) FROM evidence JOIN memories ON number = memory WHERE session = ? AND message = ?"
)


def add_trace(db: sqlite3.Connection, items: Iterable[Source | SourceOutcome], stored: datetime) -> None:
    """Index new messages and outcomes. `stored` is the time of their commit."""
    from afterturn.pipeline.reasoning.checks import (
        planted_instructions,  # Readers need not pay for the import.
    )

    for item in items:
        if item.at > stored + timedelta(seconds=CLOCK_SKEW_SECONDS):
            item = item.but(at=stored)  # Format 1 kept the time that a wrong clock gave.
        owner, body = owner_of(item), item.model_dump_json(exclude_defaults=True)
        session = (session_key(item.session, item.user), name_key(item.session))
        if isinstance(item, SourceOutcome):
            outcome = (owner, *session, item.user, item.event, body)
            db.execute("INSERT INTO outcomes VALUES (NULL, ?, ?, ?, ?, ?, ?)", outcome)
            continue
        planted = bool(planted_instructions(item))
        words = [] if planted or item.role == "system" else searchable(item.content)
        speaker = name_terms(item.name or "")
        added = db.execute(
            f"INSERT OR IGNORE INTO messages VALUES (NULL{', ?' * 21})",
            (
                owner,
                *session,
                item.id,
                item.sent_id,
                item.place,
                item.role,
                item.event,
                "" if item.aside else fingerprint(item),
                planted,
                item.at.timestamp(),
                stored.timestamp(),
                item.user,
                " ".join(speaker),
                len(words),
                "?" in item.content or "？" in item.content,
                not _TIME_WORDS.isdisjoint(words),
                change_in(item.content) if item.role == "user" and words else ChangeHint.NONE,
                message_ref(message_key(item)),
                item.expires and item.expires.timestamp(),
                body,
            ),
        )
        if added.rowcount:
            labels = [(label, added.lastrowid) for label in labels_of(item)]
            db.executemany("INSERT INTO message_labels VALUES (?, ?)", labels)
        if added.rowcount and words:
            row = (added.lastrowid, " ".join(speaker + words), owner_word(owner))
            table = "message_words" if item.role == "user" else "reply_words"
            db.execute(f"INSERT INTO {table} (rowid, words, whose) VALUES (?, ?, ?)", row)
            if item.role != "tool":
                db.executemany(
                    "INSERT OR IGNORE INTO speakers VALUES (?, ?)", [(word, owner) for word in speaker]
                )


def add_burial(db: sqlite3.Connection, burial: Burial) -> None:
    db.execute("INSERT OR IGNORE INTO burials VALUES (?)", (burial.salt,))
    db.executemany(
        "INSERT INTO tombstones VALUES "
        "(:session, :event, :message, :place, :role, :fingerprint, :named, :user, :sent_id, :sketch, "
        ":said_at, :speaker)",
        (dict(stone, sketch=json.dumps(stone.sketch)) for stone in burial.tombstones),
    )


def note_edit(db: sqlite3.Connection, change: Change) -> None:
    """Record a hand edit from the journal, so that a rebuilt index still knows which words were withdrawn."""
    if change.before is not None and is_memory_path(change.path):
        with suppress(InvalidInput):
            after = None if change.after is None else memory_file.parse(change.after, change.path)
            _withdraw(db, memory_file.parse(change.before, change.path), after)


def _withdraw(db: sqlite3.Connection, before: Memory, after: Memory | None) -> None:
    """Note the sources of a memory that a person rewrote or deleted, so that recall no longer shows those words."""
    if after is None or topics.wording(after.text) != topics.wording(before.text):
        for cited in before.sources:
            body = before.but(status="archived", sources=[cited]).model_dump_json(exclude_defaults=True)
            db.execute("REPLACE INTO withdrawn VALUES (?, ?, ?)", (*message_key(cited), body))


def read_files(
    db: sqlite3.Connection, layout: Layout, paths: Iterable[str], *, by_hand: bool = False
) -> None:
    """Index these memory files as they are on disk. One that cannot be parsed is recorded with the cause."""
    for path in paths:
        # Stamped before it is read: an edit in between then shows as a change next time.
        stamp = layout.stamp(path)
        data, memory, fault = None, None, None
        try:
            data = read_file(f"{layout.root}/{path}", memory_file.FILE_BYTES + 1)
            memory = None if data is None else with_fields_of_its_text(memory_file.parse(data, path))
        except InvalidInput as error:
            fault = str(error)
        except OSError as error:
            fault = f"it cannot be read: {error.strerror}"
        if by_hand and fault is None:
            for (body,) in db.execute("SELECT body FROM memories WHERE path = ?", (path,)).fetchall():
                _withdraw(db, Memory.model_validate_json(body), memory)
        number = _remove_memory(db, path)
        _note_if_uncommitted(db, path, data)
        if memory is None and fault is None:
            db.execute("DELETE FROM files WHERE path = ?", (path,))
            continue
        db.execute("REPLACE INTO files VALUES (?, ?, ?, ?)", (path, content_hash(data or b""), stamp, fault))
        if memory and data is not None:
            add_memory(db, _with_own_id(db, layout, with_kept_owner(db, layout, memory, data)), number)
            if memory.expires:
                _update_expiry_of_messages(db, memory)


def _note_if_uncommitted(db: sqlite3.Connection, path: str, data: bytes | None) -> None:
    committed = db.execute("SELECT hash FROM committed WHERE path = ?", (path,)).fetchone()
    if (committed and committed["hash"]) == (None if data is None else content_hash(data)):
        db.execute("DELETE FROM uncommitted WHERE path = ?", (path,))
    else:
        db.execute("REPLACE INTO uncommitted VALUES (?)", (path,))


def with_kept_owner(db: sqlite3.Connection, layout: Layout, memory: Memory, data: bytes) -> Memory:
    """Editing a memory keeps its owner, even if the edit took away the frontmatter that named them."""
    if memory.user or memory.sources or "shared" in memory.model_fields_set:
        return with_owner(memory)
    written = _last_written(db, layout, memory.path, data)
    if written is None:
        return with_owner(memory)
    before = with_owner(memory_file.parse(written, memory.path))
    # Only its sources say that a memory is unattributed, so it cannot do without them.
    sources = before.sources if owner_of(before) == UNATTRIBUTED else []
    return memory.but(user=before.user, shared=before.shared, sources=sources)


def _last_written(db: sqlite3.Connection, layout: Layout, path: str, data: bytes) -> bytes | None:
    """The file as afterturn itself last wrote it. `data` is the file as it is now."""
    row = db.execute(_LAST_WRITTEN, (path,)).fetchone()
    if row is None:
        return None
    # Reading the commit's record for each of its unedited files would take quadratic time.
    unedited = "SELECT 1 FROM committed WHERE path = ? AND number = ? AND hash = ?"
    if db.execute(unedited, (path, row["number"], content_hash(data))).fetchone():
        return data
    record = journal.record(layout, row["number"])
    return next((change.after for change in record.changes if change.path == path), None) if record else None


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
    found = db.execute("SELECT number, expires_at, body FROM memories WHERE path = ?", (path,)).fetchone()
    if found is None:
        return None
    row = (found["number"],)
    db.execute("DELETE FROM memories WHERE number = ?", row)
    for table in ("evidence", "mentions", "aliases", "occurrences", "retired_words", "memory_labels"):
        db.execute(f"DELETE FROM {table} WHERE memory = ?", row)
    db.execute("DELETE FROM memory_words WHERE rowid = ?", row)
    if found["expires_at"] is not None:
        _update_expiry_of_messages(db, Memory.model_validate_json(found["body"]))
    return int(found["number"])


def _update_expiry_of_messages(db: sqlite3.Connection, memory: Memory) -> None:
    """A memory's messages expire with it, also when it was given its expiry later than they were said."""
    for key in map(message_key, memory.sources):
        if row := db.execute(
            "SELECT number, body FROM messages WHERE session = ? AND id = ?", key
        ).fetchone():
            own = Source.model_validate_json(row["body"]).expires
            ends = (own and own.timestamp(), db.execute(_FIRST_EXPIRY_CITING, key).fetchone()[0])
            first = min((end for end in ends if end is not None), default=None)
            db.execute("UPDATE messages SET expires_at = ? WHERE number = ?", (first, row["number"]))


def add_memory(db: sqlite3.Connection, memory: Memory, number: int | None) -> None:
    from afterturn.pipeline.reasoning.language.restatements import RestatementMatcher  # Slow to import.

    owner = owner_of(memory)
    number = db.execute(
        "INSERT INTO memories VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (
            number,
            owner,
            memory.user,
            memory.id,
            memory.path,
            memory.kind,
            memory.status,
            memory.key,
            normal_name(memory.subject),
            normal(memory.value),
            topics.wording(memory.text),
            memory.valid_from.timestamp() if memory.valid_from else 0,
            memory.valid_to.timestamp() if memory.valid_to else None,
            memory.expires_on and memory.expires_on.isoformat(),
            memory.expires and memory.expires.timestamp(),
            importance_of(memory),
            memory.text,
            memory.model_dump_json(exclude_defaults=True),
        ),
    ).lastrowid
    db.executemany(
        "INSERT INTO memory_labels VALUES (?, ?)", [(label, number) for label in labels_of(memory)]
    )
    db.executemany(
        "INSERT OR IGNORE INTO evidence VALUES (?, ?, ?)",
        [(*message_key(cited), number) for cited in memory.sources],
    )
    db.executemany(
        "INSERT INTO mentions VALUES (?, ?, ?)", [(name, number, owner) for name in topics.mentioned(memory)]
    )
    db.executemany(
        "INSERT INTO aliases VALUES (?, ?, ?, ?)",
        [(*pair, number, owner) for pair in topics.alias_pairs(memory)],
    )
    if memory.status not in ("archived", "quarantined") and (days := days_of(memory)):
        db.execute(
            "INSERT INTO occurrences VALUES (?, ?, ?, ?)", (number, owner, *(day.isoformat() for day in days))
        )
    if is_taken_back(memory):
        keys = RestatementMatcher(memory).keys
        db.executemany(
            "INSERT INTO retired_words VALUES (?, ?, ?, ?)", [(key, owner, number, len(keys)) for key in keys]
        )
    if memory.edited_at:
        add_earlier_words(db, memory, number)
    words = " ".join(searchable(" ".join([memory.text, *memory.terms, *memory.aliases])))
    db.execute(
        "INSERT INTO memory_words (rowid, words, whose) VALUES (?, ?, ?)", (number, words, owner_word(owner))
    )
